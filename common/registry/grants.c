/* Access grants: converting, comparing and describing them. */
#include "registry/grants.h"

struct grant {
	const char *type;
	const char *principal;
	const char *permission;
};

static const struct grant everyone = {"user", "*", "read"};
static const char *const permissions[] = {"read", "write"};
static const struct {
	const char *type;
	const char *list; /* in access_control */
} principals[] = {{"group", "group_ids"}, {"user", "user_ids"}};

static struct grant grant_of(const cJSON *item)
{
	return (struct grant){json_string(item, "principal_type"),
			      json_string(item, "principal_id"), json_string(item, "permission")};
}

static bool has(const cJSON *grants, struct grant wanted)
{
	json_foreach(item, grants) {
		const struct grant g = grant_of(item);

		if (streq(g.type, wanted.type) && streq(g.principal, wanted.principal) &&
		    streq(g.permission, wanted.permission))
			return true;
	}
	return false;
}

static void add(cJSON *grants, struct grant g)
{
	if (has(grants, g) || !g.principal)
		return;

	cJSON *item = json_add_object(grants, NULL);

	json_add_string(item, "principal_type", g.type);
	json_add_string(item, "principal_id", g.principal);
	json_add_string(item, "permission", g.permission);
}

cJSON *grants_from_control(const cJSON *control)
{
	cJSON *grants = must_exist(cJSON_CreateArray());

	if (!control || cJSON_IsNull(control))
		add(grants, everyone);
	array_foreach(permission, permissions)
		array_foreach(p, principals)
			json_foreach(id, json_get(json_get(control, *permission), p->list))
				add(grants, (struct grant){p->type, id->valuestring, *permission});
	return grants;
}

static void list_principals(cJSON *lists, const cJSON *grants, const char *permission)
{
	array_foreach(p, principals) {
		cJSON *list = json_add_array(lists, p->list);

		json_foreach(item, grants) {
			const struct grant g = grant_of(item);

			if (streq(g.type, p->type) && streq(g.permission, permission))
				json_add_string(list, NULL, g.principal);
		}
	}
}

cJSON *grants_control_of(const cJSON *row)
{
	const cJSON *grants = json_get(row, "access_grants");
	const cJSON *stored = json_get(row, "access_control");

	if (stored)
		return must_exist(cJSON_Duplicate(stored, true));
	if (grants_are_public(grants))
		return must_exist(cJSON_CreateNull());

	cJSON *control = must_exist(cJSON_CreateObject());

	array_foreach(permission, permissions)
		list_principals(json_add_object(control, *permission), grants, *permission);
	return control;
}

void grants_extend(cJSON *grants, const cJSON *more)
{
	json_foreach(item, more)
		add(grants, grant_of(item));
}

static bool includes(const cJSON *a, const cJSON *b, const char *only_permission)
{
	json_foreach(item, b) {
		const struct grant g = grant_of(item);

		if ((!only_permission || streq(g.permission, only_permission)) && !has(a, g))
			return false;
	}
	return true;
}

bool grants_equal(const cJSON *a, const cJSON *b)
{
	return includes(a, b, NULL) && includes(b, a, NULL);
}

bool grants_are_public(const cJSON *grants)
{
	return has(grants, everyone);
}

bool grants_cover(const cJSON *wide, const cJSON *narrow)
{
	return grants_are_public(wide) || includes(wide, narrow, "read");
}

static int add_group(const struct registry *reg, const char *name, cJSON *grants, struct error *err)
{
	CLEANUP(strbuf_done) struct strbuf names = {0};
	const struct group *match = NULL;

	vec_foreach(group, &reg->groups) {
		strbuf_separate(&names, ", ");
		strbuf_puts(&names, group->name);
		if (!strcaseeq(group->name, name) && !streq(group->id, name))
			continue;
		if (match)
			return error_set(err, -ENOTUNIQ,
					 "--grant: several groups are called '%s'; use group:%s or "
					 "group:%s",
					 name, match->id, group->id);
		match = group;
	}
	if (!match)
		return error_set(err, -ENOENT, "--grant: Open WebUI has no group '%s' (it has %s)",
				 name, names.data ?: "none");
	add(grants, (struct grant){"group", match->id, "read"});
	return 0;
}

static int add_like(const struct registry *reg, const char *prefix, const char *id, cJSON *grants,
		    struct error *err)
{
	AUTOFREE char *prefixed = xasprintf("%s%s", prefix, id);
	const struct row *row = registry_row(reg, prefixed) ?: registry_row(reg, id);

	if (!row)
		return error_set(err, -ENOLINK, "--grant: '%s' has no row to copy the access of",
				 id);
	grants_extend(grants, row_grants(row));
	return 0;
}

int grants_parse(const struct registry *reg, const char *prefix, const char *who, cJSON **ret,
		 struct error *err)
{
	AUTOJSON cJSON *grants = must_exist(cJSON_CreateArray());
	CLEANUP(strv_done) struct strv words = {0};

	strv_split(&words, who ?: "", ",");
	vec_foreach(item, &words) {
		char *word = strip(*item);
		int r = 0;

		if (strcaseeq(word, "everyone"))
			add(grants, everyone);
		else if (strncasecmp(word, "group:", 6) == 0)
			r = add_group(reg, strip(word + 6), grants, err);
		else if (strncasecmp(word, "like:", 5) == 0)
			r = add_like(reg, prefix, strip(word + 5), grants, err);
		else if (!strcaseeq(word, "admins"))
			r = error_set(
				err, -EINVAL,
				"--grant: '%s' is not everyone, admins, group:NAME or like:MODEL",
				word);
		if (r < 0)
			return r;
	}
	*ret = TAKE(grants);
	return 0;
}

static const char *group_name(const struct registry *reg, const char *id)
{
	vec_foreach(group, &reg->groups)
		if (streq(group->id, id))
			return group->name;
	return id ?: "?";
}

char *grants_describe(const struct registry *reg, const cJSON *grants)
{
	struct strbuf b = {0};
	size_t users = 0;

	if (grants_are_public(grants))
		return xstrdup("everyone");
	json_foreach(item, grants) {
		const struct grant g = grant_of(item);

		if (!streq(g.permission, "read"))
			continue;
		if (streq(g.type, "group")) {
			strbuf_separate(&b, ", ");
			strbuf_printf(&b, "group %s", group_name(reg, g.principal));
		} else {
			users++;
		}
	}
	if (users) {
		strbuf_separate(&b, ", ");
		strbuf_printf(&b, "%zu user%s", users, plural(users));
	}
	return b.len ? strbuf_take(&b) : xstrdup("admins only");
}
