/* How llama-swap joins the files of -config-dir: maps merge, lists add up, conflicts are fatal. */
#include "swap/private.h"

/* Maps of named things, which two files may add to but not share. */
static const char *const named[] = {
	".models",
	".groups",
	".profiles",
	".selectors",
	".peers",
	".matrix",
	".routing.router.settings.groups",
	".routing.router.settings.matrix",
};

static bool holds_named(const char *path)
{
	array_foreach(name, named)
		if (streq(path, *name))
			return true;
	return false;
}

static int merge_at(const char *path, struct yaml *into, const struct yaml *from, struct error *err)
{
	if (from->kind == YAML_NULL)
		return 0;
	if (into->kind == YAML_NULL) {
		into->kind = from->kind;
		into->place = from->place;
		str_set(&into->text, xstrdup(from->text));
	}
	if (into->kind != from->kind || !streq(into->text, from->text))
		return yaml_reject(err, from, "%s has another value in %s", from->key,
				   into->place.file);
	yaml_foreach(child, from) {
		struct yaml *twin = child->key ? yaml_member(into, child->key) : NULL;

		if (!twin) {
			yaml_add(into, yaml_copy(child));
			continue;
		}
		if (holds_named(path))
			return yaml_reject(err, child, "%s is already defined in %s", child->key,
					   twin->place.file);

		AUTOFREE char *below = xasprintf("%s.%s", path, child->key);

		if (merge_at(below, twin, child, err) < 0)
			return -EINVAL;
	}
	return 0;
}

int swap_merge(struct yaml *into, const struct yaml *from, struct error *err)
{
	if (from->kind != YAML_NULL && from->kind != YAML_MAP)
		return yaml_reject(err, from, "the top level must be a map, with a key models");
	return merge_at("", into, from, err);
}
