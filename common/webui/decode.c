/* Decodes a chat, and gives each reply what the messages around it reveal. */
#include "webui/decode.h"

static void identify(struct chat *chat)
{
	const cJSON *record = chat->record;
	const char *id = json_string(record, "id"), *share_id = json_string(record, "share_id");
	const char *live_id = startswith(json_string(record, "user_id"), "shared-");

	chat->snapshot = live_id || (id && streq(id, share_id));
	if (chat->snapshot) {
		share_id = id;
		id = live_id ?: json_string(record, "chat_id")
				       ?: json_string(json_get(record, "chat"), "id");
	}
	chat->id = isempty(id) ? NULL : xstrdup(id);
	chat->share_id = xstrdup(share_id);
	chat->title = xstrdup(json_string(record, "title") ?: "");
	chat->updated = stored_time(json_double(record, "updated_at", 0));
}

/* The flat list is one branch, and its messages may have neither ids nor parents. */
static void decode_list(struct chat *chat, const cJSON *list)
{
	json_foreach(json, list) {
		AUTOFREE char *number = xasprintf("%zu", chat->messages.n + 1);
		struct message *m = vec_push(&chat->messages);

		message_decode(m, json_string(json, "id") ?: number, json);
		if (!m->parent_id && chat->messages.n > 1)
			m->parent_id = xstrdup(m[-1].id);
	}
}

static void decode_history(struct chat *chat, const cJSON *messages)
{
	size_t skipped = 0;

	json_foreach(json, messages)
		if (cJSON_IsObject(json))
			message_decode(vec_push(&chat->messages), json->string, json);
		else
			skipped++;
	if (skipped)
		strv_pushf(&chat->damage, "its history has %zu item%s that cannot be a message",
			   skipped, plural(skipped));
}

/* When the user went on from the reply, by answering it or by trying again; 0 if never. */
static usec_t left_at(const struct message *m)
{
	const usec_t child = m->child && m->child->start >= m->start ? m->child->start : 0;
	/* Replies side by side start together, give or take the turn of a second. */
	const usec_t retry =
		m->sibling && m->sibling->start > m->start + SEC ? m->sibling->start : 0;

	return child && retry ? MIN(child, retry) : child ?: retry;
}

/* Any later save of the chat moves the time of the last write, which is all that is stored. */
static void estimate_end(const struct chat *chat, struct message *m, usec_t last_start)
{
	const usec_t own = stored_time(json_double(m->json, "updated_at", 0));
	const usec_t left = left_at(m), start = m->start / SEC * SEC;
	const bool last = !left && m->start + SEC >= last_start;
	usec_t written = own ?: chat->updated;

	if (m->end_kind == END_EXACT || !m->start)
		return;
	/* Nothing is written to a placeholder when its request ends. */
	if (written < start || (m->state == STATE_UNFINISHED && m->fate != FATE_STOPPED))
		written = 0;
	if (written && (!left || written <= left)) {
		const bool undisturbed = own ? last || written < left : last && !chat->snapshot;

		m->end = MAX(written, m->start);
		/* Follow-up questions are added to a reply that has ended well. */
		m->end_kind = undisturbed && !m->output_tokens ? END_NEAR : END_BOUND;
	} else if (left) {
		m->end = left;
		m->end_kind = END_BOUND;
	}
}

static void find_selected(const struct chat *chat, struct message *m)
{
	const cJSON *own = m->parent ? json_get(m->parent->json, "models") : NULL;
	const cJSON *models = json_first(own) ? own : json_path(chat->record, "chat.models");
	CLEANUP(strv_done) struct strv selected = {0};

	json_foreach(model, models)
		if (!isempty(cJSON_GetStringValue(model)))
			strv_push(&selected, model->valuestring);
	if (m->model && selected.n && !strv_contains(&selected, m->model))
		m->selected = strv_join(&selected, ", ");
}

static void relate_replies(struct chat *chat)
{
	usec_t last_start = 0;

	vec_foreach(m, &chat->messages)
		last_start = MAX(last_start, m->start);
	vec_foreach(m, &chat->messages) {
		if (m->state == STATE_NONE)
			continue;
		if (m->fate == FATE_RUNNING && left_at(m))
			m->fate = FATE_FAILED;
		estimate_end(chat, m, last_start);
		find_selected(chat, m);
	}
}

int chat_decode(struct stored_chat *stored, struct chat **ret, struct error *err)
{
	CLEANUP(chat_freep) struct chat *chat = xcalloc(1, sizeof(*chat));

	chat->record = TAKE(stored->record);
	chat->damage = TAKE(stored->damage);

	const cJSON *history = json_path(chat->record, "chat.history.messages");
	const cJSON *list = json_path(chat->record, "chat.messages");
	const bool has_history = cJSON_IsObject(history) && history->child;

	if (!cJSON_IsObject(history) && !cJSON_IsArray(list))
		return error_set(err, -ENODATA,
				 "it has no messages in any place that llamavet knows");
	if (cJSON_GetArraySize(has_history ? history : list) > MESSAGE_LIMIT)
		return error_set(err, -EFBIG, "it has more than the limit of %s messages",
				 FMT_INT(MESSAGE_LIMIT));
	identify(chat);
	if (has_history)
		decode_history(chat, history);
	else if (cJSON_IsArray(list))
		decode_list(chat, list);
	chat_arrange(chat);
	relate_replies(chat);
	*ret = TAKE(chat);
	return 0;
}

int chat_read(struct webui *w, const char *id, struct chat **ret, struct error *err)
{
	CLEANUP(stored_chat_done) struct stored_chat stored = {0};
	int r = w->source->chat(w, id, &stored, err);

	if (r == 0 && !stored.record)
		return error_set(err, -ENOENT, "no chat or share link with the id %s in %s%s", id,
				 w->name, w->db ? "" : ", or none that this token may read");
	r = r ?: chat_decode(&stored, ret, err);
	return is_chat_error(r) ? error_wrap(err, r, "cannot read chat %s", id) : r;
}
