/* Sets one key of the config. */
#include "swap/draft.h"
#include "swap/edit.h"
#include "swap/private.h"

/* Replaces the value of a key that has a line of its own, and keeps a comment after it. */
static void replace_value(struct draft *draft, const struct yaml *member, const char *value)
{
	char **line = draft_line(draft, member->place.line);
	const char *key = line ? strstr(*line, member->key) : NULL;
	const char *colon = key ? strchr(key, ':') : NULL;

	if (!colon)
		return;

	const bool here = member->place.last_line == member->place.line;
	const char *rest =
		*line + strlen(*line) - (here ? MIN(member->place.tail, strlen(colon)) : 0);

	str_set(line, xasprintf("%.*s: %s%s", (int)(colon - *line), *line, value,
				rest + strspn(rest, "\"'")));
}

/* Adds a line before the first key that is written in the map itself, or else before "<<". */
static void insert_key(struct draft *draft, const struct yaml *map, const char *key,
		       const char *value, const char *separator)
{
	int number = map->place.line + 1;

	for (size_t i = yaml_size(map); i-- > 0;)
		if (!map->children.items[i]->inherited)
			number = map->children.items[i]->place.line;

	char **line = draft_line(draft, number);

	if (line)
		str_set(line, xasprintf("%.*s%s: %s%s\n%s", (int)strspn(*line, " "), *line, key,
					value, separator, *line));
}

static bool has_value(const struct draft *draft, const struct swap_model *model, const char *key,
		      const char *value)
{
	CLEANUP(swap_config_freep) struct swap_config *after = draft_resolve(draft);
	const struct swap_model *same = after && model ? swap_model_by_id(after, model->id) : NULL;

	if (!after || (model && !same))
		return false;
	return streq(yaml_text(model ? same->node : after->root, key, NULL), value);
}

char *swap_diff_key(const struct swap_config *config, const struct swap_model *model,
		    const char *key, const char *value)
{
	const struct yaml *map = model ? model->node : config->root;
	const struct yaml *member = yaml_member(map, key);
	const bool own = member && !member->inherited;

	if (member && streq(member->text, value))
		return NULL;
	if (!model && !own)
		map = config->files.items[0].root;
	/* A config written as JSON needs a comma after a new key. */
	for (int json = 0; json <= 1; json++) {
		CLEANUP(draft_done) struct draft draft;

		draft_open(config, (own ? member : map)->place.file, &draft);
		if (own)
			replace_value(&draft, member, value);
		else
			insert_key(&draft, map, key, value, json ? "," : "");
		if (has_value(&draft, model, key, value))
			return draft_diff(&draft, model ? model->id : NULL);
	}
	return NULL;
}
