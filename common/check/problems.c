/* Which findings are news, and which problems of the last run have recovered. */
#include "base/secret.h"
#include "check/check.h"

#define MAX_COUNTERS 500

struct finding *check_add(struct check *check, const char *source, struct finding *f, bool event)
{
	*vec_push(&check->problems) =
		(struct problem){report_take(&check->report, f), source, event};
	return f;
}

static char *problem_id(const char *source, const struct finding *f)
{
	AUTOFREE char *id = xasprintf("%s %s %s %s", source, cause_name(f->cause), f->model ?: "",
				      json_string(f->extra, "subject") ?: "");

	return secret_mask(id);
}

/* What the state keeps of a finding, and what a recovery is told with. */
static cJSON *describe(const char *source, const struct finding *f)
{
	cJSON *record = must_exist(cJSON_CreateObject());

	json_add_string(record, "source", source);
	json_add_string(record, "cause", cause_name(f->cause));
	json_add_string(record, "severity", status_name(f->severity));
	json_add_string(record, "model", f->model);
	json_add_string(record, "subject", json_string(f->extra, "subject"));
	json_mask(record);
	return record;
}

static void keep_open(struct check *check, struct problem *problem, const cJSON *before)
{
	const struct finding *f = problem->finding;
	AUTOFREE char *id = problem_id(problem->source, f);
	const cJSON *known = json_get(before, id);
	const bool worse = f->severity == STATUS_CRITICAL &&
			   !streq(json_string(known, "severity"), status_name(STATUS_CRITICAL));
	cJSON *record = describe(problem->source, f);

	problem->fresh = !known || worse || json_bool(f->extra, "new", false);
	json_add_int(record, "since", json_int(known, "since", check->scene.now));
	if (json_get(check->open, id) && f->severity != STATUS_CRITICAL)
		cJSON_Delete(record);
	else
		json_set(check->open, id, record);
}

/* A problem is over only if its source was looked at; that source's own silence, once it speaks. */
static bool was_looked_for(const struct check *check, const cJSON *record)
{
	const char *source = json_string(record, "source");

	if (streq(json_string(record, "cause"), cause_name(CAUSE_SOURCE_UNREADABLE)))
		return strv_contains(&check->read, source);
	return strv_contains(&check->complete, source);
}

void check_reconcile(struct check *check)
{
	const cJSON *before = json_get(check->state.data, "open");

	cJSON_Delete(check->open);
	cJSON_Delete(check->recovered);
	check->open = must_exist(cJSON_CreateObject());
	check->recovered = must_exist(cJSON_CreateArray());
	vec_foreach(problem, &check->problems) {
		struct finding *f = problem->finding;

		problem->fresh = problem->event;
		if (!problem->event)
			keep_open(check, problem, before);
		finding_note(f, "event", cJSON_CreateBool(problem->event));
		finding_note(f, "new", cJSON_CreateBool(problem->fresh));
	}
	json_foreach(record, before) {
		if (!record->string || json_get(check->open, record->string))
			continue;
		if (was_looked_for(check, record))
			json_add(check->recovered, NULL, cJSON_Duplicate(record, true));
		else if (!check->redirected)
			json_add(check->open, record->string, cJSON_Duplicate(record, true));
	}
	check->newly_blind =
		check->report.undecided && !json_bool(check->state.data, "blind", false);
}

bool check_has_news(const struct check *check)
{
	vec_foreach(problem, &check->problems)
		if (problem->fresh)
			return true;
	return check->newly_blind || json_first(check->recovered);
}

/* An event shows in one run, which a scrape may miss; its count and its time stay. */
void check_count_events(struct check *check)
{
	if (!cJSON_IsObject(json_get(check->state.data, "events")))
		json_set(check->state.data, "events", cJSON_CreateObject());

	cJSON *counters = json_get(check->state.data, "events");

	vec_foreach(problem, &check->problems) {
		if (!problem->event)
			continue;

		const struct finding *f = problem->finding;
		AUTOFREE char *id = problem_id(status_name(f->severity), f);
		AUTOJSON cJSON *old = cJSON_DetachItemFromObjectCaseSensitive(counters, id);
		cJSON *counter = json_add(counters, id, describe(problem->source, f));

		json_add_double(counter, "count", json_double(old, "count", 0) + (double)f->count,
				0);
		json_add_int(counter, "time", check->scene.now);
	}
	while (cJSON_GetArraySize(counters) > MAX_COUNTERS)
		cJSON_DeleteItemFromArray(counters, 0);
}
