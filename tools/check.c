/* llamavet-check: watches the whole stack, for cron and for monitoring systems. */
#include <unistd.h>

#include "check/show.h"
#include "cli/cli.h"
#include "report/out.h"
#include "report/show.h"

static void options_done(struct check_options *options)
{
	strv_done(&options->logs);
	strv_done(&options->probes);
}

static void print(struct check *check, bool json)
{
	if (check->options->cron && !check_has_news(check))
		return;
	if (json) {
		AUTOJSON cJSON *document = check_json(check);

		out_json(document);
	} else if (check->options->cron) {
		check_show_news(check);
	} else {
		check_show_status(check);
	}
}

static int run(const struct cli *cli, const struct check_options *options, struct check *check)
{
	struct error err = {0};

	if (check_run(&cli->settings, options, check, &err) < 0) {
		if (cli->json || options->cron)
			return show_error(&err, cli->json);
		check_show_failure(&err);
		return STATUS_UNKNOWN;
	}
	print(check, cli->json);
	/* Undelivered news stays new. A state that cannot be written is among the findings. */
	if (out_flush())
		check_commit(check, NULL);
	return report_status(&check->report);
}

int main(int argc, char **argv)
{
	CLEANUP(options_done) struct check_options options = {0};
	const struct cli_option table[] = {
		{"cron", 0, OPTION_FLAG, &options.cron, NULL,
		 "print only new problems and recoveries"},
		{"prometheus", 0, OPTION_TEXT, &options.prometheus, "FILE",
		 "write metrics for node_exporter's textfile collector"},
		{"probe", 0, OPTION_LIST, &options.probes, "MODEL",
		 "also load this model and have it answer"},
		{"log", 0, OPTION_LIST, &options.logs, "FILE",
		 "read this log in place of the journal"},
		{"since", 0, OPTION_TIME, &options.since, "TIME",
		 "look back to here rather than to the last run"},
		{"timeout", 't', OPTION_DURATION, &options.timeout, "TIME",
		 "for the whole run: 10s, or 5min with --probe"},
		{0},
	};
	const struct cli_command command = {
		.usage = "[OPTION...]",
		.about = "Check Open WebUI, llama-swap and every model before users notice.",
		.options = table,
		.uses = USES_WEBUI | USES_SWAP | USES_GPU | USES(UNIT) | USES(CONNECTION) |
			USES(NOTIFY) | USES(STATE_DIR),
		.examples = "llamavet check\n"
			    "llamavet check --cron --notify https://ntfy.sh/my-topic\n"
			    "llamavet check --prometheus /var/lib/node_exporter/llamavet.prom",
	};
	CLEANUP(cli_done) struct cli cli = {0};
	CLEANUP(check_done) struct check check = {0};

	cli_parse(&command, argc, argv, &cli);
	if (cli.args.n)
		return cli_misuse(&cli, "unexpected argument '%s'", cli.args.items[0]);

	const int status = run(&cli, &options, &check);

	/* Neither our cleanup nor a library's may run under a thread that was left behind. */
	if (check.abandoned)
		_exit(out_flush() ? status : STATUS_UNKNOWN);
	return status;
}
