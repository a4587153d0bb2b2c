/* llamavet-chat: decodes one chat, lists failed replies, or rebuilds a reply's request. */
#include "cli/cli.h"
#include "report/out.h"
#include "report/show.h"
#include "webui/request.h"
#include "webui/show.h"

#define TEXT_LINES 20

struct options {
	bool failed, request, full;
	const char *message;
	struct failure_query query;
	int64_t lines;
};

static int run_failed(const struct cli *cli, const struct options *options, struct webui *w)
{
	CLEANUP(failures_done) struct failures failures = {0};
	CLEANUP(report_done) struct report report = {0};
	struct error err = {0};

	if (failures_find(w, &options->query, &failures, &err) < 0)
		return show_error(&err, cli->json);
	failures_report(&failures, &report);
	if (cli->json)
		return failures_show_json(w, &failures, &report, (size_t)MAX(options->lines, 0));
	return failures_show(w, &failures, &report,
			     options->lines < 0 ? TEXT_LINES : (size_t)options->lines);
}

static int run_request(const struct cli *cli, const struct options *options, struct webui *w,
		       const struct chat *chat)
{
	const struct message *reply =
		options->message ? chat_message(chat, options->message) : chat_turn(chat);
	CLEANUP(rebuilt_done) struct rebuilt rebuilt = {0};
	struct error err = {0};

	if (options->message && (!reply || reply->state == STATE_NONE))
		return cli_misuse(cli, "'%s' is not the id of one reply in this chat",
				  options->message);
	if (request_rebuild(w, chat, reply, &rebuilt, &err) < 0)
		return show_error(&err, cli->json);

	AUTOJSON cJSON *unmasked = must_exist(cJSON_Duplicate(rebuilt.body, true));

	out_json(rebuilt.body);
	if (!cJSON_Compare(unmasked, rebuilt.body, true))
		out_notice(
			"what looks like a secret is masked; llamavet replay sends the real text");
	vec_foreach(gap, &rebuilt.gaps)
		out_notice("not rebuilt: %s", *gap);
	return STATUS_OK;
}

static int run(const struct cli *cli, const struct options *options)
{
	CLEANUP(link_done) struct link link = {0};
	CLEANUP(webui_freep) struct webui *w = NULL;
	CLEANUP(chat_freep) struct chat *chat = NULL;
	CLEANUP(report_done) struct report report = {0};
	struct error err = {0};

	if ((cli->args.n && link_parse(cli->args.items[0], &link, &err) < 0) ||
	    webui_open(&cli->settings, &link, &w, &err) < 0)
		return show_error(&err, cli->json);
	if (options->failed)
		return run_failed(cli, options, w);
	if (chat_load(w, link.id, &chat, &err) < 0)
		return show_error(&err, cli->json);
	if (options->request)
		return run_request(cli, options, w, chat);
	chat_report(chat, &report);
	return cli->json ? chat_show_json(w, chat, &report)
			 : chat_show(w, chat, &report, options->full);
}

int main(int argc, char **argv)
{
	struct options o = {.lines = -1};
	const struct cli_option table[] = {
		{"full", 0, OPTION_FLAG, &o.full, NULL, "show the whole text of each message"},
		{"request", 0, OPTION_FLAG, &o.request, NULL,
		 "print the request body of the latest failed reply"},
		{"message", 0, OPTION_TEXT, &o.message, "ID",
		 "with --request: of this reply; the start of its id will do"},
		{"failed", 0, OPTION_FLAG, &o.failed, NULL,
		 "list the failed replies of all chats, with their rates"},
		{"since", 0, OPTION_TIME, &o.query.since, "TIME", "with --failed: from this time"},
		{"until", 0, OPTION_TIME, &o.query.until, "TIME", "with --failed: up to this time"},
		{"model", 0, OPTION_TEXT, &o.query.model, "ID",
		 "with --failed: of this model and its presets"},
		{"lines", 'n', OPTION_COUNT, &o.lines, "N",
		 "with --failed: list the latest N; 0 lists all"},
		{0},
	};
	const struct cli_command command = {
		.usage = "[OPTION...] LINK_OR_ID\n"
			 "[OPTION...] --request LINK_OR_ID\n"
			 "[OPTION...] --failed",
		.about = "Decode a chat of Open WebUI, or list the replies that failed.",
		.options = table,
		.uses = USES_WEBUI,
		.examples = "llamavet chat https://chat.example.org/s/ID\n"
			    "llamavet chat --failed --since 7d\n"
			    "llamavet chat --request ID | llamavet replay -",
	};
	CLEANUP(cli_done) struct cli cli = {0};

	cli_parse(&command, argc, argv, &cli);
	if (cli.args.n != !o.failed)
		return cli_misuse(&cli, "give one link or id, or else --failed");
	if (o.failed && (o.request || o.full))
		return cli_misuse(&cli, "--request and --full are for one chat, not for --failed");
	if (!o.failed && (o.query.since || o.query.until || o.query.model || o.lines >= 0))
		return cli_misuse(&cli, "--since, --until, --model and --lines go with --failed");
	if (o.message && !o.request)
		return cli_misuse(&cli, "--message goes with --request");
	return run(&cli, &o);
}
