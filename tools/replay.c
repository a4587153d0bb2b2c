/* llamavet-replay: sends a request again, and says how and where its answer ends. */
#include <unistd.h>

#include "base/interrupt.h"
#include "cli/cli.h"
#include "replay/view.h"
#include "report/out.h"
#include "report/show.h"

static void parse_options(int argc, char **argv, struct replay_options *o, bool *curl,
			  struct cli *cli)
{
	/* clang-format off */
	const struct cli_option options[] = {
		{"model", 'm', OPTION_TEXT, &o->model, "NAME", "the model to ask, in place of the request's own"},
		{"prompt", 'p', OPTION_TEXT, &o->prompt, "TEXT", "send this one message"},
		{"capture", 0, OPTION_TEXT, &o->capture, "ID|last", "send a request that llama-swap captured"},
		{"message", 0, OPTION_TEXT, &o->message, "ID", "which reply of the chat; the failed one by default"},
		{"fill", 0, OPTION_TEXT, &o->fill, "N%|N", "pad the prompt to a share of the context, or to N tokens"},
		{"set", 0, OPTION_LIST, &o->sets, "KEY=VALUE", "change a member of the request; may be repeated"},
		{"path", 0, OPTION_TEXT, &o->path, "ENDPOINT", "such as /v1/messages; by default told from the body"},
		{"hops", 0, OPTION_FLAG, &o->hops, NULL, "try llama-server, llama-swap and Open WebUI in turn"},
		{"via", 0, OPTION_TEXT, &o->via, "HOP", "try one hop: server, swap (default), webui or front"},
		{"compare", 0, OPTION_FLAG, &o->compare, NULL, "send it without and with --set, side by side"},
		{"shrink", 0, OPTION_FLAG, &o->shrink, NULL, "find the shortest history that still fails"},
		{"repeat", 'n', OPTION_COUNT, &o->repeat, "N", "send it N times in a row"},
		{"parallel", 'j', OPTION_COUNT, &o->parallel, "N", "send N copies at once"},
		{"timeout", 0, OPTION_DURATION, &o->timeout, "TIME", "limit on one whole answer; 30 min by default"},
		{"idle-timeout", 0, OPTION_DURATION, &o->idle_timeout, "TIME", "limit on silence; 5 min by default"},
		{"server-url", 0, OPTION_TEXT, &o->server_url, "URL", "a llama-server to use as the innermost hop"},
		{"front-url", 0, OPTION_TEXT, &o->front_url, "URL", "a reverse proxy before Open WebUI, as the last hop"},
		{"log", 0, OPTION_LIST, &o->logs, "FILE", "llama-swap's log, in place of the journal"},
		{"save", 0, OPTION_TEXT, &o->save, "FILE", "keep the raw answer with its timings"},
		{"save-request", 0, OPTION_TEXT, &o->save_request, "FILE", "keep the request, as filled, changed or shrunk"},
		{"curl", 0, OPTION_FLAG, curl, NULL, "print the curl command and send nothing"},
		{0},
	};
	/* clang-format on */
	const struct cli_command command = {
		.usage = "[OPTION...] FILE|-|LINK\n"
			 "[OPTION...] --capture ID\n"
			 "[OPTION...] --model NAME --prompt TEXT",
		.about = "Send a request again, and say how and where its answer ends.",
		.options = options,
		.uses = USES_SWAP | USES_WEBUI | USES(UNIT),
		.examples = "llamavet replay --hops https://chat.example/s/ID\n"
			    "llamavet replay --model coder-9b --fill 90% --shrink\n"
			    "llamavet replay request.json --set reasoning_effort=low --compare",
	};

	cli_parse(&command, argc, argv, cli);
	o->input = cli->args.n ? cli->args.items[0] : NULL;
	if (!o->input && !o->capture && !o->prompt && !o->fill && !isatty(STDIN_FILENO))
		o->input = "-";
}

static int print_curl(struct replay *r, bool json)
{
	AUTOJSON cJSON *document = report_json(&(struct report){0});
	AUTOFREE char *commands = NULL;
	struct error err = {0};

	if (r->options->fill) {
		replay_foresee(r);
		replay_show_evictions(r);
	}
	if (replay_curl(r, &commands, &err) < 0 || replay_save(r, &err) < 0)
		return show_error(&err, json);
	json_add_string(document, "curl", commands);
	if (json)
		out_json(document);
	else
		out("%s\n", commands);
	return STATUS_OK;
}

static int send_and_print(struct replay *r, bool json)
{
	struct error err = {0};

	interrupt_catch();
	replay_foresee(r);
	replay_show_evictions(r);
	out_progress("waiting for the answer");

	const int result = replay_run(r, &err);

	out_progress("%s", "");
	if (result < 0)
		return show_error(&err, json);
	if (json) {
		AUTOJSON cJSON *document = replay_json(r);

		out_json(document);
	} else {
		replay_show(r);
	}
	return replay_save(r, &err) < 0 ? show_error(&err, false) : (int)report_status(&r->report);
}

static void options_done(struct replay_options *o)
{
	strv_done(&o->sets);
	strv_done(&o->logs);
}

int main(int argc, char **argv)
{
	CLEANUP(options_done)
	struct replay_options options = {
		.repeat = 1, .parallel = 1, .progress = replay_show_progress};
	CLEANUP(cli_done) struct cli cli = {0};
	CLEANUP(replay_done) struct replay replay = {0};
	struct error err = {0};
	bool curl = false;

	parse_options(argc, argv, &options, &curl, &cli);
	if (cli.args.n > 1)
		return cli_misuse(&cli, "give one request, not %zu", cli.args.n);
	if (replay_open(&replay, &options, &cli.settings, &err) < 0)
		return show_error(&err, cli.json);
	return curl ? print_curl(&replay, cli.json) : send_and_print(&replay, cli.json);
}
