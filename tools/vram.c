/* llamavet-vram: predicts a llama-server's memory, and finds flags that fit. */
#include "base/number.h"
#include "base/secret.h"
#include "cli/cli.h"
#include "fleet/show.h"
#include "fleet/view.h"
#include "llama/build.h"
#include "llama/machine.h"
#include "llama/show.h"
#include "llama/sweep.h"
#include "logs/measured.h"
#include "report/out.h"
#include "report/show.h"
#include "swap/words.h"

struct options {
	const char *sweep;
	struct strv logs;
	int64_t host_memory;
};

static void options_done(struct options *options)
{
	strv_done(&options->logs);
}

/* One command line, from its words to its fixes. */
struct job {
	struct strv env;
	struct llama_shelf shelf;
	struct llama_server *server;
	struct gpu_set gpus;
	struct llama_machine machine;
	struct llama_running running;
	struct llama_measured measured;
	struct llama_estimate estimate;
	struct llama_fixes fixes;
	struct llama_sweep sweep;
	struct report report;
};

static void job_done(struct job *job)
{
	report_done(&job->report);
	llama_sweep_done(&job->sweep);
	llama_fixes_done(&job->fixes);
	llama_server_free(job->running.server);
	llama_server_free(job->server);
	llama_shelf_done(&job->shelf);
	gpu_set_done(&job->gpus);
	strv_done(&job->env);
}

/* The words may start as in a shell: with variables, and with the program. */
static int open_server(const struct cli *cli, unsigned build, struct job *job, struct error *err)
{
	const char *program = cli->settings.value[SETTING_SERVER];
	char **words = cli->rest.items;

	strv_extend(&job->env, environ);
	words += streq(*words, "env");
	for (; *words && **words != '-' && strchr(*words, '='); words++)
		strv_push(&job->env, *words);
	if (*words && **words != '-')
		program = *words++;
	if (!program && settings_may_discover(&cli->settings))
		program = "llama-server";
	return llama_server_open(
		&(struct llama_command){.argv = words,
					.env = job->env.items,
					.build = build ?: llama_build_detect(program)},
		&job->shelf, &job->server, err);
}

/* This machine's RAM counts only beside this machine's cards. */
static int find_machine(const struct cli *cli, const struct options *options, struct job *job,
			struct error *err)
{
	const bool named = gpu_is_named(&cli->settings);
	CLEANUP(gpu_set_done) struct gpu_set all = {0};
	struct host_memory host = {.available = (uint64_t)options->host_memory};
	const int r = gpu_plan(&cli->settings, &all, err);

	if (r < 0)
		return r;
	if (all.problem[0])
		report_unread(&job->report, "GPU", "%s", all.problem);
	gpu_visible(&all, job->env.items, &job->gpus);
	llama_running_find(job->server, &job->gpus, &job->running);
	job->machine.gpus = all.n || named ? &job->gpus : llama_any_card();
	if (all.n && !named && !host.available && !job->running.pid)
		(void)host_memory_read(&host, NULL);
	job->machine.host_free = host.available;
	return 0;
}

/* A running server is measured only if its flags come to the same memory as ours. */
static void measure_running(struct job *job)
{
	struct llama_estimate theirs;

	if (!job->running.pid)
		return;
	llama_estimate(job->running.server, &job->machine, &theirs);
	if (theirs.gpu.total == job->estimate.gpu.total)
		job->measured.gpu.total = job->running.bytes;
}

static int measure_logged(const struct options *options, struct job *job, struct error *err)
{
	CLEANUP(logs_result_done) struct logs_result result = {0};
	const struct logs_query query = {.files = options->logs.items, .keep = true};
	const int r = options->logs.n ? logs_scan(&query, &result, err) : 0;

	if (r >= 0 && options->logs.n && !logs_measured(&result, NULL, job->server, &job->measured))
		report_unread(
			&job->report, "log",
			"it has no buffer sizes for this model; recent builds print them with -lv 4");
	return r;
}

static bool has_measured(const struct job *job)
{
	return job->measured.gpu.total || job->measured.gpu.model || job->measured.host.model;
}

static int print_json(struct job *job)
{
	AUTOJSON cJSON *document = report_json(&job->report);

	llama_json(document, job->server, &job->estimate, &job->fixes);
	if (has_measured(job))
		llama_measured_json(document, &job->measured);
	if (job->sweep.flag)
		llama_sweep_json(document, &job->sweep);
	out_json(document);
	return report_status(&job->report);
}

static int print_text(struct job *job)
{
	llama_show_verdict(&job->report, &job->estimate);
	llama_show_estimate(job->server, &job->estimate, has_measured(job) ? &job->measured : NULL);
	if (job->running.pid)
		out_wrap("  ", "Process %d has this model loaded; its %s MiB are counted as free.",
			 job->running.pid, FMT_MIB(job->running.bytes));
	if (job->sweep.flag)
		llama_sweep_show(&job->sweep);
	else
		llama_show_fixes(&job->fixes);
	llama_show_assumptions(job->server, &job->estimate);
	show_unread(&job->report);
	return report_status(&job->report);
}

static int run_command_line(const struct cli *cli, const struct options *options)
{
	CLEANUP(job_done) struct job job = {0};
	struct error err = {0};
	unsigned build;

	if (llama_settings_read(&cli->settings, &job.machine.margin, &build, &err) < 0 ||
	    open_server(cli, build, &job, &err) < 0 || find_machine(cli, options, &job, &err) < 0 ||
	    measure_logged(options, &job, &err) < 0 ||
	    (options->sweep &&
	     llama_sweep(job.server, &job.machine, options->sweep, &job.sweep, &err) < 0))
		return show_error(&err, cli->json);
	llama_estimate(job.server, &job.machine, &job.estimate);
	llama_fixes_find(job.server, &job.machine, &job.estimate, &job.fixes);
	llama_report(&job.report, NULL, job.server, &job.estimate, &job.fixes);
	measure_running(&job);
	return cli->json ? print_json(&job) : print_text(&job);
}

static int run_fleet(const struct cli *cli, const struct options *options)
{
	CLEANUP(fleet_view_done) struct fleet_view view = {0};
	const struct fleet_query query = {.models = cli->args.items,
					  .sweep = options->sweep,
					  .logs = options->logs.items,
					  .host_free = (uint64_t)options->host_memory};
	struct error err = {0};

	if (fleet_view_open(&cli->settings, &query, &view, &err) < 0)
		return show_error(&err, cli->json);
	if (cli->json) {
		AUTOJSON cJSON *document = fleet_json(&view);

		out_json(document);
	} else {
		fleet_show(&view, cli->args.n > 0);
	}
	return report_status(&view.report);
}

int main(int argc, char **argv)
{
	CLEANUP(options_done) struct options options = {0};
	const struct cli_option table[] = {
		{"sweep", 0, OPTION_TEXT, &options.sweep, "FLAG[=A,B]",
		 "show the memory over a flag's values"},
		{"log", 0, OPTION_LIST, &options.logs, "FILE",
		 "show the sizes that the server logged beside the predicted"},
		{"host-memory", 0, OPTION_MIB, &options.host_memory, "MIB",
		 "RAM available before the server starts"},
		{0},
	};
	const struct cli_command command = {
		.usage = "[OPTION...] [MODEL...]\n"
			 "[OPTION...] -- [llama-server] -m FILE [FLAG...]",
		.about =
			"Predict llama-server's memory from GGUF headers, and find flags that fit.",
		.options = table,
		.uses = USES_GPU | USES_SWAP | USES(SERVER),
		.examples = "llamavet vram\n"
			    "llamavet vram --gpu 'RTX 3090' -- -m model.gguf -c 131072 -ngl 99\n"
			    "llamavet vram --sweep n-cpu-moe -- -m moe.gguf -c 32768 -ngl 99",
		.passes_on = true,
	};
	CLEANUP(cli_done) struct cli cli = {0};

	cli_parse(&command, argc, argv, &cli);
	if (cli.args.n == 1 && endswith(cli.args.items[0], ".gguf")) {
		llama_argv_set(&cli.rest, "-m", cli.args.items[0]);
		strv_done(&cli.args);
	}
	if (cli.rest.n == 1 && strchr(cli.rest.items[0], ' ')) { /* a `cmd` pasted in quotes */
		CLEANUP(strv_done) struct strv pasted = TAKE(cli.rest);

		swap_split(pasted.items[0], &cli.rest);
		secret_register_words(cli.rest.items);
	}
	if (cli.rest.n && cli.args.n)
		return cli_misuse(&cli,
				  "name models of the config, or give flags after --, not both");
	if (cli.rest.n)
		return run_command_line(&cli, &options);
	if (options.sweep && cli.args.n != 1)
		return cli_misuse(&cli, "--sweep needs one model of the config, or flags after --");
	return run_fleet(&cli, &options);
}
