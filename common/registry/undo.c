/* Undo files are DIR/undo-NUMBER.json, and DIR/undo-NUMBER.undone once they are spent. */
#include "registry/undo.h"

#include "base/file.h"

#define FORMAT "llamavet-sync-undo"
#define FORMAT_VERSION 1
#define MAX_BYTES (256 * MIB)

void undo_done(struct undo *undo)
{
	free(undo->path);
	free(undo->webui);
	changes_done(&undo->changes);
	strv_done(&undo->claimed);
	*undo = (struct undo){0};
}

static cJSON *take_state(cJSON *item, const char *name)
{
	return cJSON_DetachItemFromObjectCaseSensitive(item, name);
}

/* Whether a whole row, or the changed fields of one, can be written under that id. */
static bool fits_row(const cJSON *state, const cJSON *other, const char *id)
{
	if (!state)
		return other;
	return cJSON_IsObject(state) && streq(json_string(state, "id"), other ? NULL : id) &&
	       (!other || !json_get(state, "id"));
}

static bool is_writable_setting(const char *key)
{
	for (const struct setting_source *source = setting_sources; source->key; source++)
		if (streq(source->key, key))
			return source->update_path;
	return false;
}

static bool parse_change(cJSON *item, struct changes *changes)
{
	const char *id = json_string(item, "id");
	enum action action = 0;

	while (action < ACTION_REFRESH && !streq(action_names[action], json_string(item, "action")))
		action++;
	if (action == ACTION_REFRESH || !id)
		return false;

	struct change *c =
		changes_add(changes, action, id, take_state(item, "before"),
			    take_state(item, "after"), "%s", json_string(item, "detail") ?: "");

	c->connection = xstrdup(json_string(item, "connection"));
	if (action == ACTION_SET)
		return c->before && c->after && !cJSON_IsNull(c->after) &&
		       is_writable_setting(id) && streq(id, KEY_CONNECTIONS) == !!c->connection;
	return fits_row(c->before, c->after, id) && fits_row(c->after, c->before, id);
}

int undo_parse(const char *text, size_t len, struct undo *ret, struct error *err)
{
	CLEANUP(undo_done) struct undo undo = {0};
	AUTOJSON cJSON *document = NULL;
	const int r = json_parse(text, len, &document, err);

	if (r < 0)
		return r;
	if (!streq(json_string(document, "format"), FORMAT))
		return error_set(err, -EBADMSG, "not an undo file of llamavet-sync");
	if (json_int(document, "version", 0) != FORMAT_VERSION)
		return error_set(err, -EPROTO, "written by another version of llamavet-sync");
	undo.webui = xstrdup(json_string(document, "webui"));
	undo.finished = json_bool(document, "finished", false);
	json_strings(document, "claimed", &undo.claimed);
	json_foreach(item, json_get(document, "changes"))
		if (!parse_change(item, &undo.changes))
			return error_set(err, -EBADMSG, "one of its changes is damaged");
	*ret = TAKE(undo);
	return 0;
}

int undo_load(const char *path, struct undo *ret, struct error *err)
{
	AUTOFREE char *text = NULL;
	int r = file_read_text(path, MAX_BYTES, &text, err);

	if (r < 0)
		return r;
	if ((r = undo_parse(text, strlen(text), ret, err)) < 0)
		return error_wrap(err, r, "%s", path);
	ret->path = xstrdup(path);
	return 0;
}

static int is_undo_file(const struct dirent *entry)
{
	return startswith(entry->d_name, "undo-") &&
	       (endswith(entry->d_name, ".json") || endswith(entry->d_name, ".undone"));
}

/* The names, oldest first. */
static int list_files(const char *dir, struct strv *names, struct error *err)
{
	AUTOFREE struct dirent **entries = NULL;
	const int n = scandir(dir, &entries, is_undo_file, versionsort);

	if (n < 0)
		return error_errno(err, "cannot list %s", dir);
	for (int i = 0; i < n; i++) {
		strv_push(names, entries[i]->d_name);
		free(entries[i]);
	}
	return 0;
}

int undo_load_latest(const char *dir, const char *webui, struct undo *ret, struct error *err)
{
	CLEANUP(strv_done) struct strv names = {0};
	int r = list_files(dir, &names, err);

	for (size_t i = names.n; r == 0 && i-- > 0;) {
		AUTOFREE char *path = path_join(dir, names.items[i]);

		if (!endswith(path, ".json"))
			continue;
		if ((r = undo_load(path, ret, err)) < 0)
			return error_wrap(err, r, "move this undo file away to go on");
		if (streq(ret->webui, webui))
			break;
		undo_done(ret);
	}
	return r;
}

static int save(const struct undo *undo, struct error *err)
{
	AUTOJSON cJSON *document = must_exist(cJSON_CreateObject());

	json_add_string(document, "format", FORMAT);
	json_add_int(document, "version", FORMAT_VERSION);
	json_add_string(document, "webui", undo->webui);
	json_add_time(document, "time", clock_now());
	json_add_bool(document, "finished", undo->finished);
	json_add_strings(document, "claimed", undo->claimed.items);

	cJSON *list = json_add_array(document, "changes");

	vec_foreach(c, &undo->changes) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "action", action_names[c->action]);
		json_add_string(item, "id", c->id);
		json_add_string(item, "detail", c->detail);
		if (c->connection)
			json_add_string(item, "connection", c->connection);
		if (c->before)
			json_add(item, "before", cJSON_Duplicate(c->before, true));
		if (c->after)
			json_add(item, "after", cJSON_Duplicate(c->after, true));
	}

	AUTOFREE char *text = json_format(document, true);

	if (strlen(text) > MAX_BYTES)
		return error_set(err, -EFBIG, "the undo file would pass the limit of %s",
				 FMT_BYTES(MAX_BYTES));
	return file_replace(undo->path, text, strlen(text), 0600, err);
}

static int next_path(const char *dir, char **ret, struct error *err)
{
	CLEANUP(strv_done) struct strv names = {0};
	const int r = list_files(dir, &names, err);
	unsigned long last = 0;

	vec_foreach(name, &names)
		last = MAX(last, strtoul(*name + strlen("undo-"), NULL, 10));
	if (r == 0)
		*ret = xasprintf("%s/undo-%lu.json", dir, last + 1);
	return r;
}

int undo_start(const char *dir, const char *webui, const struct changes *changes,
	       const struct strv *claimed, struct undo *ret, struct error *err)
{
	CLEANUP(undo_done) struct undo undo = {0};
	int r = undo_load_latest(dir, webui, &undo, err);

	if (r == 0 && (!undo.path || undo.finished)) {
		undo_done(&undo);
		undo.webui = xstrdup(webui);
		r = next_path(dir, &undo.path, err);
	}
	if (r < 0)
		return r;
	strv_extend(&undo.claimed, claimed->items);
	vec_foreach(c, changes)
		if (c->action != ACTION_REFRESH)
			changes_add(&undo.changes, c->action, c->id,
				    cJSON_Duplicate(c->before, true),
				    cJSON_Duplicate(c->after, true), "%s", c->detail)
				->connection = xstrdup(c->connection);
	if ((r = save(&undo, err)) == 0)
		*ret = TAKE(undo);
	return r;
}

int undo_finish(struct undo *undo, struct error *err)
{
	undo->finished = true;
	return save(undo, err);
}

int undo_spend(struct undo *undo, const char *dir, struct error *err)
{
	AUTOFREE char *path = realpath(undo->path, NULL), *home = realpath(dir, NULL);
	AUTOFREE char *parent = path ? path_dir(path) : NULL;

	if (!path || !streq(parent, home) || !endswith(path, ".json"))
		return 0;

	AUTOFREE char *spent =
		xasprintf("%.*s.undone", (int)(strlen(path) - strlen(".json")), path);

	if (rename(path, spent) < 0)
		return error_errno(err, "cannot rename %s", path);
	str_set(&undo->path, TAKE(spent));
	return 0;
}
