/* llamavet-triage: from a chat link to the root cause, the evidence and a fix. */
#include "cli/cli.h"
#include "llama/machine.h"
#include "report/out.h"
#include "report/show.h"
#include "triage/diagnosis.h"
#include "triage/sources.h"
#include "webui/failures.h"

struct options {
	struct strv logs;
	const char *message;
	usec_t since, until;
	bool replay, markdown, sources;
};

static void options_done(struct options *o)
{
	strv_done(&o->logs);
}

/* Leaves link->id NULL if no chat has failed. */
static int find_latest(struct webui *webui, const struct options *o, struct link *link,
		       struct error *err)
{
	const struct failure_query query = {REACH_LATEST, o->since, o->until};
	CLEANUP(failures_done) struct failures failures = {0};
	const int r = failures_find(webui, &query, &failures, err);

	if (r == 0 && failures.list.n)
		link->id = xstrdup(failures.list.items[failures.list.n - 1].chat_id);
	return r;
}

/* A mistyped size is bad usage, whether or not this chat needs the arithmetic. */
static int check_card(const struct settings *settings, struct error *err)
{
	CLEANUP(gpu_set_done) struct gpu_set gpus = {0};
	const bool named = gpu_is_named(settings);
	uint64_t margin;
	unsigned build;

	if (named && gpu_plan(settings, &gpus, err) < 0)
		return -1;
	return llama_settings_read(settings, &margin, &build, err);
}

static int triage(const struct cli *cli, const struct options *o, struct error *err)
{
	CLEANUP(link_done) struct link link = {0};
	CLEANUP(webui_freep) struct webui *webui = NULL;
	CLEANUP(chat_freep) struct chat *chat = NULL;
	CLEANUP(swap_done) struct swap swap = {0};
	CLEANUP(diagnosis_done) struct diagnosis d = {0};

	if (check_card(&cli->settings, err) < 0 ||
	    (cli->args.n && link_parse(cli->args.items[0], &link, err) < 0) ||
	    webui_open(&cli->settings, link.id ? &link : NULL, &webui, err) < 0 ||
	    swap_open(&cli->settings, &swap, err) < 0 ||
	    (!link.id && find_latest(webui, o, &link, err) < 0) ||
	    (link.id && chat_load(webui, link.id, &chat, err) < 0))
		return -1;

	const struct triage_sources sources = {&cli->settings, webui, &swap, o->logs.items};
	CLEANUP(triage_freep) struct triage *t = chat ? triage_new(&sources) : NULL;

	if (!chat)
		d.outcome = xstrdup("no stored reply has failed");
	else if (triage_chat(t, chat, o->message, o->replay, &d, err) < 0)
		return -1;

	if (cli->json) {
		AUTOJSON cJSON *document = diagnosis_json(&d);

		out_json(document);
	} else if (o->markdown) {
		diagnosis_show_markdown(&d, chat);
	} else {
		diagnosis_show(&d);
	}
	return report_status(&d.report);
}

static int list_sources(const struct cli *cli, struct error *err)
{
	CLEANUP(sources_done) struct sources sources = {0};

	if (sources_probe(&cli->settings, &sources, err) < 0)
		return -1;
	if (cli->json) {
		AUTOJSON cJSON *document = sources_json(&sources);

		out_json(document);
	} else {
		sources_show(&sources);
	}
	return STATUS_OK;
}

int main(int argc, char **argv)
{
	CLEANUP(options_done) struct options o = {0};
	const struct cli_option options[] = {
		{"log", 'l', OPTION_LIST, &o.logs, "FILE",
		 "read this log in place of the journal; repeatable"},
		{"message", 0, OPTION_TEXT, &o.message, "ID", "examine only this reply"},
		{"replay", 0, OPTION_FLAG, &o.replay, NULL,
		 "send the request again; this loads the model"},
		{"markdown", 0, OPTION_FLAG, &o.markdown, NULL, "print a report for a bug tracker"},
		{"sources", 0, OPTION_FLAG, &o.sources, NULL,
		 "only show which sources can be read"},
		{"since", 0, OPTION_TIME, &o.since, "TIME",
		 "without a link: no failure before this"},
		{"until", 0, OPTION_TIME, &o.until, "TIME",
		 "without a link: no failure after this"},
		{0},
	};
	const struct cli_command command = {
		.usage = "[OPTION...] [LINK | ID]",
		.about = "Find out why a chat failed: join what Open WebUI stored with the logs, "
			 "llama-swap's config and the memory arithmetic. Without a link, take the "
			 "latest failed chat.",
		.options = options,
		.uses = USES_WEBUI | USES_SWAP | USES(UNIT) | USES_GPU,
		.examples = "llamavet triage https://chat.example.org/s/9c2c14f6-bec6-4081\n"
			    "llamavet triage --db webui.db --config config.yaml --log swap.log",
	};
	CLEANUP(cli_done) struct cli cli = {0};
	struct error err;

	cli_parse(&command, argc, argv, &cli);
	if (cli.args.n > 1)
		return cli_misuse(&cli, "give one link, and --log before each log file");
	if (cli.json && o.markdown)
		return cli_misuse(&cli, "choose --json or --markdown");

	const int status = o.sources ? list_sources(&cli, &err) : triage(&cli, &o, &err);

	return status < 0 ? show_error(&err, cli.json) : status;
}
