/* llamavet-journal: names the cause of every failure in the logs of llama-swap and llama-server. */
#include "base/interrupt.h"
#include "cli/cli.h"
#include "logs/live.h"
#include "logs/show.h"
#include "report/out.h"
#include "report/show.h"

struct options {
	struct logs_query query;
	bool follow;
	bool summary;
	const char *explain;
};

static void parse(int argc, char **argv, struct options *o, struct cli *cli)
{
	struct logs_query *q = &o->query;
	/* clang-format off */
	const struct cli_option options[] = {
		{"since", 'S', OPTION_TIME, &q->since, "TIME",
		 "from this time on: 14:00, yesterday, 2h"},
		{"until", 'U', OPTION_TIME, &q->until, "TIME", "up to this time"},
		{"boot", 'b', OPTION_TEXT, &q->boot, "N|ID",
		 "one boot: 0 is the last, -1 the one before"},
		{"lines", 'n', OPTION_COUNT, &q->last, "N", "only the last N lines of each input"},
		{"model", 'm', OPTION_TEXT, &q->model, "ID",
		 "leave out what concerns other models"},
		{"follow", 'f', OPTION_FLAG, &o->follow, NULL,
		 "go on, and print incidents as they close"},
		{"summary", 's', OPTION_FLAG, &o->summary, NULL,
		 "requests, failures, loads and speeds by model"},
		{"explain", 0, OPTION_TEXT, &o->explain, "CAUSE",
		 "say what a cause means and how to fix it"},
		{0},
	};
	/* clang-format on */
	const struct cli_command command = {
		.usage = "[OPTION...] [FILE...]\n--explain CAUSE",
		.about = "Turn the logs of llama-swap and llama-server into incidents with causes. "
			 "Reads the journal, or files and journal folders of any form; - is "
			 "standard input.",
		.options = options,
		.uses = USES_SWAP | USES(UNIT),
		.examples = "llamavet journal --since yesterday\n"
			    "llamavet journal --summary\n"
			    "docker logs -t llama-swap 2>&1 | llamavet journal -",
	};

	cli_parse(&command, argc, argv, cli);
	q->files = cli->args.items;
	q->unit = cli->settings.value[SETTING_UNIT];
}

static int explain(const struct cli *cli, const char *name)
{
	const enum cause cause = cause_from_name(name);

	if (!cause) {
		AUTOFREE char *similar = logs_similar_causes(name);

		return cli_misuse(cli, "there is no cause '%s'%s%s", name,
				  *similar ? "; there is " : "", similar);
	}
	if (cli->json) {
		AUTOJSON cJSON *document = logs_cause_json(cause);

		out_json(document);
	} else {
		logs_show_cause(cause);
	}
	return STATUS_OK;
}

struct follower {
	bool json;
	enum status worst;
};

static bool print_incident(const struct finding *f, void *arg)
{
	struct follower *follower = arg;

	if (follower->json) {
		AUTOJSON cJSON *object = finding_json(f);

		out_json_line(object);
	} else {
		out("%s", follower->worst ? "\n" : "");
		show_finding(f);
	}
	follower->worst = MAX(follower->worst, f->severity);
	return out_flush();
}

static int follow(const struct cli *cli, struct logs_query query)
{
	AUTOFREE char *unit = query.files ? NULL : logs_find_unit(&cli->settings);
	struct follower follower = {.json = cli->json};
	struct error err;

	query.journal = !query.files;
	query.unit = query.unit ?: unit;
	interrupt_catch();
	if (logs_follow(&query, print_incident, &follower, &err) < 0)
		return show_error(&err, cli->json);
	return follower.worst;
}

static int scan(const struct cli *cli, const struct options *o)
{
	CLEANUP(logs_result_done) struct logs_result result = {0};
	const struct logs_query *q = &o->query;
	struct error err;

	if ((q->files ? logs_scan(q, &result, &err)
		      : logs_scan_live(&cli->settings, q, &result, &err)) < 0 ||
	    logs_check_coverage(q, &result, &err) < 0)
		return show_error(&err, cli->json);
	if (cli->json) {
		AUTOJSON cJSON *document = logs_json(&result, o->summary);

		out_json(document);
	} else if (o->summary) {
		logs_show_summary(&result);
	} else {
		logs_show(&result);
	}
	return report_status(&result.report);
}

int main(int argc, char **argv)
{
	CLEANUP(cli_done) struct cli cli = {0};
	struct options o = {0};

	parse(argc, argv, &o, &cli);
	if (o.explain)
		return explain(&cli, o.explain);
	if (o.query.until && o.query.until < o.query.since)
		return cli_misuse(&cli, "--until is before --since");
	if (o.follow && o.summary)
		return cli_misuse(&cli,
				  "--summary needs the log's end, so it cannot go with --follow");
	return o.follow ? follow(&cli, o.query) : scan(&cli, &o);
}
