/* The keys that llama-swap knows and what each may hold. It ignores any other key in silence. */
#include <ctype.h>

#include "base/clock.h"
#include "swap/private.h"

#define MAX_IGNORED 100
#define MIN_SAMPLING (5 * SEC)

enum shape {
	TEXT,
	INTEGER,
	COUNT,	  /* an integer from 0 */
	POSITIVE, /* an integer from 1 */
	TTL,	  /* an integer from -1 */
	BOOLEAN,
	INTERVAL,
	URL,
	FREE_MAP,
	RECORD, /* a map with the keys in `fields` */
};

enum form {
	SINGLE,
	LIST_OF,
	MAP_OF, /* under names of the user's choice */
};

struct field {
	const char *name;
	enum shape shape;
	enum form form;
	const struct field *fields;
	const char *choices; /* the texts allowed, separated by ", " */
	const char *futile;  /* why the key has no effect although it is known */
	bool may_be_empty;   /* instead of a choice */
};

#define FIELDS(...) ((const struct field[]){__VA_ARGS__, {0}})

static const struct field timeouts[] = {
	{"connect", INTEGER},
	{"keepalive", INTEGER},
	{"responseHeader", INTEGER},
	{"tlsHandshake", INTEGER},
	{"expectContinue", INTEGER},
	{"idleConn", INTEGER},
	{0},
};

static const struct field filters[] = {
	{"stripParams", TEXT},
	{"strip_params", TEXT},
	{"setParams", FREE_MAP},
	{"setParamsByID", FREE_MAP, MAP_OF},
	{0},
};

static const struct field capabilities[] = {
	{"in", TEXT, LIST_OF, .choices = "text, audio, image"},
	{"out", TEXT, LIST_OF, .choices = "text, audio, image"},
	{"tools", BOOLEAN},
	{"reranker", BOOLEAN},
	{"context", COUNT},
	{0},
};

static const struct field model[] = {
	{"cmd", TEXT},
	{"cmdStop", TEXT},
	{"proxy", URL},
	{"aliases", TEXT, LIST_OF},
	{"env", TEXT, LIST_OF},
	{"checkEndpoint", TEXT},
	{"ttl", TTL},
	{"unloadTimeout", COUNT},
	{"unlisted", BOOLEAN},
	{"useModelName", TEXT},
	{"name", TEXT},
	{"description", TEXT},
	{"concurrencyLimit", INTEGER},
	{"filters", RECORD, SINGLE, filters},
	{"macros", FREE_MAP},
	{"metadata", FREE_MAP},
	{"sendLoadingState", BOOLEAN},
	{"timeouts", RECORD, SINGLE, timeouts},
	{"compat", RECORD, SINGLE, FIELDS({"ignoreWebsockets", BOOLEAN})},
	{"capabilities", RECORD, SINGLE, capabilities},
	{"healthCheckTimeout", INTEGER, .futile = "it counts only at the top level"},
	{0},
};

static const struct field group[] = {
	{"swap", BOOLEAN},
	{"exclusive", BOOLEAN},
	{"persistent", BOOLEAN},
	{"members", TEXT, LIST_OF},
	{0},
};

static const struct field matrix[] = {
	{"vars", TEXT, MAP_OF},
	{"evict_costs", INTEGER, MAP_OF},
	{"sets", TEXT, MAP_OF},
	{0},
};

static const struct field scheduler[] = {
	{"use", TEXT, .choices = "fifo", .may_be_empty = true},
	{"settings", RECORD, SINGLE,
	 FIELDS({"fifo", RECORD, SINGLE, FIELDS({"priority", INTEGER, MAP_OF})})},
	{0},
};

static const struct field router[] = {
	{"use", TEXT, .choices = "group, matrix", .may_be_empty = true},
	{"settings", RECORD, SINGLE,
	 FIELDS({"groups", RECORD, MAP_OF, group}, {"matrix", RECORD, SINGLE, matrix})},
	{0},
};

static const struct field peer[] = {
	{"proxy", URL},
	{"apiKey", TEXT},
	{"models", TEXT, LIST_OF},
	{"filters", RECORD, SINGLE, filters},
	{"timeouts", RECORD, SINGLE, timeouts},
	{0},
};

static const struct field selector[] = {
	{"strategy", TEXT, .choices = "warm, pin, spillover"},
	{"targets", TEXT, LIST_OF},
	{"settings", RECORD, SINGLE, FIELDS({"spillover", INTEGER})},
	{"name", TEXT},
	{"description", TEXT},
	{"unlisted", BOOLEAN},
	{"metadata", FREE_MAP},
	{0},
};

static const struct field top_level[] = {
	{"healthCheckTimeout", INTEGER},
	{"logRequests", BOOLEAN, .futile = "requests are logged whatever it says"},
	{"logLevel", TEXT},
	{"logTimeFormat", TEXT},
	{"logToStdout", TEXT, .choices = "proxy, upstream, both, none"},
	{"metricsMaxInMemory", INTEGER},
	{"captureBuffer", INTEGER},
	{"store", RECORD, SINGLE, FIELDS({"path", TEXT})},
	{"ui", RECORD, SINGLE,
	 FIELDS({"activity", RECORD, SINGLE, FIELDS({"session_id", TEXT, LIST_OF})})},
	{"performance", RECORD, SINGLE, FIELDS({"disabled", BOOLEAN}, {"every", INTERVAL})},
	{"globalTTL", COUNT},
	{"unloadTimeout", COUNT},
	{"models", RECORD, MAP_OF, model},
	{"profiles", RECORD, MAP_OF, FIELDS({"description", TEXT}, {"pins", TEXT, MAP_OF})},
	{"selectors", RECORD, MAP_OF, selector},
	{"routing", RECORD, SINGLE,
	 FIELDS({"scheduler", RECORD, SINGLE, scheduler}, {"router", RECORD, SINGLE, router})},
	{"groups", RECORD, MAP_OF, group},
	{"matrix", RECORD, SINGLE, matrix},
	{"macros", FREE_MAP},
	{"startPort", POSITIVE},
	{"hooks", RECORD, SINGLE,
	 FIELDS({"on_startup", RECORD, SINGLE, FIELDS({"preload", TEXT, LIST_OF})})},
	{"sendLoadingState", BOOLEAN},
	{"includeAliasesInList", BOOLEAN},
	{"apiKeys", TEXT, LIST_OF},
	{"peers", RECORD, MAP_OF, peer},
	{"upstream", RECORD, SINGLE, FIELDS({"ignorePaths", TEXT, LIST_OF})},
	{0},
};

/* Where the walk is. */
struct position {
	struct swap_config *config;
	const char *path; /* "models.coder.ttl" */
	const char *model;
	struct error *err;
};

static const struct field *find_field(const struct field *fields, const char *key)
{
	while (fields->name && !streq(fields->name, key))
		fields++;
	return fields->name ? fields : NULL;
}

bool swap_is_top_level_key(const char *key)
{
	return find_field(top_level, key);
}

/* Whether two keys differ in no more than case, '_' and '-', and `slips` other letters. */
static bool resembles(const char *a, const char *b, int slips)
{
	for (;; a++, b++) {
		a += strspn(a, "_-");
		b += strspn(b, "_-");
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			break;
	}
	if (!*a && !*b)
		return true;
	return slips &&
	       ((*a && resembles(a + 1, b, slips - 1)) || (*b && resembles(a, b + 1, slips - 1)) ||
		(*a && *b && resembles(a + 1, b + 1, slips - 1)));
}

static char *suggest(const struct field *fields, const struct yaml *member)
{
	const char *key = member->key;

	for (const struct field *field = fields; field->name; field++)
		if (resembles(key, field->name, strlen(key) > 4 ? 2 : 0))
			return xasprintf("did you mean %s?", field->name);
	if (fields == top_level && yaml_get(member, "cmd"))
		return xstrdup("indent it under models");
	if (fields == top_level && find_field(model, key))
		return xstrdup(streq(key, "ttl") ? "did you mean globalTTL?"
						 : "it belongs in a model");
	if (fields == model && yaml_get(member, "cmd"))
		return xstrdup("it is indented too far to be a model");
	if (fields == model && find_field(top_level, key))
		return xstrdup("it belongs at the top level");
	return NULL;
}

static void note_ignored(const struct position *at, const struct yaml *member, char *hint)
{
	bool known = at->config->ignored.n >= MAX_IGNORED;

	/* An anchor brings the same line to many models. */
	vec_foreach(ignored, &at->config->ignored)
		known |= ignored->file == member->place.file &&
			 ignored->line == member->place.line && endswith(ignored->key, member->key);
	if (known) {
		free(hint);
		return;
	}
	*vec_push(&at->config->ignored) = (struct swap_ignored){
		.key = xstrdup(at->path),
		.hint = hint,
		.model = at->model,
		.file = member->place.file,
		.line = member->place.line,
	};
}

static bool is_choice(const char *text, const char *choices)
{
	CLEANUP(strv_done) struct strv list = {0};

	strv_split(&list, choices, ", ");
	return strv_contains(&list, text);
}

/* Go's URL parser is lenient, but not about a port, nor about an address without a scheme. */
static bool is_url(const char *text)
{
	const char *slashes = strstr(text, "://");

	if (!slashes)
		return isalpha((unsigned char)*text) || !strchr(text, ':');

	AUTOFREE char *authority = xstrndup(slashes + 3, strcspn(slashes + 3, "/?#"));
	const char *host = strrchr(authority, '@') ?: authority;
	const char *port = strrchr(strrchr(host, ']') ?: host, ':');

	return !strchr(host, ' ') && (!port || !port[1 + strspn(port + 1, "0123456789")]);
}

/* What a value should have been; NULL if it is right. */
static const char *misfit(const struct field *field, const struct yaml *node)
{
	const bool number = node->kind == YAML_INT || node->kind == YAML_FLOAT;
	const double value = number ? strtod(node->text, NULL) : 0;
	usec_t interval;

	switch (field->shape) {
	case TEXT:
		return node->kind < YAML_LIST ? NULL : "a text";
	case URL:
		return node->kind < YAML_LIST && is_url(node->text)
			       ? NULL
			       : "a URL such as http://127.0.0.1:${PORT}";
	case INTEGER:
		return number ? NULL : "a number without quotes or unit";
	case COUNT:
		return number && value > -1 ? NULL : "a number from 0, without quotes or unit";
	case POSITIVE:
		return number && value >= 1 ? NULL : "a number from 1, without quotes or unit";
	case TTL:
		return number && value > -2 ? NULL : "a number of seconds, without quotes or unit";
	case BOOLEAN:
		return yaml_truth(node) >= 0 ? NULL : "true or false";
	case INTERVAL:
		return !number && parse_duration(node->text, &interval) == 0 &&
				       (!interval || interval >= MIN_SAMPLING)
			       ? NULL
			       : "a duration of 5s or more";
	default:
		return node->kind == YAML_MAP ? NULL : "a map";
	}
}

static int check_record(const struct position *at, const struct field *fields,
			const struct yaml *map);

static int check_single(const struct position *at, const struct field *field,
			const struct yaml *node)
{
	if (node->kind == YAML_NULL)
		return 0;

	const char *wanted = misfit(field, node);

	if (wanted)
		return yaml_reject(at->err, node, "%s must be %s", at->path, wanted);
	if (field->choices && !is_choice(node->text, field->choices) &&
	    (*node->text || !field->may_be_empty))
		return yaml_reject(at->err, node, "%s must be one of: %s", at->path,
				   field->choices);
	return field->shape == RECORD ? check_record(at, field->fields, node) : 0;
}

static int check_field(const struct position *at, const struct field *field,
		       const struct yaml *node)
{
	if (field->form == SINGLE || node->kind == YAML_NULL)
		return check_single(at, field, node);
	if (node->kind != (field->form == LIST_OF ? YAML_LIST : YAML_MAP))
		return yaml_reject(at->err, node, "%s must be a %s", at->path,
				   field->form == LIST_OF ? "list" : "map");
	yaml_foreach(item, node) {
		AUTOFREE char *path = item->key ? xasprintf("%s.%s", at->path, item->key)
						: xasprintf("each item of %s", at->path);
		const struct position below = {
			at->config, path, field->fields == model ? item->key : at->model, at->err};

		if (check_single(&below, field, item) < 0)
			return -EINVAL;
	}
	return 0;
}

static int check_record(const struct position *at, const struct field *fields,
			const struct yaml *map)
{
	yaml_foreach(member, map) {
		AUTOFREE char *path =
			xasprintf("%s%s%s", at->path, *at->path ? "." : "", member->key);
		const struct position below = {at->config, path, at->model, at->err};
		const struct field *field = find_field(fields, member->key);

		if (field && check_field(&below, field, member) < 0)
			return -EINVAL;
		if (field && field->futile)
			note_ignored(&below, member, xstrdup(field->futile));
		/* People keep their anchors, and other programs' settings, under spare keys. */
		if (!field && !member->anchored && !startswith(member->key, "x-") &&
		    !startswith(member->key, "$"))
			note_ignored(&below, member, suggest(fields, member));
	}
	return 0;
}

int swap_check_schema(struct swap_config *config, struct error *err)
{
	return check_record(&(struct position){config, "", NULL, err}, top_level, config->root);
}
