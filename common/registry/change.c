/* Making, comparing and writing changes. */
#include "registry/change.h"

#include "registry/grants.h"

const char *const action_names[ACTION_COUNT] = {
	[ACTION_ADD] = "add",	      [ACTION_RENAME] = "rename",   [ACTION_RESTORE] = "restore",
	[ACTION_SHARE] = "share",     [ACTION_REPOINT] = "repoint", [ACTION_SET] = "set",
	[ACTION_DISABLE] = "disable", [ACTION_RETIRE] = "retire",   [ACTION_DELETE] = "delete",
	[ACTION_REFRESH] = "refresh",
};

struct change *changes_add(struct changes *changes, enum action action, const char *id,
			   cJSON *before, cJSON *after, const char *format, ...)
{
	struct change *c = vec_push(changes);
	va_list ap;

	va_start(ap, format);
	*c = (struct change){action, xstrdup(id), NULL, before, after, xvasprintf(format, ap)};
	va_end(ap);
	return c;
}

static void copy_member(cJSON *to, const cJSON *from, const char *name)
{
	if (json_get(from, name))
		json_add(to, name, cJSON_Duplicate(json_get(from, name), true));
}

void changes_add_field(struct changes *changes, enum action action, const struct row *row,
		       const char *field, cJSON *value, const char *format, ...)
{
	cJSON *before = must_exist(cJSON_CreateObject()), *after = must_exist(cJSON_CreateObject());
	va_list ap;

	copy_member(before, row->json, field);
	copy_member(before, row->json, "updated_at");
	if (streq(field, "access_grants"))
		copy_member(before, row->json, "access_control");
	json_add(after, field, value);

	va_start(ap, format);
	AUTOFREE char *detail = xvasprintf(format, ap);
	va_end(ap);
	changes_add(changes, action, row->id, before, after, "%s", detail);
}

void changes_done(struct changes *changes)
{
	vec_foreach(c, changes) {
		free(c->id);
		free(c->connection);
		free(c->detail);
		cJSON_Delete(c->before);
		cJSON_Delete(c->after);
	}
	vec_done(changes);
}

static bool same_value(const cJSON *a, const cJSON *b)
{
	if (!a || !b)
		return cJSON_IsNull(a ?: b) || a == b;
	return cJSON_Compare(a, b, true);
}

/* Open WebUI fills a new row's meta with nulls and a default picture. */
static bool members_within(const cJSON *a, const cJSON *b)
{
	json_foreach(item, cJSON_IsObject(a) ? a : NULL)
		if (!streq(item->valuestring, "/static/favicon.png") &&
		    !same_value(item, json_get(b, item->string)))
			return false;
	return true;
}

static bool same_field(const cJSON *a, const cJSON *b, const char *name)
{
	if (streq(name, "access_grants"))
		return grants_equal(json_get(a, name), json_get(b, name));
	if (!streq(name, "params") && !streq(name, "meta"))
		return same_value(json_get(a, name), json_get(b, name));

	AUTOJSON cJSON *x = row_field(a, name), *y = row_field(b, name);

	return members_within(x, y) && members_within(y, x);
}

static const cJSON *setting_value(const struct change *c, const struct registry *reg)
{
	const cJSON *value = json_get(reg->settings, c->id);

	return c->connection ? json_get(json_get(value, c->connection), "model_ids") : value;
}

bool change_holds(const struct change *c, const cJSON *state, const struct registry *reg)
{
	static const char *const compared[] = {"name",		"base_model_id", "is_active",
					       "access_grants", "params",	 "meta"};

	if (c->action == ACTION_SET)
		return same_value(setting_value(c, reg), state);

	const struct row *row = registry_row(reg, c->id);

	if (!row || !state)
		return !row && !state;
	array_foreach(name, compared)
		if (json_get(state, *name) && !same_field(row->json, state, *name))
			return false;
	return true;
}

int change_prepare(struct change *c, struct store *store, const struct registry *reg,
		   struct error *err)
{
	if (c->action == ACTION_SET || c->action == ACTION_REFRESH ||
	    (c->before && c->after && json_get(c->after, "is_active")))
		return 0;
	if (!c->before || !c->after)
		return store->ops->preserve(store, c->before ?: c->after, err);
	return store->ops->preserve(store, registry_row(reg, c->id)->json, err);
}

static int write_setting(const struct change *c, const cJSON *state, struct store *store,
			 struct registry *reg, struct error *err)
{
	cJSON *copy = cJSON_Duplicate(state, true);

	if (c->connection)
		json_set(json_get(json_get(reg->settings, c->id), c->connection), "model_ids",
			 copy);
	else
		json_set(reg->settings, c->id, copy);
	return store->ops->set(store, c->id, json_get(reg->settings, c->id), err);
}

static int write_row(const struct change *c, const cJSON *state, struct store *store,
		     struct registry *reg, struct error *err)
{
	struct row *row = registry_row(reg, c->id);

	if (!row) {
		registry_insert_row(reg, must_exist(cJSON_Duplicate(state, true)));
		return store->ops->create(store, state, err);
	}
	if (state) {
		row_update(row->json, state);
		return store->ops->update(store, row->json, state, err);
	}

	const int r = store->ops->remove(store, row->json, err);

	registry_remove_row(reg, row);
	return r;
}

int change_write(const struct change *c, const cJSON *state, struct store *store,
		 struct registry *reg, struct error *err)
{
	int r = 0;

	if (c->action == ACTION_SET)
		r = write_setting(c, state, store, reg, err);
	else if (c->action != ACTION_REFRESH) /* every commit refreshes */
		r = write_row(c, state, store, reg, err);
	return r < 0 ? error_wrap(err, r, "%s %s", action_names[c->action], c->id) : 0;
}
