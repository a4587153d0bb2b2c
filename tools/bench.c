/* llamavet-bench: measures tokens a second, sweeps a flag, and compares with the fleet. */
#include <unistd.h>

#include "base/interrupt.h"
#include "bench/show.h"
#include "cli/cli.h"
#include "llama/machine.h"
#include "report/out.h"
#include "report/show.h"

static void progress(const char *text)
{
	out_progress("%s", text);
}

/* What is wrong with a request to measure, or NULL. */
static const char *complete(struct cli *cli, const char *by, struct bench_request *request)
{
	const bool needs_own = request->sweep || request->unload || request->force ||
			       request->save_log || cli->rest.n;

	request->settings = &cli->settings;
	request->target = cli->args.n ? cli->args.items[0] : NULL;
	request->flags = cli->rest.n ? cli->rest.items : NULL;
	request->by_prompt = streq(by, "prompt");
	if (!request->target && !request->flags)
		return "name a GGUF or a llama-swap model";
	if (cli->args.n > 1)
		return "name one model; llama-server's flags go after --";
	if (!request->by_prompt && !streq(by, "generation"))
		return "--by takes generation or prompt";
	if (request->rounds < 1 || request->rounds > BENCH_MAX_ROUNDS)
		return "--rounds takes 1 to 100";
	if (request->load_timeout <= 0 || request->run_timeout <= 0)
		return "a timeout must be above 0";
	if (request->served && needs_own)
		return "--served measures a model as it is: no flags, --sweep, --unload, --force or --save-log";
	/* Naming llama-swap and one of its models, and nothing more, asks for the served one. */
	if (cli->settings.origin[SETTING_SWAP_URL] == ORIGIN_FLAG && !needs_own &&
	    access(request->target, F_OK) < 0)
		request->served = true;
	return NULL;
}

static int print(const struct cli *cli, struct bench *bench, int (*show)(struct bench *),
		 cJSON *(*json)(struct bench *))
{
	if (!cli->json)
		return show(bench);

	AUTOJSON cJSON *document = json(bench);

	out_json(document);
	return report_status(&bench->report);
}

static int measure_model(struct cli *cli, const char *by, struct bench_request *request)
{
	CLEANUP(bench_done) struct bench bench = {0};
	const char *misuse = complete(cli, by, request);
	struct error err;

	if (misuse)
		return cli_misuse(cli, "%s", misuse);
	interrupt_catch();

	const int r = llama_settings_read(&cli->settings, &request->margin, &request->build, &err)
			      ?: bench_run(request, &bench, &err);

	progress("");
	return r < 0 ? show_error(&err, cli->json) : print(cli, &bench, bench_show, bench_json);
}

int main(int argc, char **argv)
{
	struct bench_request request = {
		.rounds = 3,
		.load_timeout = 3 * MINUTE,
		.run_timeout = 10 * MINUTE,
		.progress = progress,
	};
	CLEANUP(strv_done) struct strv logs = {0};
	const char *by = "generation";
	bool fleet = false;
	/* clang-format off */
	const struct cli_option options[] = {
		{"sweep", 0, OPTION_TEXT, &request.sweep, "FLAG[=A,B]", "try values of a flag; n-cpu-moe and ngl find their own"},
		{"by", 0, OPTION_TEXT, &by, "generation|prompt", "the speed that wins a sweep"},
		{"unload", 0, OPTION_FLAG, &request.unload, NULL, "have llama-swap release the card, and load again afterwards"},
		{"served", 0, OPTION_FLAG, &request.served, NULL, "measure the model through llama-swap, in place"},
		{"force", 0, OPTION_FLAG, &request.force, NULL, "start a server that is not predicted to fit"},
		{"rounds", 0, OPTION_COUNT, &request.rounds, "N", "pairs of a 150- and a 300-token run (3)"},
		{"load-timeout", 0, OPTION_DURATION, &request.load_timeout, "TIME", "limit for the server to become healthy (3min)"},
		{"timeout", 0, OPTION_DURATION, &request.run_timeout, "TIME", "limit for each run (10min)"},
		{"name", 0, OPTION_TEXT, &request.name, "NAME", "the model's name in the history and the entry"},
		{"save-log", 0, OPTION_TEXT, &request.save_log, "FILE", "append the server's output to this file"},
		{"no-history", 0, OPTION_FLAG, &request.no_history, NULL, "do not record the results"},
		{"log", 0, OPTION_LIST, &logs, "FILE", "read the timings of a saved log instead"},
		{"fleet", 0, OPTION_FLAG, &fleet, NULL, "rank the models in the history"},
		{0},
	};
	/* clang-format on */
	const struct cli_command command = {
		.usage = "[OPTION...] FILE.gguf|MODEL [-- FLAG...]\n--log FILE\n--fleet",
		.about = "Measure a model's speed, sweep a flag, and compare with the fleet.",
		.options = options,
		.uses = USES_SWAP | USES_GPU | USES(SERVER) | USES(STATE_DIR),
		.examples = "llamavet bench new.gguf -- -c 32768 -ngl 99\n"
			    "llamavet bench --unload --sweep n-cpu-moe qwen-35b\n"
			    "llamavet bench --served coder-9b",
		.passes_on = true,
	};
	CLEANUP(cli_done) struct cli cli;
	CLEANUP(bench_done) struct bench bench = {0};
	struct error err;

	cli_parse(&command, argc, argv, &cli);
	if (!fleet && !logs.n)
		return measure_model(&cli, by, &request);
	if (cli.args.n || cli.rest.n || request.sweep || (fleet && logs.n))
		return cli_misuse(&cli, "--fleet and --log each stand alone");
	if ((fleet ? bench_rank(&cli.settings, NULL, &bench, &err)
		   : bench_read_logs(logs.items, &bench, &err)) < 0)
		return show_error(&err, cli.json);
	return fleet ? print(&cli, &bench, bench_show_fleet, bench_fleet_json)
		     : print(&cli, &bench, bench_show_logs, bench_json);
}
