#include "check/watch.h"

#define MAX_PATIENCE (5 * SEC)

struct gauge *watch_gauge(struct watch *watch, enum gauge_id id, const char *label, double value)
{
	struct gauge *gauge = vec_push(&watch->gauges);

	*gauge = (struct gauge){id, xstrdup(label), value};
	return gauge;
}

cJSON *watch_notes(struct watch *watch, const char *key)
{
	if (!cJSON_IsObject(json_get(watch->memory, key)))
		json_set(watch->memory, key, cJSON_CreateObject());
	return json_get(watch->memory, key);
}

void watch_done(struct watch *watch)
{
	cJSON_Delete(watch->memory);
	report_done(&watch->report);
	report_done(&watch->events);
	vec_foreach(gauge, &watch->gauges)
		free(gauge->label);
	vec_done(&watch->gauges);
}

usec_t scene_patience(const struct scene *scene)
{
	return MAX(MIN((scene->deadline - clock_monotonic()) * 2 / 3, MAX_PATIENCE), MSEC);
}

void finding_note(struct finding *f, const char *key, cJSON *value)
{
	f->extra = f->extra ?: must_exist(cJSON_CreateObject());
	json_set(f->extra, key, value);
}

void finding_subject(struct finding *f, const char *subject)
{
	finding_note(f, "subject", cJSON_CreateString(subject));
}
