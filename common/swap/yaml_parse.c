/*
 * Builds YAML nodes from libfyaml's events. Aliases are resolved here rather than by libfyaml, so
 * that their expansion has a limit and merge keys follow Go's rules.
 */
#include "swap/yaml.h"

#include <ctype.h>
#include <libfyaml.h>
#include <search.h>

#include "base/number.h"
#include "base/text.h"

#define MAX_DEPTH 64
#define MAX_EXPANDED (32 * MIB)
#define MAX_KEYS 10000 /* in one map */

struct builder {
	const char *file;
	const char *text;
	struct fy_parser *parser;
	struct fy_diag *diag;
	struct fy_event *event; /* the current one */
	void *anchors;		/* a tsearch() tree of nodes, whose keys are the anchors' names */
	int64_t spent;
	struct error *err;
};

static int build_node(struct builder *b, int depth, struct yaml **ret);

static void free_anchor(void *node)
{
	yaml_free(node);
}

static void builder_done(struct builder *b)
{
	if (b->event)
		fy_parser_event_free(b->parser, b->event);
	/* The collected errors hold tokens of the parser's. */
	fy_diag_set_collect_errors(b->diag, false);
	fy_parser_destroy(b->parser);
	fy_diag_destroy(b->diag);
	tdestroy(b->anchors, free_anchor);
}

static int next_event(struct builder *b)
{
	void *iterator = NULL;

	if (b->event)
		fy_parser_event_free(b->parser, b->event);
	b->event = fy_parser_parse(b->parser);
	if (b->event)
		return 0;

	const struct fy_diag_error *e = fy_diag_errors_iterate(b->diag, &iterator);

	if (!e)
		return error_set(b->err, -EINVAL, "%s: not YAML", b->file);
	return error_set(b->err, -EINVAL, "%s:%d: not YAML: %s", b->file, e->line, e->msg);
}

static char *token_text(struct fy_token *token)
{
	size_t len = 0;
	const char *text = token ? fy_token_get_text(token, &len) : NULL;

	return xstrndup(text ?: "", len);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct yaml *)a)->key, ((const struct yaml *)b)->key);
}

/* Counts a node that is about to be copied against the limits. */
static int charge(struct builder *b, const struct yaml *node, int depth)
{
	b->spent += (int64_t)(sizeof(*node) + strlen(node->text) + strlen(node->key ?: ""));
	if (b->spent > MAX_EXPANDED)
		return error_set(b->err, -E2BIG,
				 "%s: with its aliases expanded it exceeds the limit of %s",
				 b->file, FMT_BYTES(MAX_EXPANDED));
	if (depth > MAX_DEPTH)
		return error_set(b->err, -E2BIG, "%s: nested deeper than the limit of %d levels",
				 b->file, MAX_DEPTH);
	yaml_foreach(child, node)
		if (charge(b, child, depth + 1) < 0)
			return -E2BIG;
	return 0;
}

static int remember_anchor(struct builder *b, const char *name, const struct yaml *node)
{
	if (charge(b, node, 0) < 0)
		return -E2BIG;

	struct yaml *copy = yaml_copy(node);

	str_set(&copy->key, xstrdup(name));

	struct yaml **slot = must_exist(tsearch(copy, &b->anchors, compare_keys));

	if (*slot != copy) {
		yaml_free(*slot);
		*slot = copy;
	}
	return 0;
}

static void place_at(struct yaml *node, const struct builder *b, struct fy_token *token)
{
	const struct fy_mark *mark = token ? fy_token_start_mark(token) : NULL;

	node->place.file = b->file;
	node->place.line = mark ? mark->line + 1 : 0;
	node->place.column = mark ? mark->column : 0;
}

static int build_alias(struct builder *b, int depth, struct yaml **ret)
{
	AUTOFREE char *name = token_text(b->event->alias.anchor);
	struct yaml wanted = {.key = name};
	struct yaml *const *found = tfind(&wanted, &b->anchors, compare_keys);

	place_at(&wanted, b, b->event->alias.anchor);
	if (!found)
		return yaml_reject(b->err, &wanted, "the alias *%s has no anchor before it", name);
	if (charge(b, *found, depth) < 0)
		return -E2BIG;
	*ret = yaml_copy(*found);
	str_set(&(*ret)->key, NULL);
	place_at(*ret, b, b->event->alias.anchor);
	return 0;
}

static void read_scalar(const struct builder *b, struct yaml *node)
{
	struct fy_token *token = b->event->scalar.value;
	const struct fy_mark *end = token ? fy_token_end_mark(token) : NULL;
	const enum fy_scalar_style style = token ? fy_token_scalar_style(token) : FYSS_PLAIN;

	node->text = token_text(token);
	node->block = style == FYSS_LITERAL || style == FYSS_FOLDED;
	place_at(node, b, token);
	if (!end)
		return;

	const char *last = b->text + end->input_pos;

	node->place.first_line = node->place.line;
	node->place.last_line = end->line + 1;
	while (node->block && last > b->text && isspace((unsigned char)last[-1]))
		node->place.last_line -= *--last == '\n';
	node->place.tail = (size_t)(strchrnul(last, '\n') - last);
}

/* Whether the current scalar's kind follows from its text. */
static bool is_untyped(const struct builder *b)
{
	const struct fy_event_scalar_data *scalar = &b->event->scalar;

	if (scalar->tag) {
		AUTOFREE char *tag = token_text(scalar->tag);

		return startswith(tag, "tag:yaml.org") && !endswith(tag, ":str");
	}
	return !scalar->value || fy_token_scalar_style(scalar->value) == FYSS_PLAIN;
}

static int build_list(struct builder *b, int depth, struct yaml *list)
{
	int r;

	while ((r = next_event(b)) == 0 && b->event->type != FYET_SEQUENCE_END) {
		struct yaml *item;

		r = build_node(b, depth + 1, &item);
		if (r < 0)
			break;
		list->anchored |= item->anchored;
		yaml_add(list, item);
	}
	return r;
}

static int add_member(struct builder *b, struct yaml *map, struct yaml *member)
{
	yaml_add(map, member);
	if (map->children.n > MAX_KEYS)
		return error_set(b->err, -E2BIG, "%s: a map has more than the limit of %s keys",
				 b->file, FMT_INT(MAX_KEYS));
	return 0;
}

/* Applies "<<: source". A key that the map already has wins. */
static int merge_into(struct builder *b, struct yaml *map, const struct yaml *source)
{
	int r = 0;

	if (source->kind != YAML_MAP)
		return yaml_reject(b->err, source, "<< needs a map, or a list of maps");
	yaml_foreach(member, source) {
		/* Each look-up reads the whole map, which counts as well. */
		b->spent += (int64_t)map->children.n / 4;
		if (r < 0 || (r = charge(b, member, 0)) < 0 || yaml_member(map, member->key))
			continue;

		struct yaml *copy = yaml_copy(member);

		copy->inherited = true;
		r = add_member(b, map, copy);
	}
	return r;
}

/* Reads a key and its value. */
static int build_member(struct builder *b, int depth, struct yaml **ret)
{
	const bool scalar = b->event->type == FYET_SCALAR;
	AUTOFREE char *written = scalar ? token_text(b->event->scalar.value) : NULL;
	CLEANUP(yaml_freep) struct yaml *key = NULL;
	int r;

	if ((r = build_node(b, depth, &key)) < 0)
		return r;
	if (key->kind >= YAML_LIST)
		return yaml_reject(b->err, key, "a key must be a single value");
	if ((r = next_event(b)) < 0 || (r = build_node(b, depth, ret)) < 0)
		return r;
	(*ret)->key = scalar ? TAKE(written) : xstrdup(key->text);
	(*ret)->typed_key = key->kind != YAML_STRING;
	(*ret)->inherited = false;
	(*ret)->place.line = key->place.line;
	(*ret)->place.column = key->place.column;
	return 0;
}

static int build_map(struct builder *b, int depth, struct yaml *map)
{
	CLEANUP(yaml_freep) struct yaml *merged = NULL;
	int r;

	while ((r = next_event(b)) == 0 && b->event->type != FYET_MAPPING_END) {
		CLEANUP(yaml_freep) struct yaml *member = NULL;

		if ((r = build_member(b, depth + 1, &member)) < 0)
			return r;

		const bool merges = streq(member->key, "<<");
		const struct yaml *twin = merges ? merged : yaml_member(map, member->key);

		if (twin)
			return yaml_reject(b->err, member, "the key %s is already set on line %d",
					   member->key, twin->place.line);
		map->anchored |= member->anchored;
		if (merges)
			merged = TAKE(member);
		else if ((r = add_member(b, map, TAKE(member))) < 0)
			return r;
	}
	if (r < 0 || !merged)
		return r;
	if (merged->kind != YAML_LIST)
		return merge_into(b, map, merged);
	yaml_foreach(source, merged)
		r = r < 0 ? r : merge_into(b, map, source);
	return r;
}

/* Builds the node that begins with the current event, and stops on its last one. */
static int build_node(struct builder *b, int depth, struct yaml **ret)
{
	const struct fy_event *event = b->event;

	if (event->type == FYET_ALIAS)
		return build_alias(b, depth, ret);

	CLEANUP(yaml_freep) struct yaml *node = xcalloc(1, sizeof(*node));
	AUTOFREE char *anchor = NULL;

	if (event->type == FYET_SCALAR) {
		anchor = token_text(event->scalar.anchor);
		node->kind = YAML_STRING;
		read_scalar(b, node);
		if (is_untyped(b))
			yaml_type_scalar(node);
	} else if (event->type == FYET_SEQUENCE_START || event->type == FYET_MAPPING_START) {
		const bool list = event->type == FYET_SEQUENCE_START;

		anchor = token_text(list ? event->sequence_start.anchor
					 : event->mapping_start.anchor);
		node->kind = list ? YAML_LIST : YAML_MAP;
		node->text = xstrdup("");
		place_at(node, b, fy_event_get_token(b->event));
	} else {
		return error_set(b->err, -EINVAL, "%s: not YAML", b->file);
	}

	int r = charge(b, node, depth);

	if (r == 0 && node->kind >= YAML_LIST)
		r = node->kind == YAML_LIST ? build_list(b, depth, node)
					    : build_map(b, depth, node);
	if (r == 0 && *anchor)
		r = remember_anchor(b, anchor, node);
	if (r < 0)
		return r;
	node->anchored |= *anchor != '\0';
	*ret = TAKE(node);
	return 0;
}

/* A line that is indented less than the first one ends the document, and fails only after that. */
static int end_document(struct builder *b)
{
	const int r = next_event(b);

	return r == 0 && b->event->document_end.implicit ? next_event(b) : r;
}

/* Go refuses what is not printable UTF-8, even in a comment. libfyaml can loop for ever on it. */
static int check_characters(const char *file, const char *text, struct error *err)
{
	for (int line = 1; *text;) {
		const bool spelled_out = startswith(text, "\uFFFD");
		const uint32_t c = utf8_next(&text);

		line += c == '\n';
		if ((c == REPLACEMENT_CHARACTER && !spelled_out) || c == 0xfffe || c == 0xffff)
			return error_set(err, -EINVAL, "%s:%d: not UTF-8; save the file as that",
					 file, line);
		if ((c < ' ' && !strchr("\t\r\n", (int)c)) || (c >= 0x7f && c < 0xa0 && c != 0x85))
			return error_set(err, -EINVAL, "%s:%d: a control character", file, line);
	}
	return 0;
}

int yaml_parse(const char *file, const char *text, struct yaml **ret, struct error *err)
{
	const struct fy_diag_cfg silent = {.level = FYET_ERROR, .module_mask = ~0U};
	CLEANUP(builder_done) struct builder b = {.file = file, .text = text, .err = err};
	CLEANUP(yaml_freep) struct yaml *root = NULL;
	int r;

	b.diag = must_exist(fy_diag_create(&silent));
	fy_diag_set_collect_errors(b.diag, true);
	b.parser = must_exist(fy_parser_create(&(struct fy_parse_cfg){
		.flags = FYPCF_QUIET | FYPCF_DEFAULT_VERSION_1_1 | FYPCF_JSON_NONE |
			 FYPCF_SLOPPY_FLOW_INDENTATION,
		.diag = b.diag,
	}));
	if (check_characters(file, text, err) < 0)
		return -EINVAL;
	if (fy_parser_set_string(b.parser, text, strlen(text)) < 0)
		return error_set(err, -EINVAL, "%s: not YAML", file);
	do
		r = next_event(&b);
	while (r == 0 &&
	       (b.event->type == FYET_STREAM_START || b.event->type == FYET_DOCUMENT_START));
	if (r == 0 && b.event->type == FYET_STREAM_END)
		return yaml_parse(file, "~", ret, err);
	if (r < 0 || (r = build_node(&b, 0, &root)) < 0 || (r = end_document(&b)) < 0)
		return r;
	*ret = TAKE(root);
	return 0;
}
