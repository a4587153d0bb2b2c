/* Reads the registry from SQLite or PostgreSQL. */
#include "registry/database.h"

#include "sql.h"

/* Calls add for each row of the query, unless the table does not exist. */
static int each(struct db *db, const char *table, const char *sql,
		void (*add)(struct query *q, struct registry *reg), struct registry *reg,
		struct error *err)
{
	AUTOQUERY struct query *q = NULL;

	if (!db_has(db, table, NULL))
		return 0;

	int r = db_query(db, sql, NULL, &q, err);

	if (r < 0)
		return r;
	while ((r = query_step(q, err)) > 0)
		add(q, reg);
	return r;
}

static cJSON *columns(struct query *q)
{
	cJSON *object = must_exist(cJSON_CreateObject());
	const char *name;

	for (int i = 0; (name = query_name(q, i)); i++) {
		if (!query_text(q, i))
			json_add_string(object, name, NULL);
		else if (streq(name, "is_active"))
			json_add_bool(object, name, query_int(q, i));
		else if (endswith(name, "_at"))
			json_add_int(object, name, query_int(q, i));
		else
			json_add_string(object, name, query_text(q, i));
	}
	return object;
}

static void add_row(struct query *q, struct registry *reg)
{
	registry_add_row(reg, columns(q));
}

/* The old column can outlive the migration to grants, and its NULL then means nothing. */
static void add_granted_row(struct query *q, struct registry *reg)
{
	cJSON *row = columns(q);

	cJSON_DeleteItemFromObjectCaseSensitive(row, "access_control");
	json_add_array(row, "access_grants");
	registry_add_row(reg, row);
}

static void add_grant(struct query *q, struct registry *reg)
{
	const struct row *row = registry_row(reg, query_text(q, 0) ?: "");

	if (row)
		json_add(json_get(row->json, "access_grants"), NULL, columns(q));
}

static void add_group(struct query *q, struct registry *reg)
{
	struct group *group = vec_push(&reg->groups);

	group->id = xstrdup(query_text(q, 0) ?: "");
	group->name = xstrdup(query_text(q, 1) ?: "");
}

static void add_pipe(struct query *q, struct registry *reg)
{
	strv_push(&reg->pipes, query_text(q, 0) ?: "");
}

static int read_settings(struct webui *w, struct registry *reg, struct error *err)
{
	for (const struct setting_source *source = setting_sources; source->key; source++) {
		const cJSON *value = NULL;
		const int r = webui_config(w, source->key, &value, err);

		if (r < 0)
			return r;
		if (value)
			json_add(reg->settings, source->key, cJSON_Duplicate(value, true));
	}
	return 0;
}

int database_read(struct webui *w, struct registry *reg, struct error *err)
{
	if (!db_has(w->db, "model", NULL))
		return error_set(err, -EPROTO, "%s has no table of models", w->name);

	const bool old_access =
		db_has(w->db, "model", "access_control") && !db_has(w->db, "access_grant", NULL);
	const int r = each(w->db, "model", sql_registry_models,
			   old_access ? add_row : add_granted_row, reg, err);

	if (r < 0)
		return r;
	vec_sort(&reg->rows, compare_by_id);
	return each(w->db, "access_grant", sql_registry_grants, add_grant, reg, err)
		       ?: each(w->db, "group", sql_registry_groups, add_group, reg, err)
		       ?: each(w->db, "function", sql_registry_pipes, add_pipe, reg, err)
		       ?: read_settings(w, reg, err);
}

int database_check_schema(sqlite3 *db, struct error *err)
{
	AUTOSTMT sqlite3_stmt *stmt = NULL;
	int r = sqlite_prepare(db, sql_registry_unknown_schema, &stmt, err)
			?: sqlite_step(stmt, err);

	if (r > 0)
		r = error_set(err, -EPROTO, "%s has %s, which this llamavet does not know",
			      sqlite3_db_filename(db, "main"), sqlite_text(stmt, 0));
	return r;
}
