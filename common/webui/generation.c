/* Tells which of Open WebUI's generations an installation is. */
#include "webui/source.h"

static const struct generation_info {
	const char *name;
	const char *table, *column; /* what it added */
} generations[] = {
	[GENERATION_0_6] = {"0.6", "chat", "chat"},
	[GENERATION_0_8] = {"0.8", "chat_message", NULL},
	[GENERATION_0_9] = {"0.9", "shared_chat", NULL},
	[GENERATION_0_10] = {"0.10", "chat_message", "context_summary"},
	[GENERATION_0_11] = {"0.11", "chat_message", "meta"},
	[GENERATION_0_11_1] = {"0.11.1", "chat", "timer_at"},
	[GENERATION_0_12] = {"0.12", "model", "version_id"},
	[GENERATION_0_13] = {"0.13", "chat_message", "data"},
};

/* The columns without which a generation's chats cannot be read. */
static const struct need {
	enum generation from;
	const char *table, *columns;
} needs[] = {
	{GENERATION_0_6, "chat", "id user_id chat updated_at share_id"},
	{GENERATION_0_8, "chat_message",
	 "id chat_id role parent_id content output model_id done error usage created_at updated_at"},
	{GENERATION_0_9, "shared_chat", "id chat_id chat"},
};

const char *generation_name(enum generation generation)
{
	return generations[generation].name;
}

static int check_need(const struct webui *w, const struct need *need, struct error *err)
{
	CLEANUP(strv_done) struct strv columns = {0};

	if (!db_has(w->db, need->table, NULL))
		return error_set(err, -EPROTO, "it has no table %s", need->table);
	strv_split(&columns, need->columns, " ");
	vec_foreach(column, &columns)
		if (!db_has(w->db, need->table, *column))
			return error_set(err, -EPROTO, "its table %s has no column %s", need->table,
					 *column);
	return 0;
}

int generation_from_schema(struct webui *w, struct error *err)
{
	array_foreach(g, generations)
		if (db_has(w->db, g->table, g->column))
			w->generation = (enum generation)(g - generations);
	array_foreach(need, needs) {
		const int r = w->generation >= need->from ? check_need(w, need, err) : 0;

		if (r < 0)
			return error_wrap(err, r, "%s has no Open WebUI schema that llamavet knows",
					  w->name);
	}
	return 0;
}

int generation_from_api(struct webui *w, struct error *err)
{
	AUTOJSON cJSON *answer = NULL;
	const int r = webui_api_call(&w->api, NULL, "/api/version", NULL, &answer, err);
	const char *version = json_string(answer, "version");

	if (r < 0 && r != -ENOENT && r != -EBADMSG)
		return r;
	/* A proxy may hide the version. Chats read the same; only a rebuilt request differs. */
	array_foreach(g, generations)
		if (!version || strverscmp(version, g->name) >= 0)
			w->generation = (enum generation)(g - generations);
	return 0;
}
