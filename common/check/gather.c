/* Runs the watches under one deadline, and joins what they have found into one report. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "base/secret.h"
#include "check/check.h"

#define LONGEST_REPLY (5 * MINUTE)
#define TOO_SLOW "no answer within the timeout"

const char *const watch_names[WATCH_COUNT] = {
	[WATCH_SWAP] = "llama-swap", [WATCH_WEBUI] = "Open WebUI",  [WATCH_CONFIG] = "config",
	[WATCH_MEMORY] = "memory",   [WATCH_REGISTRY] = "registry", [WATCH_JOURNAL] = "journal",
	[WATCH_CHATS] = "chats",     [WATCH_PROBE] = "probe",
};

static int (*const watch_functions[WATCH_COUNT])(const struct scene *, struct watch *) = {
	[WATCH_SWAP] = watch_swap,	   [WATCH_WEBUI] = watch_webui,
	[WATCH_CONFIG] = watch_config,	   [WATCH_MEMORY] = watch_memory,
	[WATCH_REGISTRY] = watch_registry, [WATCH_JOURNAL] = watch_journal,
	[WATCH_CHATS] = watch_chats,	   [WATCH_PROBE] = watch_probe,
};

/* A stalled mount or driver cannot be interrupted, only left behind. */
static bool join_in_time(struct check *check, pthread_t thread)
{
	const usec_t end = clock_now() + MAX(check->scene.deadline - clock_monotonic(), 0);
	const struct timespec when = {end / SEC, end % SEC * 1000};
	const bool joined = pthread_timedjoin_np(thread, NULL, &when) == 0;

	check->abandoned |= !joined;
	return joined;
}

static void *run_watch(void *argument)
{
	struct watch *watch = argument;

	watch->status = watch_functions[watch->id](watch->scene, watch);
	return NULL;
}

/* Borrows the first watch for its result, since all that a thread writes must outlive a timeout. */
static void *open_swap(void *argument)
{
	struct check *check = argument;

	check->watches->status =
		swap_open(check->settings, &check->scene.swap, &check->watches->error);
	return NULL;
}

static int start(pthread_t *thread, void *(*function)(void *), void *argument, struct error *err)
{
	errno = pthread_create(thread, NULL, function, argument);
	return errno ? error_errno(err, "cannot start a thread") : 0;
}

/* Whether a failed reply's cause is also that of an incident. Triage may know more than the log. */
static bool accounts_for(const struct finding *reply, const struct finding *logged)
{
	const bool death =
		logged->cause == CAUSE_START_FAILED || logged->cause == CAUSE_UPSTREAM_CRASH;

	if (logged->model && !streq(reply->model, logged->model))
		return false;
	if (logged->cause == CAUSE_UNEXPLAINED && logged->count <= reply->count)
		return logged->last >= reply->first && logged->first <= reply->last + LONGEST_REPLY;
	return reply->cause == logged->cause ||
	       (death && startswith(cause_name(reply->cause), "gpu-oom"));
}

/* One failure shows in the journal and in a chat. */
static bool fold_into_reply(struct check *check, const struct finding *logged)
{
	vec_foreach(problem, &check->problems) {
		struct finding *f = problem->finding;

		if (problem->source != watch_names[WATCH_CHATS] || !accounts_for(f, logged))
			continue;
		f->count = MAX(f->count, logged->count);
		finding_seen(f, logged->first);
		finding_seen(f, logged->last);
		return true;
	}
	return false;
}

static void take_findings(struct check *check, struct watch *watch)
{
	const char *name = watch_names[watch->id];

	vec_foreach(f, &watch->report.findings)
		check_add(check, name, finding_copy(*f), false);
	vec_foreach(f, &watch->events.findings)
		if (watch->id != WATCH_JOURNAL || !fold_into_reply(check, *f))
			check_add(check, name, finding_copy(*f), true);
	vec_foreach(unread, &watch->report.unread)
		report_unread(&check->report, unread->source, "%s", unread->reason);
}

static void take_result(struct check *check, struct watch *watch)
{
	const char *name = watch_names[watch->id];

	vec_foreach(gauge, &watch->gauges)
		*vec_push(&check->gauges) = *gauge;
	if (watch->status < 0)
		report_unread(&check->report, name, "%s",
			      startswith(startswith(watch->error.message, name), ": ")
				      ?: watch->error.message);
	if (watch->status != 0)
		return;
	take_findings(check, watch);
	strv_push(&check->read, name);
	if (!watch->partial)
		strv_push(&check->complete, name);
	json_set(watch->memory, "read", cJSON_CreateTrue());
	json_set(check->state.data, name, TAKE(watch->memory));
}

static void report_blind(struct check *check, enum watch_id id, const char *reason)
{
	struct finding *f =
		check_add(check, watch_names[id],
			  finding_new(CAUSE_SOURCE_UNREADABLE, CONFIDENCE_PROVED, NULL), false);

	finding_subject(f, watch_names[id]);
	finding_summary(f, "Nothing is known of %s: %s.", watch_names[id], reason);
}

/* A slip in a crontab must not leave a source unwatched for good. An empty log is no slip. */
static bool was_asked_for(const struct scene *scene, const struct watch *watch)
{
	switch (watch->id) {
	case WATCH_CONFIG:
		return scene->settings->value[SETTING_CONFIG];
	case WATCH_CHATS:
		return scene->settings->value[SETTING_DB];
	case WATCH_JOURNAL:
		for (char *const *log = scene->logs; log && *log; log++)
			if (!streq(*log, "-") && access(*log, R_OK) < 0)
				return true;
		return false;
	default:
		return watch->id == WATCH_PROBE;
	}
}

/* Going blind must not look like good health, unless a finding already accounts for it. */
static void report_blindness(struct check *check, const bool *finished)
{
	const bool down = report_find(&check->report, CAUSE_SERVICE_DOWN, NULL);

	/* A healthy card says nothing about the stack. */
	check->report.undecided =
		check->read.n == strv_contains(&check->read, watch_names[WATCH_MEMORY]);
	for (enum watch_id id = 0; id < WATCH_COUNT; id++) {
		const struct watch *watch = &check->watches[id];
		const cJSON *before = json_get(check->state.data, watch_names[id]);

		if (!finished[id])
			report_unread(&check->report, watch_names[id], TOO_SLOW);
		if (down || (finished[id] && watch->status >= 0))
			continue;
		if (!finished[id])
			report_blind(check, id, TOO_SLOW);
		else if (json_bool(before, "read", false) ||
			 (was_asked_for(&check->scene, watch) && !check->report.undecided))
			report_blind(check, id, watch->error.message);
	}
}

/* What other settings led to is not missing now. How far each source was read is kept. */
static void note_sources(struct check *check)
{
	static const enum setting naming[] = {SETTING_CONFIG, SETTING_SWAP_URL,	 SETTING_UNIT,
					      SETTING_DB,     SETTING_WEBUI_URL, SETTING_DISCOVERY};
	CLEANUP(strbuf_done) struct strbuf names = {0};
	cJSON *state = check->state.data;

	array_foreach(id, naming)
		strbuf_printf(&names, "%s\n", check->settings->value[*id] ?: "");
	vec_foreach(log, &check->options->logs)
		strbuf_printf(&names, "%s\n", *log);

	AUTOFREE char *sources = secret_mask(names.data);

	check->redirected = !streq(json_string(state, "sources"), sources);
	if (!check->redirected)
		return;
	json_set(state, "sources", cJSON_CreateString(sources));
	array_foreach(name, watch_names) {
		cJSON_DeleteItemFromObjectCaseSensitive(json_get(state, *name), "read");
		cJSON_DeleteItemFromObjectCaseSensitive(json_get(state, *name), "discovered");
	}
}

int check_gather(struct check *check, struct error *err)
{
	pthread_t threads[WATCH_COUNT];
	bool finished[WATCH_COUNT];

	if (start(threads, open_swap, check, err) < 0)
		return -EAGAIN;
	if (!join_in_time(check, threads[0]))
		return error_set(err, -ETIMEDOUT,
				 "llama-swap's config was not read within the timeout");
	if (check->watches->status < 0)
		return error_set(err, check->watches->status, "%s", check->watches->error.message);
	note_sources(check);
	check->scene.swap.api.timeout = scene_patience(&check->scene);
	for (enum watch_id id = 0; id < WATCH_COUNT; id++) {
		const cJSON *memory = json_get(check->state.data, watch_names[id]);

		check->watches[id] = (struct watch){
			id, &check->scene,
			must_exist(cJSON_IsObject(memory) ? cJSON_Duplicate(memory, true)
							  : cJSON_CreateObject())};
		if (start(&threads[id], run_watch, &check->watches[id], err) < 0) {
			check->abandoned = true;
			return -EAGAIN;
		}
	}
	for (enum watch_id id = 0; id < WATCH_COUNT; id++)
		finished[id] = join_in_time(check, threads[id]);
	for (enum watch_id id = 0; id < WATCH_COUNT; id++)
		if (finished[id])
			take_result(check, &check->watches[id]);
	report_blindness(check, finished);
	return 0;
}
