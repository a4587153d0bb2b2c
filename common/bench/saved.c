/* Results that need no server: the timing lines of saved logs, and the history. */
#include "bench/bench.h"
#include "logs/logs.h"

static void take_model(const struct logs_result *logs, const struct logs_model *model,
		       struct trial *trial)
{
	struct bench_result *result = &trial->result;

	trial->state = TRIAL_MEASURED;
	trial->measurement.from_log = true;
	trial->measurement.replies = model->generation.lines;
	result->model = xstrdup(model->name ?: "unnamed");
	result->prompt.mean = logs_tokens_per_second(&model->prompt);
	result->generation.mean = logs_tokens_per_second(&model->generation);
	result->load_time = model->timed_loads ? model->load_time / model->timed_loads : 0;
	vec_foreach(life, &logs->lives)
		if ((*life)->build && streq((*life)->model, model->name))
			str_set(&result->build, xasprintf("b%d", (*life)->build));
}

int bench_read_logs(char *const *files, struct bench *bench, struct error *err)
{
	CLEANUP(logs_result_done) struct logs_result logs = {0};
	const int r = logs_scan(&(struct logs_query){.files = files, .keep = true}, &logs, err);

	if (r < 0)
		return r;
	vec_foreach(model, &logs.models)
		if (model->generation.time)
			take_model(&logs, model, vec_push(&bench->trials));
	if (!bench->trials.n && !logs.report.findings.n)
		return error_set(err, -ENODATA,
				 "%s times no generated tokens; llama-swap's own log does so "
				 "only with logToStdout: both",
				 files[0]);
	report_merge(&bench->report, &logs.report);
	return 0;
}

static void report_slowed(const struct standing *standing, struct report *report)
{
	const struct bench_result *now = standing->latest, *then = standing->before;
	const struct bench_result *const both[] = {then, now};
	struct finding *f = report_add(report, CAUSE_SLOWER_BUILD, CONFIDENCE_LIKELY, now->model);

	finding_summary(
		f, "It generates %.0f%% slower on build %s than on %s, with the same flags.",
		100 * (1 - now->generation.mean / then->generation.mean), now->build, then->build);
	array_foreach(result, both)
		finding_evidence(f, "history", 0, "%s, %s: %.1f tokens/s",
				 FMT_DATE((*result)->time), (*result)->build,
				 (*result)->generation.mean);
	finding_fix(f, "Measure again while the machine is idle; if it holds, go back to %s.",
		    then->build);
}

int bench_rank(const struct settings *settings, const struct bench_result *only,
	       struct bench *bench, struct error *err)
{
	history_done(&bench->history);

	const int r = history_load(settings, &bench->history, err);

	if (r < 0)
		return r;
	history_standings(&bench->history, &bench->fleet);
	vec_foreach(standing, &bench->fleet.list) {
		const bool ours = only && streq(only->model, standing->latest->model) &&
				  streq(only->machine, standing->latest->machine);

		if (ours)
			bench->rank = (size_t)(standing - bench->fleet.list.items) + 1;
		if (standing->before && (ours || !only))
			report_slowed(standing, &bench->report);
	}
	return 0;
}
