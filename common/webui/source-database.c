/* Chats and settings from the tables of any generation, on either engine. */
#include <sys/stat.h>

#include "base/file.h"
#include "sql.h"
#include "webui/source.h"

#define UPLOAD_LIMIT (64 * MIB)

enum column_type {
	COLUMN_TEXT,
	COLUMN_JSON,
	COLUMN_INTEGER,
	COLUMN_BOOLEAN
};

/* The columns that are read, in whichever table, and their keys if those differ in a message. */
static const struct column {
	const char *name;
	enum column_type type;
	const char *message_key;
} columns[] = {
	{"base_model_id", COLUMN_TEXT},
	{"chat_id", COLUMN_TEXT},
	{"content", COLUMN_JSON},
	{"context_summary", COLUMN_TEXT, "contextSummary"},
	{"created_at", COLUMN_INTEGER, "timestamp"},
	{"data", COLUMN_JSON},
	{"done", COLUMN_BOOLEAN},
	{"error", COLUMN_JSON},
	{"files", COLUMN_JSON},
	{"folder_id", COLUMN_TEXT},
	{"id", COLUMN_TEXT},
	{"meta", COLUMN_JSON},
	{"model_id", COLUMN_TEXT, "model"},
	{"output", COLUMN_JSON},
	{"params", COLUMN_JSON},
	{"parent_id", COLUMN_TEXT, "parentId"},
	{"path", COLUMN_TEXT},
	{"role", COLUMN_TEXT},
	{"settings", COLUMN_JSON},
	{"share_id", COLUMN_TEXT},
	{"sources", COLUMN_JSON},
	{"status_history", COLUMN_JSON, "statusHistory"},
	{"title", COLUMN_TEXT},
	{"updated_at", COLUMN_INTEGER},
	{"usage", COLUMN_JSON},
	{"user_id", COLUMN_TEXT},
};

static void note_damage(struct strv *damage, const char *text)
{
	if (damage && !strv_contains(damage, text))
		strv_push(damage, text);
}

int stored_json(const char *text, size_t len, cJSON **ret, struct strv *damage, struct error *err)
{
	bool repaired = false;

	if (len > CHAT_LIMIT)
		return error_set(err, -EFBIG, "its %s of JSON are over the limit of %s",
				 FMT_BYTES(len), FMT_BYTES(CHAT_LIMIT));

	const int r = json_parse_repairing(text, len, ret, &repaired, err);

	if (r < 0)
		return error_wrap(err, -EBADMSG, "its JSON is broken");
	if (repaired)
		note_damage(damage, "an escaped NUL, a lone surrogate or a NaN was replaced");
	return 0;
}

/* NULL for either kind of null, and for broken JSON. */
static cJSON *column_value(struct query *q, int i, const struct column *column, struct strv *damage)
{
	size_t len;
	const char *text = query_span(q, i, &len);
	cJSON *value = NULL;

	if (!text || (column->type == COLUMN_JSON && streq(text, "null")))
		return NULL;
	switch (column->type) {
	case COLUMN_TEXT:
		return cJSON_CreateString(text);
	case COLUMN_INTEGER:
		return cJSON_CreateNumber((double)query_int(q, i));
	case COLUMN_BOOLEAN:
		return cJSON_CreateBool(query_int(q, i) != 0);
	case COLUMN_JSON:
		break;
	}
	if (stored_json(text, len, &value, damage, NULL) < 0) {
		AUTOFREE char *note =
			xasprintf("a message's %s is broken JSON and was skipped", column->name);

		note_damage(damage, note);
	}
	return value;
}

static cJSON *row_object(struct query *q, bool message, struct strv *damage)
{
	cJSON *object = must_exist(cJSON_CreateObject());
	const char *name;

	for (int i = 0; (name = query_name(q, i)); i++)
		array_foreach(column, columns) {
			cJSON *value = streq(column->name, name)
					       ? column_value(q, i, column, damage)
					       : NULL;

			if (value)
				json_add(object, (message ? column->message_key : NULL) ?: name,
					 value);
		}
	return object;
}

const char *bare_message_id(const char *row_id, const char *chat_id)
{
	return startswith(startswith(row_id, chat_id ?: ""), "-") ?: row_id ?: "";
}

cJSON *message_from_row(struct query *q, struct strv *damage)
{
	cJSON *message = row_object(q, true, damage);
	AUTOJSON cJSON *data = cJSON_DetachItemFromObjectCaseSensitive(message, "data");
	const char *id =
		bare_message_id(json_string(message, "id"), json_string(message, "chat_id"));

	json_set(message, "id", cJSON_CreateString(id));
	/* From 0.13, data holds what has no column, and the original of what a column changed. */
	json_foreach(member, cJSON_IsObject(data) ? data : NULL)
		json_set(message, member->string, cJSON_Duplicate(member, true));
	return message;
}

static int messages_from_rows(struct db *db, const char *chat_id, cJSON *messages,
			      struct strv *damage, struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	int r = db_query(db, sql_webui_messages, PARAMS(chat_id), &q, err);

	while (r >= 0 && (r = query_step(q, err)) > 0) {
		cJSON *message = message_from_row(q, damage);

		json_add(messages, json_string(message, "id") ?: "", message);
	}
	return r;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp((*(cJSON *const *)a)->string, (*(cJSON *const *)b)->string);
}

/* messages is an object with at least one member. */
static int add_write_times(struct db *db, const char *chat_id, cJSON *messages, struct error *err)
{
	AUTOFREE cJSON **index = xcalloc((size_t)cJSON_GetArraySize(messages), sizeof(*index));
	AUTOQUERY struct query *q = NULL;
	int r = db_query(db, sql_webui_message_times, PARAMS(chat_id), &q, err);
	size_t n = 0;

	json_foreach(message, messages)
		index[n++] = message;
	qsort(index, n, sizeof(*index), compare_keys);
	while (r >= 0 && (r = query_step(q, err)) > 0) {
		const cJSON *key =
			&(cJSON){.string = (char *)bare_message_id(query_text(q, 0), chat_id)};
		cJSON **found = bsearch(&key, index, n, sizeof(*index), compare_keys);

		if (found && cJSON_IsObject(*found))
			json_set(*found, "updated_at", cJSON_CreateNumber((double)query_int(q, 1)));
	}
	return r;
}

/* The history in the JSON is the better copy while there is one. Otherwise the rows stand in. */
static int join_rows(struct webui *w, struct stored_chat *stored, struct error *err)
{
	const char *id = json_string(stored->record, "id") ?: "";
	const char *live_id =
		json_string(stored->record, "chat_id")
			?: startswith(json_string(stored->record, "user_id"), "shared-");
	cJSON *messages = json_path(stored->record, "chat.history.messages");

	if (w->generation < GENERATION_0_8)
		return 0;
	if (cJSON_IsObject(messages) && messages->child)
		return add_write_times(w->db, live_id ?: id, messages, err);

	AUTOJSON cJSON *history = must_exist(cJSON_CreateObject());
	cJSON *rows = json_add_object(history, "messages");
	const int r = messages_from_rows(w->db, id, rows, &stored->damage, err);

	if (r < 0 || !rows->child)
		return r;
	if (!cJSON_IsObject(json_get(stored->record, "chat")))
		json_set(stored->record, "chat", cJSON_CreateObject());
	json_set(json_get(stored->record, "chat"), "history", TAKE(history));
	return 0;
}

/* The reason is set if the chat's own JSON cannot be read. */
static int read_chat_row(struct db *db, const char *sql, const char *id, struct stored_chat *stored,
			 struct error *reason, struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	const int r = db_query(db, sql, PARAMS(id), &q, err) ?: query_step(q, err);

	if (r <= 0)
		return r;
	stored->record = row_object(q, false, NULL);
	for (int i = 0; query_name(q, i); i++) {
		cJSON *document = NULL;
		size_t len;
		const char *text = streq(query_name(q, i), "chat") ? query_span(q, i, &len) : NULL;

		if (text && stored_json(text, len, &document, &stored->damage, reason) == 0)
			json_add(stored->record, "chat", document);
	}
	return 0;
}

static int read_chat(struct webui *w, const char *id, struct stored_chat *ret, struct error *err)
{
	CLEANUP(stored_chat_done) struct stored_chat stored = {0};
	struct error reason = {0};
	int r = read_chat_row(w->db, sql_webui_chat, id, &stored, &reason, err);

	if (r == 0 && !stored.record && w->generation >= GENERATION_0_9) {
		r = read_chat_row(w->db, sql_webui_snapshot, id, &stored, &reason, err);
		if (stored.record)
			json_add_string(stored.record, "share_id", id);
	}
	if (r == 0 && !stored.record)
		r = read_chat_row(w->db, sql_webui_chat_by_share, id, &stored, &reason, err);
	if (r == 0 && stored.record)
		r = join_rows(w, &stored, err);
	if (r < 0)
		return r;
	if (*reason.message && !json_get(stored.record, "chat"))
		return error_set(err, -EBADMSG, "%s", reason.message);
	if (*reason.message)
		strv_pushf(&stored.damage, "%s, so its rows were read", reason.message);
	*ret = TAKE(stored);
	return 0;
}

static int list_chats(struct webui *w, usec_t since, int64_t limit, struct strv *ids,
		      struct error *err)
{
	AUTOFREE char *seconds = xasprintf("%jd", (intmax_t)(since / SEC));
	AUTOFREE char *count = xasprintf("%jd", (intmax_t)limit);
	AUTOQUERY struct query *q = NULL;
	int r = db_query(w->db, sql_webui_chats, PARAMS(seconds, count), &q, err);

	while (r >= 0 && (r = query_step(q, err)) > 0)
		strv_push(ids, query_text(q, 0) ?: "");
	return r;
}

/* Leaves *ret alone if there is no row. */
static int read_row(struct db *db, const char *sql, const char *id, cJSON **ret, struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	const int r = db_query(db, sql, id ? PARAMS(id) : NULL, &q, err) ?: query_step(q, err);

	if (r > 0)
		*ret = row_object(q, false, NULL);
	return MIN(r, 0);
}

static int read_config(struct db *db, cJSON **ret, struct error *err)
{
	AUTOJSON cJSON *config = NULL;
	AUTOQUERY struct query *q = NULL;
	int r = 0;

	if (db_has(db, "config", "data")) {
		r = read_row(db, sql_webui_config_document, NULL, &config, err);
		*ret = cJSON_DetachItemFromObjectCaseSensitive(config, "data");
	} else if (db_has(db, "config", "key")) {
		config = must_exist(cJSON_CreateObject());
		r = db_query(db, sql_webui_config_keys, NULL, &q, err);
		while (r >= 0 && (r = query_step(q, err)) > 0) {
			size_t len;
			const char *text = query_span(q, 1, &len);
			cJSON *value;

			if (text && json_parse(text, len, &value, NULL) == 0)
				json_add(config, query_text(q, 0) ?: "", value);
		}
		if (r == 0)
			*ret = TAKE(config);
	}
	return r;
}

static int read_record(struct webui *w, enum record kind, const char *id, cJSON **ret,
		       struct error *err)
{
	static const struct {
		const char *table, *column, *sql;
	} tables[] = {
		[RECORD_MODEL] = {"model", "params", sql_webui_model},
		[RECORD_USER] = {"user", "settings", sql_webui_user},
		[RECORD_FOLDER] = {"folder", "data", sql_webui_folder},
		[RECORD_FILTER] = {"function", "is_global", sql_webui_global_filter},
	};

	if (kind == RECORD_CONFIG)
		return read_config(w->db, ret, err);
	if (!db_has(w->db, tables[kind].table, tables[kind].column))
		return 0;
	return read_row(w->db, tables[kind].sql, kind == RECORD_FILTER ? NULL : id, ret, err);
}

/* The stored path is a container's, and not to be trusted: only its last part is used. */
static bool read_upload(struct webui *w, const char *id, struct strbuf *bytes, char **ret_type)
{
	const char *data_dir = webui_variable(w, "DATA_DIR");
	AUTOFREE char *dir = w->db->path ? path_dir(w->db->path) : xstrdup(data_dir);
	AUTOJSON cJSON *row = NULL;

	if (!dir || !db_has(w->db, "file", "path") ||
	    read_row(w->db, sql_webui_file, id, &row, NULL) < 0 || !json_string(row, "path"))
		return false;

	AUTOFREE char *path = xasprintf("%s/uploads/%s", dir, path_name(json_string(row, "path")));
	struct stat st;

	if (lstat(path, &st) < 0 || !S_ISREG(st.st_mode) ||
	    file_read(path, UPLOAD_LIMIT, bytes, NULL) < 0)
		return false;
	*ret_type = xstrdup(json_string(json_get(row, "meta"), "content_type"));
	return true;
}

const struct source source_database = {
	.chat = read_chat,
	.list = list_chats,
	.record = read_record,
	.upload = read_upload,
	.quick_chats = 200,
};
