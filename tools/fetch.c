/* llamavet-fetch: picks a quant that fits, downloads it, and verifies it. */
#include <malloc.h>
#include <stdio.h>

#include "base/interrupt.h"
#include "cli/cli.h"
#include "hub/show.h"
#include "report/out.h"
#include "report/progress.h"
#include "report/show.h"

struct options {
	int64_t context, host_memory;
	const char *dir, *sha256;
	bool list, without_projector, force;
};

/* Connections tell their troubles from their own threads, and often all the same one. */
static void notice(const char *text)
{
	static struct error last;
	static usec_t told;

	flockfile(stderr);
	if (!streq(text, last.message) || clock_monotonic() - told > SEC) {
		out_notice("%s", text);
		error_format(&last, "%s", text);
		told = clock_monotonic();
	}
	funlockfile(stderr);
}

static void progress(const char *verb, const char *path, int64_t done, int64_t total)
{
	flockfile(stderr);
	show_progress(verb, path, done, total);
	funlockfile(stderr);
}

static int advise(const struct cli *cli, const struct options *options, const struct hub *hub,
		  const struct target *target)
{
	CLEANUP(report_done) struct report report = {0};
	CLEANUP(site_done) struct site site = {0};
	CLEANUP(advice_done)
	struct advice advice = {.context = options->context,
				.without_projector = options->without_projector};
	struct error err;

	if (!target->repo)
		return cli_misuse(cli, "--list needs a repository on the hub");
	if (site_open(&cli->settings, options->host_memory, &site, &report, &err) < 0)
		return show_error(&err, cli->json);
	out_progress("reading the headers of %s", target->repo);

	const int r = advice_make(hub, target, &site, &advice, &report, &err);

	out_progress("%s", "");
	return r < 0 ? show_error(&err, cli->json)
		     : advice_show(&advice, target, &site, &report, cli->json);
}

static int download(const struct cli *cli, const struct options *options, const struct hub *hub,
		    const struct target *target)
{
	CLEANUP(report_done) struct report report = {0};
	CLEANUP(fetch_result_done) struct fetch_result result = {0};
	struct fetch_order order = {
		.target = target,
		.dir = options->dir ?: cli->settings.value[SETTING_MODELS_DIR],
		.without_projector = options->without_projector,
		.force = options->force,
		.progress = progress,
	};
	struct error err;

	if (options->sha256 &&
	    !digest_parse(options->sha256, strlen(options->sha256), &order.sha256))
		return cli_misuse(cli, "--expect takes %d hexadecimal digits", SHA256_HEX);
	interrupt_catch();

	const int r = fetch_model(hub, &order, &result, &report, &err);

	out_progress("%s", "");
	return fetch_show(&result, r < 0 ? &err : NULL, &report, cli->json);
}

int main(int argc, char **argv)
{
	CLEANUP(hub_done)
	struct hub hub = {.connections = HUB_DEFAULT_CONNECTIONS,
			  .retries = HUB_DEFAULT_RETRIES,
			  .stall = HUB_DEFAULT_STALL,
			  .notice = notice};
	struct options options = {0};
	const struct cli_option table[] = {
		{"ctx", 'c', OPTION_COUNT, &options.context, "N",
		 "the context to plan for (16384)"},
		{"host-memory", 0, OPTION_MIB, &options.host_memory, "MIB", "the RAM to plan for"},
		{"list", 'l', OPTION_FLAG, &options.list, NULL,
		 "judge the named quant instead of downloading it"},
		{"dir", 'd', OPTION_TEXT, &options.dir, "DIR",
		 "download to here (models-dir, else the current folder)"},
		{"no-projector", 0, OPTION_FLAG, &options.without_projector, NULL,
		 "leave out the vision or audio projector"},
		{"expect", 0, OPTION_TEXT, &options.sha256, "SHA256",
		 "the digest that the file must have"},
		{"force", 0, OPTION_FLAG, &options.force, NULL,
		 "replace a different file of the same name"},
		{"connections", 'j', OPTION_COUNT, &hub.connections, "N", "use this many (8)"},
		{"retries", 0, OPTION_COUNT, &hub.retries, "N",
		 "give up after this many retries without progress (8)"},
		{"stall", 0, OPTION_DURATION, &hub.stall, "TIME",
		 "drop a connection that is silent for this long (30s)"},
		{0},
	};
	const struct cli_command command = {
		.usage = "[OPTION...] ORG/REPO\n[OPTION...] ORG/REPO:QUANT|URL",
		.about = "List which of a Hugging Face repository's quants fit this machine, or "
			 "download one and verify it. HF_TOKEN and HF_ENDPOINT are honoured.",
		.options = table,
		.uses = USES_GPU | USES(SERVER) | USES(STATE_DIR) | USES(MODELS_DIR) |
			USES(HF_TOKEN_FILE) | USES(DISCOVERY),
		.examples = "llamavet fetch unsloth/Qwen3-14B-GGUF --ctx 32768\n"
			    "llamavet fetch unsloth/Qwen3-14B-GGUF:Q4_K_M --dir /srv/models",
	};
	CLEANUP(cli_done) struct cli cli = {0};
	CLEANUP(target_done) struct target target = {0};
	struct error err;

	/* Each thread would otherwise reserve an arena of 64 MiB. */
	mallopt(M_ARENA_MAX, 1);
	cli_parse(&command, argc, argv, &cli);
	if (cli.args.n != 1)
		return cli_misuse(&cli, "name one ORG/REPO, ORG/REPO:QUANT or URL");
	if (hub.connections < 1 || hub.connections > HUB_MAX_CONNECTIONS)
		return cli_misuse(&cli, "--connections takes 1 to %d", HUB_MAX_CONNECTIONS);
	if (hub.stall <= 0 || options.context > INT32_MAX)
		return cli_misuse(&cli, "--%s is out of range", hub.stall <= 0 ? "stall" : "ctx");
	if (hub_open(&hub, &cli.settings, &err) < 0 ||
	    target_parse(cli.args.items[0], hub.endpoint, &target, &err) < 0)
		return show_error(&err, cli.json);
	if (options.list || (target.repo && !target.choice))
		return advise(&cli, &options, &hub, &target);
	return download(&cli, &options, &hub, &target);
}
