/* What has gone wrong since the last run: incidents in the journal, and failed replies. */
#include <sys/stat.h>

#include "check/watch.h"
#include "logs/logs.h"
#include "net/url.h"
#include "triage/triage.h"
#include "webui/failures.h"

#define LOAD_TIME_HISTORY (30 * DAY)
#define CLOSE_CALL_PERCENT 80 /* of the health timeout */
#define MAX_HISTORIES 4
/* A reply is stored late or, by old releases, with a browser's clock: look back this far again. */
#define CHAT_OVERLAP HOUR
#define MAX_TRIAGED 20
#define MAX_CHATS_NAMED 3

/*
 * The causes whose summaries are made of flags, paths and figures. Any other summary, and any
 * evidence, may quote a line with a chat's text in it.
 */
static const enum cause quotable[] = {
	CAUSE_GPU_OOM_WEIGHTS,
	CAUSE_GPU_OOM_KV,
	CAUSE_GPU_OOM_COMPUTE,
	CAUSE_GPU_OOM_RUNTIME,
	CAUSE_HOST_ALLOC_FAILED,
	CAUSE_HOST_OOM_KILL,
	CAUSE_MISSING_LIBRARY,
	CAUSE_UNKNOWN_ARCHITECTURE,
	CAUSE_CORRUPT_GGUF,
	CAUSE_MODEL_FILE_UNREADABLE,
	CAUSE_BAD_FLAG,
	CAUSE_UNSUPPORTED_CACHE_TYPE,
	CAUSE_PORT_IN_USE,
	CAUSE_COMMAND_NOT_FOUND,
	CAUSE_CONFIG_ERROR,
	CAUSE_HEALTH_CHECK_TIMEOUT,
	CAUSE_PROXY_PORT_MISMATCH,
	CAUSE_CLIENT_TIMEOUT,
	CAUSE_SWAP_THRASH,
};

static struct finding *add_event(struct watch *watch, const struct finding *found)
{
	struct finding *f =
		report_add(&watch->events, found->cause, found->confidence, found->model);

	f->severity = found->severity;
	f->host = xstrdup(found->host);
	f->first = found->first;
	f->last = found->last;
	f->count = found->count;
	f->fix = xstrdup(found->fix);
	array_foreach(cause, quotable)
		if (*cause == found->cause)
			f->summary = xstrdup(found->summary);
	return f;
}

/* Scans again with llama-server's own output, if the journal has failures that lack a reason. */
static void explain(const struct scene *scene, struct logs_query query, struct logs_result *result)
{
	struct logs_history histories[MAX_HISTORIES];
	CLEANUP(strv_done) struct strv models = {0}, texts = {0};
	struct logs_result better = {0};

	vec_foreach(item, &result->report.findings) {
		const struct finding *f = *item;
		size_t len;
		char *text;

		if ((f->cause != CAUSE_START_FAILED && f->cause != CAUSE_UPSTREAM_CRASH &&
		     f->cause != CAUSE_HEALTH_CHECK_TIMEOUT) ||
		    !f->model || models.n == MAX_HISTORIES || strv_contains(&models, f->model) ||
		    swap_log_history(&scene->swap.api, f->model, &text, &len, NULL) < 0)
			continue;
		histories[models.n] = (struct logs_history){f->model, text, len};
		strv_push(&models, f->model);
		strv_take(&texts, text);
	}
	query.histories = histories;
	query.n_histories = models.n;
	if (models.n && logs_scan(&query, &better, NULL) == 0) {
		logs_result_done(result);
		*result = better;
	}
}

static void note_load_times(const struct logs_result *result, struct watch *watch)
{
	cJSON *times = watch_notes(watch, "load_times");

	/* A load from the page cache is quick; the one after a reboot is what must fit. */
	vec_foreach(model, &result->models) {
		const cJSON *old = model->name ? json_get(times, model->name) : NULL;

		if (!model->name || !model->longest_load ||
		    (json_int(old, "took", 0) > model->longest_load &&
		     json_int(old, "when", 0) > result->last - LOAD_TIME_HISTORY))
			continue;

		cJSON *note = must_exist(cJSON_CreateObject());

		json_add_int(note, "took", model->longest_load);
		json_add_int(note, "when", result->last);
		json_set(times, model->name, note);
	}
}

static void check_load_times(const struct swap_config *config, struct watch *watch)
{
	const usec_t limit = config->health_check_timeout * SEC;

	vec_foreach(model, &config->models) {
		const usec_t took = MIN(
			json_int(json_get(watch_notes(watch, "load_times"), model->id), "took", 0),
			DAY);

		if (took > 0)
			watch_gauge(watch, GAUGE_MODEL_LOAD_TIME, model->id, (double)took / SEC);
		if (took <= limit / 100 * CLOSE_CALL_PERCENT)
			continue;

		struct finding *f = report_add(
			&watch->report, CAUSE_HEALTH_CHECK_TIMEOUT,
			took > limit ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE, model->id);

		f->severity = took > limit ? STATUS_CRITICAL : STATUS_WARNING;
		finding_summary(f, "It has taken %s to load, and llama-swap gives up after %s.",
				FMT_DURATION(took), FMT_DURATION(limit));
		finding_fix(f, "Set healthCheckTimeout: %lld at the top of the config.",
			    (long long)(roundup(2 * took, MINUTE) / SEC));
	}
}

/* Older loads than the first run's window are worth knowing, though their incidents are not. */
static void learn_load_times(const struct scene *scene, struct logs_query query,
			     struct watch *watch)
{
	CLEANUP(logs_result_done) struct logs_result result = {0};

	query.since = scene->now - LOAD_TIME_HISTORY;
	if (logs_scan(&query, &result, NULL) == 0)
		note_load_times(&result, watch);
}

/* A URL that leads to no llama-swap of this machine has nothing to do with its journal. */
static bool is_local(const struct scene *scene)
{
	const char *url = scene->settings->value[SETTING_SWAP_URL];

	return settings_may_discover(scene->settings) &&
	       (!url || url_is_loopback(scene->swap.api.url));
}

/* Reports the incidents that the query finds, and remembers how far it has read. */
static int scan(const struct scene *scene, const struct logs_query *query, struct watch *watch)
{
	CLEANUP(logs_result_done) struct logs_result result = {0};
	const int r = logs_scan(query, &result, &watch->error);

	if (r < 0)
		return r;
	if (scene->swap.api.url && !result.server_output)
		explain(scene, *query, &result);
	vec_foreach(item, &result.report.findings) {
		struct finding *f = add_event(watch, *item);

		finding_evidence(f, "journal", 0, "llamavet journal --since '%s'",
				 FMT_TIME(f->first ?: scene->since));
	}
	vec_foreach(unread, &result.report.unread)
		report_unread(&watch->report, unread->source, "%s", unread->reason);
	if (!json_get(watch->memory, "load_times"))
		learn_load_times(scene, *query, watch);
	note_load_times(&result, watch);
	if (result.position)
		json_set(watch->memory, "position", cJSON_CreateString(result.position));
	return 0;
}

static bool has_inode(const struct stat *st, const struct watch *watch)
{
	return (double)st->st_ino == json_double(watch->memory, "inode", -1);
}

/* As scan(), for one plain file that logrotate may have renamed to FILE.1, or emptied. */
static int scan_file(const struct scene *scene, const struct logs_query *query,
		     const struct stat *st, struct watch *watch)
{
	AUTOFREE char *renamed = xasprintf("%s.1", query->files[0]);
	struct logs_query rest = *query;
	struct stat old;

	rest.files = (char *[]){renamed, NULL};
	if (query->resume && stat(renamed, &old) == 0 && has_inode(&old, watch) &&
	    !has_inode(st, watch))
		scan(scene, &rest, watch);
	json_set(watch->memory, "inode", cJSON_CreateNumber((double)st->st_ino));
	if (st->st_size || !query->resume)
		return scan(scene, query, watch);
	json_set(watch->memory, "position", cJSON_CreateString(""));
	return 0;
}

int watch_journal(const struct scene *scene, struct watch *watch)
{
	AUTOFREE char *position =
		scene->rewind ? NULL : xstrdup(json_string(watch->memory, "position"));
	const struct logs_query query = {
		.files = scene->logs,
		.journal = !scene->logs,
		.unit = scene->settings->value[SETTING_UNIT] ?: scene->swap.service.unit,
		.since = position ? 0 : scene->since,
		.resume = position,
	};
	struct stat st;

	if (query.journal && !query.unit && !is_local(scene))
		return error_set(&watch->error, -ESRCH, "name it with --unit or --log");

	const bool one_file = scene->logs && !scene->logs[1] && stat(scene->logs[0], &st) == 0 &&
			      S_ISREG(st.st_mode);
	const int r = one_file ? scan_file(scene, &query, &st, watch) : scan(scene, &query, watch);

	if (scene->swap.config)
		check_load_times(scene->swap.config, watch);
	watch->partial = !scene->swap.config;
	return r;
}

static void add_reply(struct watch *watch, const struct failure *failure,
		      const struct finding *cause)
{
	struct finding *f = NULL;

	vec_foreach(known, &watch->events.findings)
		if ((*known)->cause == cause->cause && streq((*known)->model, cause->model))
			f = *known;
	if (!f) {
		f = add_event(watch, cause);
		f->count = 0;
		f->first = f->last = 0;
	}
	f->count++;
	finding_seen(f, failure->reply.start);
	if (f->evidence.n < MAX_CHATS_NAMED)
		finding_evidence(f, "chat", 0, "llamavet triage %s", failure->chat_id);
}

/* Triage takes a while, so past a number of replies, or near the deadline, the chat alone tells. */
static void report_reply(const struct scene *scene, struct triage *triage, size_t number,
			 const struct failure *failure, struct watch *watch)
{
	const struct reading reading = message_reading(&failure->reply);
	const usec_t left = scene->deadline - clock_monotonic();
	CLEANUP(finding_freep) struct finding *cause = NULL;

	if (number < MAX_TRIAGED && left > 2 * scene->swap.api.timeout / 3)
		cause = triage_cause(triage, &failure->reply);
	else
		cause = finding_new(reading.cause, reading.confidence, failure->reply.model);
	if (cause)
		add_reply(watch, failure, cause);
}

int watch_chats(const struct scene *scene, struct watch *watch)
{
	const usec_t remembered = scene->rewind ? 0 : json_int(watch->memory, "since", 0);
	const struct failure_query query = {
		REACH_RECENT, remembered > 0 ? MIN(remembered, scene->now) : scene->since};
	CLEANUP(webui_freep) struct webui *webui = NULL;
	CLEANUP(failures_done) struct failures failures = {0};
	int r;

	if ((r = webui_open(scene->settings, NULL, &webui, &watch->error)) < 0 ||
	    (r = failures_find(webui, &query, &failures, &watch->error)) < 0)
		return r;

	const struct triage_sources sources = {scene->settings, webui, &scene->swap, scene->logs};
	CLEANUP(triage_freep) struct triage *triage = triage_new(&sources);
	const usec_t next = MAX(
		query.since, MIN(failures.running_since ?: scene->now, scene->now - CHAT_OVERLAP));
	const cJSON *told = remembered ? json_get(watch->memory, "told") : NULL;
	cJSON *kept = must_exist(cJSON_CreateObject());
	size_t fresh = 0;

	for (size_t i = failures.list.n; i-- > 0;) {
		const struct failure *failure = &failures.list.items[i];
		AUTOFREE char *id = xasprintf("%s/%s", failure->chat_id, failure->reply.id);

		if (failure->reply.start >= next - SEC)
			json_add_bool(kept, id, true);
		if (!json_get(told, id))
			report_reply(scene, triage, fresh++, failure, watch);
	}
	watch_gauge(watch, GAUGE_FAILED_REPLIES, NULL, (double)fresh);
	json_set(watch->memory, "told", kept);
	json_set(watch->memory, "since", cJSON_CreateNumber((double)next));
	return 0;
}
