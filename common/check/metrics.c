/* A run as a file for node_exporter's textfile collector. */
#include "check/metrics.h"

#include "base/file.h"
#include "base/text.h"
#include "check/check.h"

/* clang-format off */
const struct gauge_info gauge_table[GAUGE_COUNT] = {
	[GAUGE_SERVICE_UP] = {"service_up", "service", "Whether the service answers."},
	[GAUGE_MODELS] = {"models", NULL, "Models in llama-swap's config.", "models", ""},
	[GAUGE_LOADED] = {"models_loaded", NULL, "Models that have a process.", "loaded", ""},
	[GAUGE_FAILED_REPLIES] = {"failed_replies", NULL,
		"Replies that failed since the run before.", "failed_replies", ""},
	[GAUGE_GPU_FREE] = {"gpu_free_bytes", "gpu", "Free GPU memory.", "free_gpu", "B"},
	[GAUGE_GPU_TOTAL] = {"gpu_size_bytes", "gpu", "GPU memory that programs can have."},
	[GAUGE_MODEL_NEED] = {"model_gpu_bytes", "model",
		"Predicted GPU memory at a full context."},
	[GAUGE_MODEL_HEADROOM] = {"model_headroom_bytes", "model",
		"Predicted free GPU memory with the model and its heaviest company loaded."},
	[GAUGE_MODEL_LOAD_TIME] = {"model_load_seconds", "model", "The longest recent load."},
	[GAUGE_FIRST_TOKEN] = {"probe_first_token_seconds", "model",
		"Time to the probe's first token, loading included."},
};
/* clang-format on */

static void add_family(struct strbuf *b, const char *metric, const char *help)
{
	strbuf_printf(b, "# HELP llamavet_%s %s\n# TYPE llamavet_%s %s\n", metric, help, metric,
		      endswith(metric, "_total") ? "counter" : "gauge");
}

static void add_label(struct strbuf *labels, const char *name, const char *value)
{
	AUTOFREE char *clean = text_line(value ?: "", 0);

	strbuf_separate(labels, ",");
	strbuf_printf(labels, "%s=\"", name);
	for (const char *p = clean; *p; p++)
		strbuf_printf(labels, "%s%c", strchr("\\\"", *p) ? "\\" : "", *p);
	strbuf_putc(labels, '"');
}

/* A series that stood twice would make the collector drop it. */
static void add_sample(struct strbuf *b, const char *metric, const char *labels, double value)
{
	AUTOFREE char *series = labels ? xasprintf("\nllamavet_%s{%s} ", metric, labels)
				       : xasprintf("\nllamavet_%s ", metric);

	if (!strstr(b->data, series))
		strbuf_printf(b, "%s%.15g\n", series + 1, value);
}

static void add_labelled(struct strbuf *b, const char *metric, const char *label, const char *text,
			 double value)
{
	CLEANUP(strbuf_done) struct strbuf labels = {0};

	if (label)
		add_label(&labels, label, text);
	add_sample(b, metric, labels.data, value);
}

static void add_single(struct strbuf *b, const char *metric, const char *help, double value)
{
	add_family(b, metric, help);
	add_sample(b, metric, NULL, value);
}

/* A family with one series for each record of the state. Without a `key`, each is 1. */
static void add_records(struct strbuf *b, const char *metric, const char *help,
			const cJSON *records, const char *key, double unit)
{
	static const char *const names[] = {"cause", "model", "severity", "subject"};

	add_family(b, metric, help);
	json_foreach(record, records) {
		CLEANUP(strbuf_done) struct strbuf labels = {0};

		array_foreach(name, names)
			add_label(&labels, *name, json_string(record, *name));
		add_sample(b, metric, labels.data, key ? json_double(record, key, 0) / unit : 1);
	}
}

int check_write_metrics(const struct check *check, const char *path, struct error *err)
{
	const cJSON *events = json_get(check->state.data, "events");
	CLEANUP(strbuf_done) struct strbuf b = {0};

	add_single(&b, "status", "0 healthy, 1 warning, 2 critical, 3 unknown.",
		   report_status(&check->report));
	add_single(&b, "last_run_timestamp_seconds", "When the check last ran.",
		   (double)check->scene.now / SEC);
	add_single(&b, "run_duration_seconds", "How long it took.",
		   (double)(clock_monotonic() - check->started) / SEC);
	add_family(&b, "source_readable", "Whether the source could be read.");
	array_foreach(name, watch_names)
		if (name != &watch_names[WATCH_PROBE])
			add_labelled(&b, "source_readable", "source", *name,
				     strv_contains(&check->read, *name));
	add_records(&b, "problem", "A problem that stands now.", check->open, NULL, 1);
	add_records(&b, "incidents_total", "Failures in the journal and in chats.", events, "count",
		    1);
	add_records(&b, "incident_timestamp_seconds", "When the check last found such a failure.",
		    events, "time", SEC);
	for (enum gauge_id id = 0; id < GAUGE_COUNT; id++) {
		const struct gauge_info *info = &gauge_table[id];

		add_family(&b, info->metric, info->help);
		vec_foreach(gauge, &check->gauges)
			if (gauge->id == id)
				add_labelled(&b, info->metric, info->label, gauge->label,
					     gauge->value);
	}
	return file_replace(path, b.data, b.len, 0644, err);
}
