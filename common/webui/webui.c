/* Chooses the source, opens it, and remembers the records read from it. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/secret.h"
#include "webui/discover.h"
#include "webui/source.h"

const char *webui_variable(const struct webui *w, const char *name)
{
	return env_get(w->env.n ? w->env.items : environ, name);
}

static int open_file(const char *path, struct db **ret, struct error *err)
{
	struct stat st;
	AUTOFREE char *inside =
		stat(path, &st) == 0 && S_ISDIR(st.st_mode) ? path_join(path, "webui.db") : NULL;

	return db_open_sqlite(inside ?: path, ret, err);
}

static int open_database(struct webui *w, const char *where, struct error *err)
{
	const char *schema = webui_variable(w, "DATABASE_SCHEMA");
	const char *path = startswith(where, "sqlite:///");
	const char *scheme_end = strstr(where, "://");
	int r;

	if (path || !scheme_end)
		r = open_file(path ?: where, &w->db, err);
	else if (startswith(where, "postgres"))
		r = db_open_postgres(where, schema, &w->db, err);
	else
		return error_set(
			err, -EPROTONOSUPPORT,
			"cannot read a %.*s database, only SQLite without encryption and PostgreSQL; --webui-url and a token work with any",
			(int)(scheme_end - where), where);
	if (r < 0)
		return r;
	w->source = &source_database;
	w->name = w->db->name;
	return generation_from_schema(w, err);
}

static int open_api(struct webui *w, const struct settings *settings, const struct link *link,
		    struct error *err)
{
	const int r = webui_api_open(settings, link, &w->api, err);

	w->source = &source_api;
	w->name = w->api.url;
	return r ?: generation_from_api(w, err);
}

static int open_discovered(struct webui *w, const struct settings *settings, struct error *err)
{
	CLEANUP(whereabouts_done) struct whereabouts where = {0};
	CLEANUP(pids_done) struct pids processes = {0};

	if (!settings_may_discover(settings))
		return error_set(err, -ENOMEDIUM, "no Open WebUI database is named");
	proc_find("", &processes);

	const int r = discover_database(&processes, "", &where, err);

	if (r < 0)
		return r;
	w->env = TAKE(where.env);
	secret_register_words(w->env.items);
	return open_database(w, where.database, err);
}

/* Adds the command that will work: this very one, as root, which inherits none of our settings. */
static void suggest_sudo(const struct settings *settings, const char *named, struct error *err)
{
	CLEANUP(strv_done) struct strv argv = {0};
	AUTOFREE char *program = proc_link(getpid(), "exe");

	if (!err || !program || geteuid() == 0 || proc_argv(getpid(), &argv) < 0 || !argv.n)
		return;
	str_set(&argv.items[0], TAKE(program));
	if (named && settings->origin[SETTING_DB] != ORIGIN_FLAG)
		strv_pushf(&argv, "--db=%s", named);

	AUTOFREE char *command = shell_join(argv.items);
	AUTOFREE char *reason = xstrdup(err->message);

	error_format(err, "%s. Run: sudo %s", reason, command);
}

/* The database that the user has named in any way. Other programs use DATA_DIR too. */
static char *named_database(const struct settings *settings)
{
	if (settings->value[SETTING_DB])
		return xstrdup(settings->value[SETTING_DB]);

	AUTOFREE char *named = database_from_env(environ);

	if (named && isempty(getenv("DATABASE_URL")) && !strstr(named, "://") &&
	    access(named, F_OK) < 0 && errno != EACCES)
		return NULL;
	return TAKE(named);
}

static bool names_api(const struct settings *s)
{
	return s->value[SETTING_WEBUI_TOKEN] &&
	       s->origin[SETTING_WEBUI_URL] > s->origin[SETTING_DB];
}

static int choose(struct webui *w, const struct settings *settings, const struct link *link,
		  bool allow_api, struct error *err)
{
	if (allow_api && names_api(settings))
		return open_api(w, settings, link, err);

	AUTOFREE char *named = named_database(settings);

	/* Another machine's chats are not to be looked for on this one. */
	if (allow_api && !named && settings->origin[SETTING_WEBUI_URL] == ORIGIN_FLAG)
		return open_api(w, settings, link, err);

	const int r = named ? open_database(w, named, err) : open_discovered(w, settings, err);

	if (allow_api && !named && (r == -ENOMEDIUM || r == -EACCES) && link && link->base &&
	    settings->value[SETTING_WEBUI_TOKEN])
		return open_api(w, settings, link, err);
	if (r == -EACCES)
		suggest_sudo(settings, named, err);
	if (r == -ENOMEDIUM && err) {
		AUTOFREE char *reason = xstrdup(err->message);

		error_format(err, "%s; give --db PATH%s", reason,
			     allow_api ? ", or --webui-url URL and LLAMAVET_WEBUI_TOKEN" : "");
	}
	return r;
}

static struct webui *webui_new(void)
{
	struct webui *w = xcalloc(1, sizeof(*w));

	w->memo = xcalloc(1, sizeof(*w->memo));
	w->memo->records = must_exist(cJSON_CreateObject());
	return w;
}

int webui_clone(const struct webui *w, struct webui **ret, struct error *err)
{
	CLEANUP(webui_freep) struct webui *clone = webui_new();
	const int r = db_clone_sqlite(w->db, &clone->db, err);

	if (r < 0)
		return r;
	clone->name = clone->db->name;
	clone->generation = w->generation;
	clone->source = w->source;
	clone->memo->thorough = w->memo->thorough;
	*ret = TAKE(clone);
	return 0;
}

static int open_any(const struct settings *settings, const struct link *link, bool allow_api,
		    struct webui **ret, struct error *err)
{
	CLEANUP(webui_freep) struct webui *w = webui_new();
	const int r = choose(w, settings, link, allow_api, err);

	if (r == 0)
		*ret = TAKE(w);
	return r;
}

int webui_open(const struct settings *settings, const struct link *link, struct webui **ret,
	       struct error *err)
{
	return open_any(settings, link, true, ret, err);
}

int webui_open_database(const struct settings *settings, struct webui **ret, struct error *err)
{
	return open_any(settings, NULL, false, ret, err);
}

void webui_free(struct webui *w)
{
	if (!w)
		return;
	db_close(w->db);
	webui_api_done(&w->api);
	strv_done(&w->env);
	cJSON_Delete(w->memo->records);
	strv_done(&w->memo->counted);
	strv_done(&w->memo->uncounted);
	strv_done(&w->memo->survey);
	free(w->memo);
	free(w);
}

static const cJSON *config_value(const cJSON *config, const char *key)
{
	return json_get(config, key) ?: json_path(config, key);
}

/* A provider's error can quote the key that it was sent, and chats store errors. */
static void register_keys(const cJSON *config)
{
	json_foreach(key, config_value(config, "openai.api_keys"))
		secret_register(cJSON_GetStringValue(key));
	json_foreach(connection, config_value(config, "ollama.api_configs"))
		secret_register(json_string(connection, "key"));
}

int webui_record(struct webui *w, enum record kind, const char *id, const cJSON **ret,
		 struct error *err)
{
	AUTOFREE char *key = xasprintf("%d %s", kind, id ?: "");
	cJSON *record = json_get(w->memo->records, key);

	if (id && !record) {
		const int r = w->source->record(w, kind, id, &record, err);

		if (r < 0)
			return r;
		json_add(w->memo->records, key, record ?: cJSON_CreateNull());
		if (kind == RECORD_CONFIG)
			register_keys(record);
	}
	*ret = id && cJSON_IsObject(record) ? record : NULL;
	return 0;
}

int webui_config(struct webui *w, const char *key, const cJSON **ret, struct error *err)
{
	const cJSON *config = NULL;
	const int r = webui_record(w, RECORD_CONFIG, "", &config, err);

	if (r == 0)
		*ret = config_value(config, key);
	return r;
}
