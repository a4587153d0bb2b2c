/* Chats and failures as JSON. */
#include "report/out.h"
#include "webui/show.h"

static void add_reply(cJSON *object, const struct message *m)
{
	static const char *const fates[] = {"fine", "failed", "stopped", "running"};
	static const char *const ends[] = {NULL, "at-most", "about", "exact"};
	const struct reading reading = message_reading(m);

	json_add_string(object, "fate", fates[m->fate]);
	if (reading.cause)
		json_add_string(object, "cause", cause_name(reading.cause));
	if (m->error)
		json_add_string(object, "error", m->error);
	if (m->http_status)
		json_add_int(object, "http_status", m->http_status);
	if (m->selected)
		json_add_string(object, "selected_model", m->selected);
	if (m->end_kind != END_UNKNOWN) {
		json_add_int(object, "duration_ms", (m->end - m->start) / MSEC);
		json_add_string(object, "duration_is", ends[m->end_kind]);
	}
	if (m->output_tokens) {
		cJSON *usage = json_add_object(object, "usage");

		json_add_int(usage, "input_tokens", m->input_tokens);
		json_add_int(usage, "output_tokens", m->output_tokens);
		if (m->tokens_per_second > 0)
			json_add_double(usage, "tokens_per_second", m->tokens_per_second, 1);
	}
}

static cJSON *message_json(const struct message *m)
{
	cJSON *object = must_exist(cJSON_CreateObject());

	json_add_string(object, "id", m->id);
	json_add_string(object, "parent_id", m->parent_id);
	json_add_string(object, "role", m->role);
	json_add_string(object, "model", m->model);
	json_add_string(object, "state", state_name(m->state));
	json_add_time(object, "time", m->start);
	if (m->state != STATE_NONE)
		add_reply(object, m);
	json_add_string(object, "text", m->text);
	return object;
}

static cJSON *new_document(const struct webui *w, struct report *report)
{
	cJSON *document = report_json(report);

	json_add_string(document, "source", w->name);
	json_add_string(document, "generation", generation_name(w->generation));
	return document;
}

static cJSON *chat_item(size_t index, const void *context)
{
	const struct message *m = (const struct message *)context + index;
	const char *words = message_reading(m).words;
	cJSON *object = message_json(m);

	if (words)
		json_add_string(object, "explanation", words);
	return object;
}

int chat_show_json(const struct webui *w, const struct chat *chat, struct report *report)
{
	AUTOJSON cJSON *document = new_document(w, report);
	cJSON *about = json_add_object(document, "chat");

	json_add_string(about, "id", chat->id);
	json_add_string(about, "share_id", chat->share_id);
	json_add_string(about, "title", chat->title);
	json_add_time(about, "updated", chat->updated);
	json_add_bool(about, "snapshot", chat->snapshot);
	if (chat->live) {
		cJSON *live = json_add_object(about, "live");

		json_add_bool(live, "differs",
			      chat->since_shared.added || chat->since_shared.changed ||
				      chat->since_shared.removed);
		json_add_int(live, "added", (int64_t)chat->since_shared.added);
		json_add_int(live, "changed", (int64_t)chat->since_shared.changed);
		json_add_int(live, "removed", (int64_t)chat->since_shared.removed);
	}
	out_json_list(document, "messages", chat->messages.n, chat_item, chat->messages.items);
	return report_status(report);
}

static cJSON *add_tally(cJSON *object, struct tally tally)
{
	json_add_int(object, "replies", tally.replies);
	json_add_int(object, "failed", tally.failed);
	return object;
}

static void add_days(cJSON *parent, const struct days *days)
{
	cJSON *array = json_add_array(parent, "by_day");

	vec_foreach(day, days) {
		cJSON *object = json_add_object(array, NULL);

		json_add_string(object, "day", FMT_DATE(day->start));
		add_tally(object, day->tally);
	}
}

static void add_rates(cJSON *document, const struct rates *rates)
{
	cJSON *models = json_add_array(add_tally(document, rates->tally), "by_model");

	vec_foreach(rate, &rates->models) {
		cJSON *object = json_add_object(models, NULL);

		json_add_string(object, "model", rate->model);
		json_add_string(add_tally(object, rate->tally), "onset",
				rate->onset ? FMT_DATE(rate->onset) : NULL);
		add_days(object, &rate->days);
	}
	add_days(document, &rates->days);
}

static cJSON *failure_item(size_t index, const void *context)
{
	const struct failure *f = (const struct failure *)context + index;
	cJSON *object = message_json(&f->reply);

	json_add_string(object, "chat_id", f->chat_id);
	return object;
}

int failures_show_json(const struct webui *w, const struct failures *failures,
		       struct report *report, size_t limit)
{
	const size_t n = failures->list.n, first = first_shown(n, limit);
	AUTOJSON cJSON *document = new_document(w, report);

	add_rates(document, &failures->rates);
	out_json_list(document, "messages", n - first, failure_item,
		      n ? &failures->list.items[first] : NULL);
	return report_status(report);
}
