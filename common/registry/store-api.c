/* The registry through Open WebUI's API, as an administrator. Each write stands on its own. */
#include <math.h>

#include "base/secret.h"
#include "net/url.h"
#include "registry/grants.h"
#include "registry/store.h"
#include "webui/api.h"

#define MODELS "/api/v1/models"

struct api_store {
	struct store store;
	struct webui_api api;
};

static int call(struct store *s, const char *method, const char *path, const cJSON *body,
		cJSON **ret, struct error *err)
{
	return webui_api_call(&((struct api_store *)s)->api, method, path, body, ret, err);
}

/* Leaves *ret NULL if this release lacks the path: it then serves its web page. */
static int get_if_known(struct store *s, const char *path, cJSON **ret, struct error *err)
{
	const int r = call(s, NULL, path, NULL, ret, err);

	return r == -ENOENT || r == -EBADMSG ? 0 : r;
}

static int read_settings(struct store *s, struct registry *reg, struct error *err)
{
	AUTOJSON cJSON *form = NULL;

	for (const struct setting_source *source = setting_sources; source->key; source++) {
		if (source == setting_sources || !streq(source->path, source[-1].path)) {
			cJSON_Delete(TAKE(form));

			const int r = get_if_known(s, source->path, &form, err);

			if (r < 0)
				return r;
			json_foreach(key, json_get(form, "OPENAI_API_KEYS"))
				secret_register(cJSON_GetStringValue(key));
		}

		const cJSON *value = json_get(form, source->member);

		if (value)
			json_add(reg->settings, source->key, cJSON_Duplicate(value, true));
	}
	return 0;
}

/* Returns 1 if the path gave a list of rows, and 0 if this release lacks it. */
static int read_row_list(struct store *s, const char *path, struct registry *reg, struct error *err)
{
	AUTOJSON cJSON *list = NULL;
	const int r = get_if_known(s, path, &list, err);

	if (r < 0 || !cJSON_IsArray(list))
		return r;
	while (list->child) {
		cJSON *row = cJSON_DetachItemViaPointer(list, list->child);

		cJSON_DeleteItemFromObjectCaseSensitive(row, "user");
		registry_add_row(reg, row);
	}
	return 1;
}

static int read_rows(struct store *s, struct registry *reg, struct error *err)
{
	int r = read_row_list(s, MODELS "/all", reg, err);

	reg->strict_ids = r > 0;
	if (r != 0)
		return r;
	/* Older releases list the rows without a base and the presets apart. */
	r = read_row_list(s, MODELS "/base", reg, err);
	if (r > 0)
		r = read_row_list(s, MODELS "/export", reg, err)
			    ?: read_row_list(s, MODELS "/", reg, err);
	if (r == 0)
		return error_set(err, -EBADMSG, "%s lists no models: is it Open WebUI?", s->name);
	return r;
}

static int read_groups_and_pipes(struct store *s, struct registry *reg, struct error *err)
{
	AUTOJSON cJSON *groups = NULL, *functions = NULL;
	const int r = get_if_known(s, "/api/v1/groups/", &groups, err)
			      ?: get_if_known(s, "/api/v1/functions/", &functions, err);

	json_foreach(group, groups)
		*vec_push(&reg->groups) = (struct group){xstrdup(json_string(group, "id") ?: ""),
							 xstrdup(json_string(group, "name") ?: "")};
	json_foreach(function, functions)
		if (streq(json_string(function, "type"), "pipe"))
			strv_push(&reg->pipes, json_string(function, "id") ?: "");
	return r;
}

/* Open WebUI asks every connection for this. If one is slow, we do as the database would. */
static void read_found(struct store *s, struct registry *reg)
{
	AUTOJSON cJSON *fresh = NULL, *cached = NULL;

	if (call(s, NULL, "/api/models/base", NULL, &fresh, NULL) < 0)
		return;
	/* Where the setting is not known, the two lists tell whether there is a cache. */
	if (json_bool(reg->settings, KEY_CACHE, true))
		call(s, NULL, "/api/models", NULL, &cached, NULL);
	reg->asked = cJSON_IsArray(json_get(fresh, "data"));
	json_foreach(model, json_get(fresh, "data")) {
		const bool other =
			streq(json_string(model, "owned_by"), "ollama") || json_get(model, "pipe");

		*vec_push(&reg->found) = (struct found){
			.id = xstrdup(json_string(model, "id") ?: ""),
			.source = other ? SOURCE_OTHER
					: (int)json_int(model, "urlIdx", SOURCE_UNTOLD),
			.cached = !cached,
		};
	}
	vec_sort(&reg->found, compare_by_id);
	json_foreach(model, json_get(cached, "data")) {
		struct found *found = registry_found(reg, json_string(model, "id") ?: "");

		if (found)
			found->cached = true;
	}
}

static int api_read(struct store *s, struct registry *reg, struct error *err)
{
	int r = read_rows(s, reg, err);

	if (r >= 0)
		r = read_settings(s, reg, err) ?: read_groups_and_pipes(s, reg, err);
	if (r == -EACCES)
		return error_wrap(err, r, "the token must be an admin's");
	if (r == 0)
		read_found(s, reg);
	return r;
}

static int api_begin(struct store *s, struct error *err)
{
	(void)s, (void)err;
	return 0;
}

/* cJSON keeps numbers as doubles, and prints fifteen digits of them. */
static bool has_long_number(const cJSON *value)
{
	json_foreach(item, value)
		if (has_long_number(item))
			return true;
	return cJSON_IsNumber(value) && fabs(value->valuedouble) >= 1e15;
}

static int api_preserve(struct store *s, cJSON *row, struct error *err)
{
	(void)s;
	if (has_long_number(json_get(row, "params")))
		return error_set(
			err, -ERANGE,
			"%s has a parameter of more than 15 digits, which a change through "
			"the API would round: shorten it, or use --db",
			json_string(row, "id"));
	return 0;
}

/* Each release takes the form of access that it knows and ignores the other. */
static cJSON *row_form(const cJSON *row)
{
	cJSON *form = must_exist(cJSON_CreateObject());

	json_add_string(form, "id", json_string(row, "id"));
	json_add_string(form, "name", json_string(row, "name"));
	json_add_string(form, "base_model_id", json_string(row, "base_model_id"));
	json_add_bool(form, "is_active", json_bool(row, "is_active", true));
	json_add(form, "params", row_field(row, "params") ?: cJSON_CreateObject());
	json_add(form, "meta", row_field(row, "meta") ?: cJSON_CreateObject());
	grants_extend(json_add_array(form, "access_grants"), json_get(row, "access_grants"));
	json_add(form, "access_control",
		 row_field(row, "access_control") ?: grants_control_of(row));
	return form;
}

/* Some releases answer a failed write with 200 and null, so the answer has to be the row. */
static int write_row(struct store *s, const char *path, const cJSON *row, struct error *err)
{
	AUTOJSON cJSON *form = row_form(row), *answer = NULL;
	const int r = call(s, NULL, path, form, &answer, err);

	if (r == 0 &&
	    !cJSON_Compare(json_get(answer, "is_active"), json_get(form, "is_active"), true))
		return error_set(err, -EREMOTEIO, "Open WebUI did not store it; see its log");
	return r;
}

static char *with_id(const char *path, const cJSON *row)
{
	AUTOFREE char *id = url_escape(json_string(row, "id"), "");

	return xasprintf("%s?id=%s", path, id);
}

static int api_create(struct store *s, const cJSON *row, struct error *err)
{
	return write_row(s, MODELS "/create", row, err);
}

static int api_update(struct store *s, const cJSON *row, const cJSON *fields, struct error *err)
{
	/* An update rewrites the whole row, and a toggle only the switch. */
	const bool toggle = !json_get(fields, "name") && !json_get(fields, "base_model_id") &&
			    !json_get(fields, "access_grants");
	AUTOFREE char *path =
		with_id(toggle ? MODELS "/model/toggle" : MODELS "/model/update", row);

	return write_row(s, path, row, err);
}

static int api_remove(struct store *s, const cJSON *row, struct error *err)
{
	AUTOFREE char *path = with_id(MODELS "/model/delete", row);
	AUTOJSON cJSON *form = must_exist(cJSON_CreateObject());

	json_add_string(form, "id", json_string(row, "id"));

	const int r = call(s, NULL, path, form, NULL, err);

	/* Before 0.6.37 the method was DELETE, and POST gets a 405. */
	return r == -EREMOTEIO && call(s, "DELETE", path, NULL, NULL, NULL) == 0 ? 0 : r;
}

/* A form is replaced as a whole, so the rest of it goes back as it is now. */
static int api_set(struct store *s, const char *key, const cJSON *value, struct error *err)
{
	for (const struct setting_source *source = setting_sources; source->key; source++) {
		if (!streq(source->key, key) || !source->update_path)
			continue;

		AUTOJSON cJSON *form = NULL;
		const int r = call(s, NULL, source->path, NULL, &form, err);

		if (r < 0)
			return r;
		if (!json_get(form, source->member))
			break;
		json_set(form, source->member, cJSON_Duplicate(value, true));
		return call(s, NULL, source->update_path, form, NULL, err);
	}
	return error_set(err, -EINVAL, "%s cannot be set through the API", key);
}

static int api_commit(struct store *s, const struct registry *reg, struct error *err)
{
	(void)reg, (void)err;
	if (call(s, NULL, "/api/models?refresh=true", NULL, NULL, NULL) < 0)
		s->restart = "it did not answer the call that refreshes its model list";
	return 0;
}

static void api_close(struct store *s)
{
	webui_api_done(&((struct api_store *)s)->api);
}

int store_open_api(const struct settings *settings, struct store **ret, struct error *err)
{
	static const struct store_ops ops = {
		.read = api_read,
		.begin = api_begin,
		.preserve = api_preserve,
		.create = api_create,
		.update = api_update,
		.remove = api_remove,
		.set = api_set,
		.commit = api_commit,
		.close = api_close,
	};
	struct webui_api api = {0};
	const int r = webui_api_open(settings, NULL, &api, err);

	if (r < 0)
		return r;

	struct api_store *s = xmalloc(sizeof(*s));

	*s = (struct api_store){{&ops, secret_mask(api.url)}, api};
	*ret = &s->store;
	return 0;
}
