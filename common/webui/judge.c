#include "webui/judge.h"

#include "sql.h"
#include "webui/decode.h"
#include "webui/params.h"
#include "webui/skim.h"

/* How many of a model's replies one answer may look through without keeping its caller waiting. */
#define QUICK_REPLIES "5000"
#define ALL_REPLIES "9223372036854775807"

static void note_counts(struct memo *memo, const struct chat *chat)
{
	vec_foreach(m, &chat->messages)
		if (m->output_tokens && m->model && !strv_contains(&memo->counted, m->model))
			strv_push(&memo->counted, m->model);
}

static int search_rows(struct webui *w, const char *model, struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	int r = db_query(w->db, w->db->path ? sql_webui_sqlite_usage : sql_webui_postgres_usage,
			 PARAMS(model, w->memo->thorough ? ALL_REPLIES : QUICK_REPLIES), &q, err);

	while (r >= 0 && (r = query_step(q, err)) > 0)
		if (skim_has_count(query_text(q, 0))) {
			strv_push(&w->memo->counted, model);
			return 0;
		}
	return r;
}

/* Goes on from where the search for another model stopped, so no chat is read twice. */
static int search_chats(struct webui *w, const char *model, struct error *err)
{
	struct memo *memo = w->memo;
	int r = 0;

	if (!memo->survey.n)
		r = w->source->list(w, 0, memo->thorough ? INT64_MAX : w->source->quick_chats,
				    &memo->survey, err);
	/* A token may reach one shared chat and nothing else. */
	if (!w->db && (r == -EACCES || is_chat_error(r)))
		return 0;
	while (r == 0 && memo->surveyed < memo->survey.n && !strv_contains(&memo->counted, model)) {
		CLEANUP(chat_freep) struct chat *chat = NULL;

		r = chat_read(w, memo->survey.items[memo->surveyed++], &chat, err);
		if (r == 0)
			note_counts(memo, chat);
		else if (is_chat_error(r))
			r = 0;
	}
	return r;
}

int model_is_counted(struct webui *w, const char *model, struct error *err)
{
	struct memo *memo = w->memo;

	if (!model)
		return 0;
	if (!strv_contains(&memo->counted, model) && !strv_contains(&memo->uncounted, model)) {
		const int r = (has_reply_rows(w) ? search_rows : search_chats)(w, model, err);

		if (r < 0)
			return r;
		if (!strv_contains(&memo->counted, model))
			strv_push(&memo->uncounted, model);
	}
	return strv_contains(&memo->counted, model);
}

int judge_count(struct webui *w, struct message *m, struct error *err)
{
	const int r =
		m->state == STATE_OK && !m->output_tokens ? model_is_counted(w, m->model, err) : 0;

	if (r > 0)
		message_set_state(m, STATE_SUSPECT_CUT);
	return MIN(r, 0);
}

int judge_counts(struct webui *w, struct chat *chat, struct error *err)
{
	int r = 0;

	note_counts(w->memo, chat);
	vec_foreach(m, &chat->messages)
		r = r ?: judge_count(w, m, err);
	return r;
}

int judge_lengths(struct webui *w, struct chat *chat, struct error *err)
{
	const char *model = NULL;
	int64_t limit = 0;

	vec_foreach(m, &chat->messages) {
		if (m->state != STATE_OK || !m->output_tokens || !m->model)
			continue;
		if (!streq(m->model, model)) {
			AUTOJSON cJSON *params = must_exist(cJSON_CreateObject());
			struct layers layers;
			const int r = layers_find(w, chat, m->model, &layers, err);

			if (r < 0)
				return r;
			params_apply(&layers, params);
			limit = json_int(params, "max_tokens", 0);
			model = m->model;
		}
		if (limit > 0 && m->output_tokens >= limit)
			message_set_state(m, STATE_TRUNCATED_LENGTH);
	}
	return 0;
}
