/* A benchmark as JSON. A figure that is not known is null. */
#include "bench/show.h"

static void add_known(cJSON *object, const char *key, double value, int decimals)
{
	if (value != 0)
		json_add_double(object, key, value, decimals);
	else
		json_add_string(object, key, NULL);
}

static void add_rate(cJSON *object, const char *key, struct rate rate)
{
	cJSON *item = json_add_object(object, key);

	add_known(item, "tokens_per_second", rate.mean, 2);
	add_known(item, "spread", rate.spread, 2);
}

static void add_result(cJSON *object, const struct bench_result *result)
{
	json_add_string(object, "model", result->model);
	json_add_time(object, "time", result->time);
	json_add_string(object, "machine", result->machine);
	json_add_string(object, "build", isempty(result->build) ? NULL : result->build);
	json_add_string(object, "flags", result->flags);
	add_rate(object, "prompt", result->prompt);
	add_rate(object, "generation", result->generation);
	json_add_string(object, "band", band_name(band_of(result->generation.mean)));
	add_known(object, "sag", result->sag, 3);
	add_known(object, "load_ms", (double)result->load_time / MSEC, 0);
	add_known(object, "vram_mib", (double)result->vram / MIB, 0);
}

static void add_timing(cJSON *object, const char *key, struct timing timing)
{
	cJSON *item = json_add_object(object, key);

	json_add_int(item, "tokens", timing.tokens);
	json_add_double(item, "ms", 1000 * timing.seconds, 3);
}

static void add_measurement(cJSON *object, const struct trial *trial)
{
	const struct measurement *m = &trial->measurement;

	add_result(object, &trial->result);
	add_known(object, "expected_low", trial->expected.low, 1);
	add_known(object, "expected_high", trial->expected.high, 1);
	json_add_string(object, "timings_from", m->from_log ? "log" : "response");
	json_add_int(object, "replies", m->replies);

	cJSON *runs = json_add_array(object, "runs");

	vec_foreach(run, &m->runs) {
		cJSON *item = json_add_object(runs, NULL);

		add_timing(item, "prompt", run->prompt);
		add_timing(item, "generation", run->generation);
	}
}

static void add_trial(cJSON *list, const struct bench *bench, const struct trial *trial)
{
	static const char *const states[] = {"not-run", "measured", "skipped", "failed"};
	cJSON *object = json_add_object(list, NULL);

	json_add_string(object, "state", states[trial->state]);
	json_add_string(object, "reason", trial->why);
	if (bench->swept) {
		json_add_string(object, "value", trial->value);
		json_add_bool(object, "tied", trial->tied);
	}
	json_add_strings(object, "args", trial->flags.items);
	if (trial->estimated && trial->estimate.n_devices) {
		json_add_mib(object, "predicted_mib", (int64_t)trial->estimate.gpu.total);
		json_add_mib(object, "headroom_mib", trial->estimate.headroom);
	}
	if (trial->state == TRIAL_MEASURED)
		add_measurement(object, trial);
}

cJSON *bench_json(struct bench *bench)
{
	cJSON *document = report_json(&bench->report);
	cJSON *results = json_add_array(document, "results");

	vec_foreach(trial, &bench->trials)
		add_trial(results, bench, trial);
	if (bench->swept) {
		cJSON *sweep = json_add_object(document, "sweep");

		json_add_string(sweep, "flag", bench->swept);
		json_add_string(sweep, "winner", bench->winner ? bench->winner->value : NULL);
	}
	add_known(document, "rank", (double)bench->rank, 0);
	json_add_string(document, "entry", bench->entry);
	json_add_string(document, "diff", bench->diff);
	json_add_strings(document, "notes", bench->notes.items);
	return document;
}

cJSON *bench_fleet_json(struct bench *bench)
{
	cJSON *document = report_json(&bench->report);
	cJSON *fleet = json_add_array(document, "fleet");

	vec_foreach(standing, &bench->fleet.list) {
		cJSON *item = json_add_object(fleet, NULL);

		add_result(item, standing->latest);
		if (standing->before)
			add_result(json_add_object(item, "faster_before"), standing->before);
	}
	return document;
}
