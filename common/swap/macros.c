/*
 * ${env.NAME}, macros and ${PORT}. The environment is put into a file's text before it is parsed.
 * Macros are then replaced in the values, each once and from the last to the first, so that one
 * can use only those before it and a loop leaves a name behind.
 */
#include <ctype.h>

#include "base/number.h"
#include "base/proc.h"
#include "base/secret.h"
#include "swap/private.h"
#include "swap/words.h"

#define VARIABLE_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define MACRO_CHARS VARIABLE_CHARS "-"
#define MAX_NAME 63
#define MAX_MACROS 1000 /* in one `macros` */
#define MAX_GROWTH (16 * MIB)
#define MAX_SCANNED (256 * MIB)
#define DEFAULT_START_PORT 5800

struct expansion {
	VEC(const struct yaml *) macros; /* each one's key is its name */
	int64_t grown;
	int64_t scanned;
	struct error *err;
};

static void expansion_done(struct expansion *x)
{
	vec_done(&x->macros);
}

static const char *next_opening(const char *p)
{
	while (*p && (p[0] != '$' || p[1] != '{'))
		p++;
	return *p ? p : NULL;
}

char *swap_next_macro(const char **s, const char *prefix)
{
	for (const char *p = *s; (p = next_opening(p)); p++) {
		const char *name = startswith(p + 2, prefix);
		const size_t len = name ? strspn(name, *prefix ? VARIABLE_CHARS : MACRO_CHARS) : 0;

		if (len && name[len] == '}' && !(*prefix && isdigit((unsigned char)*name))) {
			*s = name + len + 1;
			return xstrndup(name, len);
		}
	}
	return NULL;
}

/* Replaces each ${name} in *text. */
static int replace(struct expansion *x, char **text, const char *name, const char *value)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};
	const char *copied = *text;

	x->scanned += (int64_t)strlen(*text) + 16;
	for (const char *p = *text; x->scanned <= MAX_SCANNED && (p = next_opening(p)); p++) {
		const char *after = startswith(startswith(p + 2, name), "}");

		x->scanned += 16;
		if (!after)
			continue;
		x->grown += (int64_t)strlen(value);
		if (x->grown > MAX_GROWTH)
			break;
		strbuf_add(&b, copied, (size_t)(p - copied));
		strbuf_puts(&b, value);
		copied = after;
	}
	if (x->grown > MAX_GROWTH || x->scanned > MAX_SCANNED)
		return error_set(x->err, -E2BIG, "at ${%s}, macros exceed the limit of %s %s", name,
				 FMT_BYTES(x->grown > MAX_GROWTH ? MAX_GROWTH : MAX_SCANNED),
				 x->grown > MAX_GROWTH ? "added" : "searched");
	if (copied != *text) {
		strbuf_puts(&b, copied);
		str_set(text, strbuf_take(&b));
	}
	return 0;
}

/* A value under a name such as api_key or HF_TOKEN is a secret wherever it ends up. */
static void register_if_secret(const char *name, const char *value)
{
	AUTOFREE char *pair = xasprintf("_%s=%s", name, value);

	for (char *p = pair; *p != '='; p++)
		*p = (char)(*p == '-' ? '_' : toupper((unsigned char)*p));
	secret_register_words((char *[]){pair, NULL});
}

static void collect_text(const struct yaml *node, struct strbuf *b)
{
	if (node)
		strbuf_printf(b, "%s\n%s\n", node->key ?: "", node->text);
	yaml_foreach(child, node)
		collect_text(child, b);
}

/* Whether a command line may depend on the variable. */
static bool commands_use(const struct yaml *root, const char *name)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};
	AUTOFREE char *use = xasprintf("${env.%s}", name);

	collect_text(yaml_get(root, "macros"), &text);
	yaml_foreach(entry, yaml_get(root, "models")) {
		collect_text(yaml_get(entry, "macros"), &text);
		collect_text(yaml_get(entry, "cmd"), &text);
	}
	return strstr(strbuf_str(&text), use);
}

/*
 * llama-swap refuses an unset variable. But where our environment only stands in for its own, one
 * that no command needs, such as a peer's key, is noted and the rest is still resolved.
 */
static int miss_variable(struct swap_config *config, const struct swap_file *file, const char *name,
			 struct error *err)
{
	if (config->context.env_hidden)
		return 0;
	if (config->context.env.n || commands_use(file->root, name))
		return error_set(err, -EINVAL, "the environment variable %s is not set%s", name,
				 config->context.env.n
					 ? ""
					 : " here; llama-swap's own environment is unknown");
	if (!strv_contains(&config->unset, name))
		strv_push(&config->unset, name);
	return 0;
}

static int put_variable(struct expansion *x, const char *name, const char *value, char **text)
{
	AUTOFREE char *macro = xasprintf("env.%s", name);
	CLEANUP(strbuf_done) struct strbuf escaped = {0};

	if (!value) {
		strbuf_printf(&escaped, "$%s", name);
		return replace(x, text, macro, escaped.data);
	}
	if (strpbrk(value, "\r\n"))
		return error_set(x->err, -EINVAL, "the environment variable %s has a line break",
				 name);
	for (const char *p = value; *p; p++)
		strbuf_printf(&escaped, "%s%c", strchr("\\\"", *p) ? "\\" : "", *p);
	register_if_secret(name, value);
	return replace(x, text, macro, strbuf_str(&escaped));
}

int swap_file_parse(struct swap_config *config, struct swap_file *file, struct error *err)
{
	int r = yaml_parse(file->path, file->text, &file->root, err);

	if (r == -E2BIG || !strstr(file->text, "${env."))
		return r;

	/* Variables in YAML comments are exempt, unless the text is YAML only once they are in. */
	CLEANUP(strbuf_done) struct strbuf used = {0};
	CLEANUP(strv_done) struct strv done = {0};
	AUTOFREE char *text = xstrdup(file->text);
	struct expansion x = {.err = err};

	collect_text(file->root, &used);
	for (const char *p = used.data ?: file->text;;) {
		AUTOFREE char *name = swap_next_macro(&p, "env.");

		if (!name)
			break;
		if (strv_contains(&done, name))
			continue;
		strv_push(&done, name);

		const char *value = env_get(swap_context_env(&config->context), name);

		if ((!value && (r = miss_variable(config, file, name, err)) < 0) ||
		    (r = put_variable(&x, name, value, &text)) < 0)
			return error_wrap(err, r, "%s", file->path);
	}
	yaml_node_free(TAKE(file->root));
	return yaml_parse(file->path, text, &file->root, err);
}

static bool mentions(const char *text, const char *name)
{
	AUTOFREE char *use = xasprintf("${%s}", name);

	return strstr(text, use);
}

static int check_macro(const struct yaml *macro, struct error *err)
{
	const char *name = macro->key;

	if (macro->inherited)
		return yaml_reject(err, macro, "macros cannot be merged in with <<");
	if (!*name || name[strspn(name, MACRO_CHARS)] || strlen(name) > MAX_NAME)
		return yaml_reject(err, macro,
				   "the macro name '%s' must be 1 to %d letters, digits, - or _",
				   name, MAX_NAME);
	if (macro->kind == YAML_NULL || macro->kind >= YAML_LIST)
		return yaml_reject(err, macro, "the macro %s must be a text, a number or a boolean",
				   name);
	if (mentions(macro->text, name))
		return yaml_reject(err, macro, "the macro %s uses itself", name);
	if (streq(name, "PID") || streq(name, "PORT") || streq(name, "MODEL_ID"))
		return yaml_reject(err, macro, "the macro name %s is reserved", name);
	register_if_secret(name, macro->text);
	return 0;
}

/* Adds the macros that `owner` declares. One with a known name takes that one's place. */
static int declare(struct expansion *x, const struct yaml *owner)
{
	const struct yaml *macros = yaml_get(owner, "macros");
	const size_t outer = x->macros.n;

	if (macros && macros->kind != YAML_MAP)
		return yaml_reject(x->err, macros, "macros must be a map");
	if (yaml_size(macros) > MAX_MACROS)
		return error_set(x->err, -E2BIG, "%s: more than the limit of %s macros",
				 macros->place.file, FMT_INT(MAX_MACROS));
	yaml_foreach(macro, macros) {
		size_t i = 0;

		if (check_macro(macro, x->err) < 0)
			return -EINVAL;
		while (i < outer && !streq(x->macros.items[i]->key, macro->key))
			i++;
		*(i < outer ? &x->macros.items[i] : vec_push(&x->macros)) = macro;
	}
	return 0;
}

/* A value that is nothing but a macro takes the macro's kind too. */
static int expand_text(struct expansion *x, char **text, enum yaml_kind *kind)
{
	for (size_t i = x->macros.n; i-- > 0 && strstr(*text, "${");) {
		const struct yaml *macro = x->macros.items[i];

		if (kind && streq(startswith(startswith(*text, "${"), macro->key), "}"))
			*kind = macro->kind;
		if (replace(x, text, macro->key, macro->text) < 0)
			return -E2BIG;
	}
	return 0;
}

static int expand_value(struct expansion *x, struct yaml *node)
{
	int r = expand_text(x, &node->text, &node->kind);

	yaml_foreach(child, node)
		r = r < 0 ? r : expand_value(x, child);
	return r < 0 && !node->children.n ? error_wrap(x->err, r, "%s", node->place.file) : r;
}

/* Expands every member but the declarations, and the one kind of key that takes macros. */
static int expand_members(struct expansion *x, struct yaml *map, const char *except)
{
	int r = 0;

	yaml_foreach(member, map)
		if (r == 0 && !streq(member->key, "macros") && !streq(member->key, except))
			r = expand_value(x, member);
	yaml_foreach(params, yaml_path(map, "filters.setParamsByID"))
		if (r == 0 && params->key)
			r = expand_text(x, &params->key, NULL);
	return r;
}

/* Fails on the first macro that is left in a text. */
static int check_text(const struct expansion *x, const struct yaml *node, const char *text,
		      const char *allowed)
{
	for (;;) {
		AUTOFREE char *name = swap_next_macro(&text, "");

		if (!name)
			return 0;
		if (streq(name, allowed))
			continue;
		vec_foreach(macro, &x->macros)
			if (streq((*macro)->key, name))
				return yaml_reject(x->err, node,
						   "${%s} is used by a macro defined before it; "
						   "macros can use only earlier ones, and no loops",
						   name);
		if (streq(name, "PORT"))
			return yaml_reject(x->err, node, "${PORT} is used here, but not in cmd");
		return yaml_reject(x->err, node, "unknown macro ${%s}", name);
	}
}

static int check_value(const struct expansion *x, const struct yaml *node, const char *allowed)
{
	int r = check_text(x, node, node->text, allowed);

	yaml_foreach(child, node) {
		if (r == 0 && streq(node->key, "setParamsByID") && child->key)
			r = check_text(x, child, child->key, NULL);
		r = r < 0 ? r : check_value(x, child, allowed);
	}
	return r;
}

/* Comments go first, so that a macro in one cannot bring in a second line that would count. */
static void prepare_model(struct yaml *entry)
{
	yaml_foreach(member, entry)
		if (streq(member->key, "cmd") || streq(member->key, "cmdStop"))
			str_set(&member->text, swap_strip_comments(member->text));
}

static int assign_port(struct expansion *x, struct yaml *entry, int port)
{
	char name[] = "PORT";
	AUTOFREE char *number = xasprintf("%d", port);
	const struct yaml macro = {.kind = YAML_INT, .key = name, .text = number};
	CLEANUP(expansion_done) struct expansion only = {.err = x->err};

	*vec_push(&only.macros) = &macro;
	return expand_members(&only, entry, NULL);
}

static int expand_model(struct expansion *x, const struct yaml *root, struct swap_model *model,
			int *next_port)
{
	struct yaml *entry = model->node;
	char name[] = "MODEL_ID";
	const struct yaml id = {.kind = YAML_STRING, .key = name, .text = entry->key};
	int r;

	x->macros.n = 0;
	*vec_push(&x->macros) = &id;
	yaml_foreach(macro, yaml_get(root, "macros"))
		*vec_push(&x->macros) = macro;
	prepare_model(entry);
	if ((r = declare(x, entry)) < 0 || (r = expand_members(x, entry, NULL)) < 0)
		return r;
	if (mentions(yaml_text(entry, "cmd", ""), "PORT")) {
		model->port = (*next_port)++;
		r = assign_port(x, entry, model->port);
	}
	yaml_foreach(member, entry)
		if (r == 0 && !streq(member->key, "macros"))
			r = check_value(x, member, streq(member->key, "cmdStop") ? "PID" : NULL);
	if (r == 0 && entry->kind == YAML_MAP && !model->port && !yaml_get(entry, "proxy"))
		return yaml_reject(x->err, entry, "%s needs ${PORT} in its cmd, or a proxy",
				   entry->key);
	return r;
}

static int compare_models(const void *a, const void *b)
{
	return strcmp(((const struct swap_model *)a)->id, ((const struct swap_model *)b)->id);
}

/* Go then sees a map of another type than it expects, and goes on as if it were empty. */
static void drop_models(struct swap_config *config, struct yaml *models, const struct yaml *culprit)
{
	*vec_push(&config->ignored) = (struct swap_ignored){
		.key = xstrdup("every model"),
		.hint = xasprintf("the id %s needs quotes", culprit->key),
		.file = culprit->place.file,
		.line = culprit->place.line,
		.grave = true,
	};
	yaml_foreach(entry, models)
		yaml_node_free(entry);
	vec_done(&models->children);
}

static int list_models(struct swap_config *config, struct error *err)
{
	struct yaml *models = yaml_get(config->root, "models");

	if (!models)
		return 0;
	if (models->kind != YAML_MAP)
		return yaml_reject(err, models, "models must be a map of ids to entries");
	yaml_foreach(entry, models)
		if (entry->typed_key) {
			drop_models(config, models, entry);
			break;
		}
	yaml_foreach(entry, models)
		*vec_push(&config->models) = (struct swap_model){.id = entry->key, .node = entry};
	vec_sort(&config->models, compare_models);
	return 0;
}

int swap_expand(struct swap_config *config, struct error *err)
{
	CLEANUP(expansion_done) struct expansion x = {.err = err};
	struct yaml *root = config->root;
	int r;

	if ((r = declare(&x, root)) < 0 || (r = expand_members(&x, root, "models")) < 0 ||
	    (r = list_models(config, err)) < 0)
		return r;
	yaml_foreach(member, root)
		if (swap_is_top_level_key(member->key) && !streq(member->key, "macros") &&
		    !streq(member->key, "models") && check_value(&x, member, NULL) < 0)
			return -EINVAL;

	int port = MIN(yaml_int(root, "startPort", DEFAULT_START_PORT), UINT16_MAX);

	vec_foreach(model, &config->models)
		r = r < 0 ? r : expand_model(&x, root, model, &port);
	return r;
}
