/* Loads a chat, judges its replies, and sets a snapshot against the live chat. */
#include "webui/decode.h"
#include "webui/judge.h"

static void compare_with_live(struct chat *chat)
{
	const size_t n = chat->live->messages.n;
	AUTOFREE struct message **index = chat_index(chat->live);
	size_t kept = 0;

	vec_foreach(m, &chat->messages) {
		struct message *live = chat_index_find(chat->live, index, m->id);

		if (!live) {
			chat->since_shared.removed++;
			continue;
		}
		kept++;
		m->twin = live;
		live->twin = m;
		if (live->state != m->state || !streq(live->text, m->text))
			chat->since_shared.changed++;
		/* It was shared while it was being written, and went on to end well. */
		if (m->state == STATE_UNFINISHED && m->fate == FATE_FAILED &&
		    live->fate != FATE_FAILED)
			m->fate = FATE_RUNNING;
	}
	chat->since_shared.added = n - MIN(n, kept);
}

/* A snapshot stands by itself if the live chat is gone, broken or closed to the token. */
static int read_live(struct webui *w, struct chat *chat, struct error *err)
{
	const int r = chat->snapshot && chat->id ? chat_read(w, chat->id, &chat->live, err) : 0;

	return is_chat_error(r) || (!w->db && r == -EACCES) ? 0 : r;
}

static int judge(struct webui *w, struct chat *chat, struct error *err)
{
	return judge_counts(w, chat, err) ?: judge_lengths(w, chat, err);
}

int chat_load(struct webui *w, const char *id, struct chat **ret, struct error *err)
{
	CLEANUP(chat_freep) struct chat *chat = NULL;
	int r = chat_read(w, id, &chat, err);

	if (r < 0)
		return r;
	r = webui_protect_keys(w, err) ?: read_live(w, chat, err);
	if (r == 0 && chat->live)
		r = judge(w, chat->live, err);
	r = r ?: judge(w, chat, err);
	if (r < 0)
		return r;
	if (chat->live)
		compare_with_live(chat);
	*ret = TAKE(chat);
	return 0;
}

void chat_free(struct chat *chat)
{
	if (!chat)
		return;
	vec_foreach(m, &chat->messages)
		message_done(m);
	vec_done(&chat->messages);
	strv_done(&chat->damage);
	chat_free(chat->live);
	cJSON_Delete(chat->record);
	free(chat->id);
	free(chat->share_id);
	free(chat->title);
	free(chat);
}

const struct message *chat_message(const struct chat *chat, const char *id)
{
	const struct message *found = NULL;
	size_t matches = 0;

	vec_foreach(m, &chat->messages) {
		if (streq(m->id, id))
			return m;
		if (startswith(m->id, id)) {
			found = m;
			matches++;
		}
	}
	return matches == 1 ? found : NULL;
}

const struct message *chat_turn(const struct chat *chat)
{
	const struct message *best = NULL;

	vec_foreach(m, &chat->messages) {
		const int worse = best ? (m->fate == FATE_FAILED) - (best->fate == FATE_FAILED) : 1;

		if (m->state != STATE_NONE &&
		    (worse > 0 || (worse == 0 && m->start >= best->start)))
			best = m;
	}
	return best;
}
