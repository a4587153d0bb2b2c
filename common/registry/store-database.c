/* The registry in Open WebUI's database. Only SQLite is written to, in one transaction. */
#include <unistd.h>

#include "registry/database.h"
#include "registry/grants.h"
#include "registry/store.h"
#include "sql.h"

#define BUSY_WAIT_MS 10000
#define USE_THE_API "set LLAMAVET_WEBUI_TOKEN and --webui-url to go through the API"

struct database_store {
	struct store store;
	const struct settings *settings;
	struct webui *webui; /* for reading; closed at a commit, since it remembers what it read */
	sqlite3 *writer;
	bool has_grants;   /* from 0.8 */
	bool has_keys;	   /* from 0.10, a config row for each setting */
	bool has_versions; /* from 0.12 */
};

static struct database_store *database_of(struct store *s)
{
	return (struct database_store *)s;
}

static int database_store_read(struct store *s, struct registry *reg, struct error *err)
{
	struct database_store *d = database_of(s);
	const int r = d->webui ? 0 : webui_open_database(d->settings, &d->webui, err);

	return r ?: database_read(d->webui, reg, err);
}

static int database_begin(struct store *s, struct error *err)
{
	struct database_store *d = database_of(s);
	struct db *db = d->webui->db;

	if (!db->path)
		return error_set(err, -EROFS, "PostgreSQL is only read: " USE_THE_API);
	if (!db_has(db, "alembic_version", NULL))
		return error_set(err, -EPROTO,
				 "refusing to write (" USE_THE_API "): %s names no schema revision",
				 db->path);
	if (access(db->path, W_OK) < 0)
		return error_errno(err, "cannot write %s; run as its owner, or " USE_THE_API,
				   db->path);
	d->has_grants = db_has(db, "access_grant", NULL);
	d->has_keys = db_has(db, "config", "key");
	d->has_versions = db_has(db, "model_history", NULL);
	if (sqlite3_open_v2(db->path, &d->writer, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
		return sqlite_error(d->writer, err);
	sqlite3_busy_timeout(d->writer, BUSY_WAIT_MS);

	int r = sqlite_exec(d->writer, sql_registry_begin, err);

	if (r == 0 && (r = database_check_schema(d->writer, err)) < 0)
		return error_wrap(err, r, "refusing to write (" USE_THE_API ")");
	return r;
}

/* Runs each statement of sql with the document as ?1 and the text as ?2, where it has them. */
static int run(struct database_store *d, const char *sql, const cJSON *document, const char *text,
	       struct error *err)
{
	AUTOFREE char *json = json_format(document, false);

	for (;;) {
		AUTOSTMT sqlite3_stmt *stmt = NULL;

		if (sqlite3_prepare_v2(d->writer, sql, -1, &stmt, &sql) != SQLITE_OK)
			return sqlite_error(d->writer, err);
		if (!stmt)
			return 0;
		sqlite3_bind_text(stmt, 1, json, -1, SQLITE_STATIC);
		sqlite3_bind_text(stmt, 2, text, -1, SQLITE_STATIC);

		const int r = sqlite_step(stmt, err);

		if (r < 0)
			return r;
	}
}

/* A deleted model takes its versions with it, so the undo file has to hold them. */
static int database_preserve(struct store *s, cJSON *row, struct error *err)
{
	struct database_store *d = database_of(s);
	AUTOSTMT sqlite3_stmt *stmt = NULL;

	if (!d->has_versions || !json_get(row, "version_id"))
		return 0;

	int r = sqlite_prepare(d->writer, sql_registry_versions, &stmt, err);

	if (r < 0)
		return r;
	sqlite3_bind_text(stmt, 1, json_string(row, "id"), -1, SQLITE_TRANSIENT);
	if ((r = sqlite_step(stmt, err)) > 0)
		json_set(row, "versions", cJSON_CreateString(sqlite_text(stmt, 0)));
	return MIN(r, 0);
}

static int write_access(struct database_store *d, const cJSON *row, struct error *err)
{
	if (d->has_grants)
		return run(d, sql_registry_set_grants, row, NULL, err);

	AUTOJSON cJSON *control = grants_control_of(row);

	return run(d, sql_registry_set_control, control, json_string(row, "id"), err);
}

static int database_create(struct store *s, const cJSON *row, struct error *err)
{
	struct database_store *d = database_of(s);
	const int r = run(d, sql_registry_create, row, NULL, err) ?: write_access(d, row, err);

	if (r < 0 || !d->has_versions)
		return r;
	if (json_get(row, "versions"))
		return run(d, sql_registry_restore_versions, row, NULL, err);
	return run(d, sql_registry_add_version, row, NULL, err);
}

static int database_update(struct store *s, const cJSON *row, const cJSON *fields,
			   struct error *err)
{
	struct database_store *d = database_of(s);
	int r = run(d, sql_registry_update, fields, json_string(row, "id"), err);

	if (r == 0 && json_get(fields, "access_grants"))
		r = write_access(d, row, err);
	if (r < 0 || !d->has_versions ||
	    (!json_get(fields, "name") && !json_get(fields, "base_model_id")))
		return r;
	if (json_get(fields, "updated_at")) {
		r = run(d, sql_registry_drop_version, row, NULL, err);
		if (r < 0 || sqlite3_changes(d->writer))
			return r;
	}
	return run(d, sql_registry_add_version, row, NULL, err);
}

static int database_remove(struct store *s, const cJSON *row, struct error *err)
{
	struct database_store *d = database_of(s);
	int r = run(d, sql_registry_delete, row, NULL, err);

	if (r == 0 && d->has_grants)
		r = run(d, sql_registry_delete_grants, row, NULL, err);
	if (r == 0 && d->has_versions)
		r = run(d, sql_registry_delete_versions, row, NULL, err);
	return r;
}

static int database_set(struct store *s, const char *key, const cJSON *value, struct error *err)
{
	struct database_store *d = database_of(s);

	if (d->has_keys)
		return run(d, sql_registry_set_key, value, key, err);
	s->restart = "this release reads its settings only at start, and would overwrite them";
	return run(d, sql_registry_set_nested, value, key, err);
}

static int database_commit(struct store *s, const struct registry *reg, struct error *err)
{
	struct database_store *d = database_of(s);

	webui_free(TAKE(d->webui));
	if (!s->restart && json_bool(reg->settings, KEY_CACHE, false))
		s->restart = "it caches its model list";
	return sqlite_exec(d->writer, sql_registry_commit, err);
}

static void database_close(struct store *s)
{
	struct database_store *d = database_of(s);

	/* The writer goes last: only it can fold the log back into the file and remove it. */
	webui_freep(&d->webui);
	sqlite3_close(d->writer);
}

int store_open_database(const struct settings *settings, struct store **ret, struct error *err)
{
	static const struct store_ops ops = {
		.atomic = true,
		.read = database_store_read,
		.begin = database_begin,
		.preserve = database_preserve,
		.create = database_create,
		.update = database_update,
		.remove = database_remove,
		.set = database_set,
		.commit = database_commit,
		.close = database_close,
	};
	struct webui *webui = NULL;
	const int r = webui_open_database(settings, &webui, err);

	if (r < 0)
		return r;

	struct database_store *d = xmalloc(sizeof(*d));
	char *name = webui->db->path ? realpath(webui->db->path, NULL) : NULL;

	*d = (struct database_store){{&ops, name ?: xstrdup(webui->name)}, settings, webui};
	*ret = &d->store;
	return 0;
}
