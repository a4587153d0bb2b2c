/*
 * The quick search, for generations in which the server writes a row for every reply. Nearly all
 * rows are plainly fine and are only skimmed. Any other is judged by its copy in the chat's JSON,
 * which is the one that counts, and of that only the one message is parsed.
 */
#include "sql.h"
#include "webui/decode.h"
#include "webui/judge.h"
#include "webui/scan.h"
#include "webui/skim.h"

/* How many replies in a row may be too old before a walk in the order of insertion gives up. */
#define PATIENCE 1000

/* The columns of the replies queries. */
enum {
	MODEL,
	CREATED,
	DONE,
	ERROR,
	USAGE,
	CONTENT,
	OUTPUT,
	ID,
	CHAT_ID,
	UPDATED
};

static int is_plainly_fine(struct scan *scan, struct query *q, const char *model, struct error *err)
{
	const char *error = query_text(q, ERROR);

	if (!query_int(q, DONE) || (error && !streq(error, "null")) ||
	    !(skim_content_answers(query_text(q, CONTENT)) ||
	      skim_output_answers(query_text(q, OUTPUT))))
		return 0;
	if (skim_has_count(query_text(q, USAGE)))
		return 1;

	const int r = model_is_counted(scan->w, model, err);

	return r < 0 ? r : !r;
}

static int read_from_row(struct db *db, const char *row_id, cJSON **ret, struct strv *damage,
			 struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	const int r =
		db_query(db, sql_webui_message, PARAMS(row_id), &q, err) ?: query_step(q, err);

	if (r > 0)
		*ret = message_from_row(q, damage);
	return MIN(r, 0);
}

/* Leaves *ret NULL if the row has outlived its message or its chat. */
static int read_reply(struct db *db, const char *chat_id, const char *row_id, cJSON **ret,
		      struct strv *damage, struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	const int r =
		db_query(db, sql_webui_document, PARAMS(chat_id), &q, err) ?: query_step(q, err);

	if (r <= 0)
		return r;

	const char *id = bare_message_id(row_id, chat_id);
	AUTOJSON cJSON *document = NULL;
	size_t len, part_len;
	const char *text = query_span(q, 0, &len);
	const char *part = len && text[len - 1] == '}' ? skim_object(text, id, &part_len) : NULL;
	struct error reason;

	if (part && stored_json(part, part_len, ret, damage, NULL) == 0)
		return 0;
	if (text && stored_json(text, len, &document, damage, &reason) < 0)
		strv_pushf(damage, "%s, so its rows were read", reason.message);

	cJSON *messages = json_path(document, "history.messages");

	if (!cJSON_IsObject(messages) || !messages->child)
		return read_from_row(db, row_id, ret, damage, err);
	*ret = cJSON_DetachItemFromObjectCaseSensitive(messages, id);
	return 0;
}

static int examine(struct scan *scan, struct query *q, struct error *err)
{
	const char *chat_id = query_text(q, CHAT_ID) ?: "", *row_id = query_text(q, ID) ?: "";
	const usec_t written = stored_time((double)query_int(q, UPDATED));
	CLEANUP(strv_done) struct strv damage = {0};
	CLEANUP(message_done) struct message m = {0};
	AUTOJSON cJSON *json = NULL;
	int r = read_reply(scan->w->db, chat_id, row_id, &json, &damage, err);

	if (damage.n)
		scan_damage(scan, chat_id, damage.items[0]);
	if (r < 0 || !json)
		return r;
	message_decode(&m, bare_message_id(row_id, chat_id), json);
	/* Whether it can still be running depends on what came after it. */
	if (m.fate == FATE_RUNNING)
		return scan_chat(scan, chat_id, m.id, err);
	m.start = m.start ?: stored_time((double)query_int(q, CREATED));
	if (!m.end && m.state != STATE_UNFINISHED && written >= m.start) {
		m.end = written;
		m.end_kind = END_BOUND;
	}
	r = judge_count(scan->w, &m, err);
	if (r == 0 && m.state != STATE_NONE)
		scan_add(scan, chat_id, &m);
	return r;
}

static int scan_row(struct scan *scan, struct query *q, usec_t start, struct error *err)
{
	const char *model = query_text(q, MODEL);
	int r = scan_wants(scan, model, start, err);

	if (r <= 0)
		return r;
	r = is_plainly_fine(scan, q, model, err);
	if (r > 0)
		rates_add(&scan->found->rates, model, start, false);
	return r == 0 ? examine(scan, q, err) : MIN(r, 0);
}

/* patience is how many too-old replies in a row end the walk. */
static int walk(struct scan *scan, const char *sql, const char *const *params, size_t patience,
		struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	size_t too_old = 0;
	int r = db_query(scan->w->db, sql, params, &q, err);

	while (r >= 0 && too_old < patience && (r = query_step(q, err)) > 0) {
		const usec_t start = stored_time((double)query_int(q, CREATED));

		too_old = start < scan->since ? too_old + 1 : 0;
		r = scan_row(scan, q, start, err);
	}
	return MIN(r, 0);
}

int scan_row_range(struct scan *scan, int64_t from, int64_t to, struct error *err)
{
	AUTOFREE char *first = xasprintf("%jd", (intmax_t)from);
	AUTOFREE char *last = xasprintf("%jd", (intmax_t)to);

	return walk(scan, sql_webui_sqlite_replies_between, PARAMS(first, last), SIZE_MAX, err);
}

/* Open WebUI makes the index, but a database that was converted or restored may lack it. */
static int has_time_index(struct db *db, struct error *err)
{
	AUTOQUERY struct query *q = NULL;

	if (!db->path)
		return 1;
	return db_query(db, sql_webui_sqlite_time_index, NULL, &q, err) ?: query_step(q, err);
}

static int walk_replies(struct scan *scan, struct error *err)
{
	const bool all = scan->query->reach == REACH_ALL;
	AUTOFREE char *since = xasprintf("%jd", (intmax_t)(scan->since / SEC));
	const int indexed = all && !scan->since ? 0 : has_time_index(scan->w->db, err);

	if (indexed < 0)
		return indexed;
	/* Rows with times in milliseconds sort first whatever their age, hence the patience. */
	if (indexed)
		return walk(scan, sql_webui_replies_since, PARAMS(since), all ? SIZE_MAX : PATIENCE,
			    err);
	if (all && scan->w->db->path)
		return scan_in_parallel(scan, err);
	if (all)
		return walk(scan, sql_webui_postgres_replies, NULL, SIZE_MAX, err);
	return walk(scan, sql_webui_sqlite_replies_backwards, NULL, PATIENCE, err);
}

static int scan_chats_without_rows(struct scan *scan, struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	int r = db_query(scan->w->db, sql_webui_chats_without_rows, NULL, &q, err);

	while (r >= 0 && (r = query_step(q, err)) > 0)
		r = scan_chat(scan, query_text(q, 0) ?: "", NULL, err);
	return r;
}

int scan_rows(struct scan *scan, struct error *err)
{
	const enum reach reach = scan->query->reach;
	const int r = walk_replies(scan, err);

	/* Such chats are from before the rows, so they hold nothing recent. */
	if (r < 0 || reach == REACH_RECENT || (reach == REACH_LATEST && scan->found->list.n))
		return r;
	return scan_chats_without_rows(scan, err);
}
