/*
 * Builds YAML nodes from the events of libyaml, of which Go's parser is a port. Aliases are
 * resolved here, so that their expansion has a limit and merge keys follow Go's rules.
 */
#include "swap/yaml.h"

#include <ctype.h>
#include <search.h>
#include <yaml.h>

#include "base/number.h"
#include "base/text.h"

#define MAX_DEPTH 64
#define MAX_EXPANDED (32 * MIB)
#define MAX_KEYS 10000 /* in one map */
#define MAX_MENDS 100
#define MAX_REPARSED (8 * MIB)

struct builder {
	const char *file;
	const char *text;
	yaml_parser_t parser;
	yaml_event_t event; /* the current one */
	const char *at;	    /* a place in the text, */
	size_t index;	    /* and how many characters precede it */
	void *anchors;	    /* a tsearch() tree of nodes, whose keys are the anchors' names */
	int64_t spent;
	struct error *err;
};

static int build_node(struct builder *b, int depth, struct yaml **ret);

static void free_anchor(void *node)
{
	yaml_node_free(node);
}

static void builder_done(struct builder *b)
{
	yaml_event_delete(&b->event);
	yaml_parser_delete(&b->parser);
	tdestroy(b->anchors, free_anchor);
}

static int next_event(struct builder *b)
{
	const yaml_parser_t *p = &b->parser;

	yaml_event_delete(&b->event);
	if (yaml_parser_parse(&b->parser, &b->event))
		return 0;
	if (!p->context || p->context_mark.line == p->problem_mark.line)
		return error_set(b->err, -EINVAL, "%s:%zu: not YAML: %s", b->file,
				 p->problem_mark.line + 1, p->problem ?: "out of memory");
	return error_set(b->err, -EINVAL, "%s:%zu: not YAML: %s %s from line %zu", b->file,
			 p->problem_mark.line + 1, p->problem, p->context,
			 p->context_mark.line + 1);
}

/* libyaml counts characters, not bytes. The marks asked for never go backwards. */
static const char *text_at(struct builder *b, const yaml_mark_t *mark)
{
	for (; b->index < mark->index && *b->at; b->index++)
		utf8_next(&b->at);
	return b->at;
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
		yaml_node_free(*slot);
		*slot = copy;
	}
	return 0;
}

static void place_at(struct yaml *node, const struct builder *b)
{
	node->place.file = b->file;
	node->place.line = (int)b->event.start_mark.line + 1;
	node->place.column = (int)b->event.start_mark.column;
}

static int build_alias(struct builder *b, int depth, struct yaml **ret)
{
	struct yaml wanted = {.key = (char *)b->event.data.alias.anchor};
	struct yaml *const *found = tfind(&wanted, &b->anchors, compare_keys);

	place_at(&wanted, b);
	if (!found)
		return yaml_reject(b->err, &wanted, "the alias *%s has no anchor before it",
				   wanted.key);
	if (charge(b, *found, depth) < 0)
		return -E2BIG;
	*ret = yaml_copy(*found);
	str_set(&(*ret)->key, NULL);
	place_at(*ret, b);
	return 0;
}

static void read_scalar(struct builder *b, struct yaml *node)
{
	const yaml_scalar_style_t style = b->event.data.scalar.style;
	const char *tag = (const char *)b->event.data.scalar.tag;
	const char *last = text_at(b, &b->event.end_mark);
	struct yaml_place *place = &node->place;

	node->kind = YAML_STRING;
	node->text = xstrdup((const char *)b->event.data.scalar.value);
	node->block = style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE;
	if (tag ? startswith(tag, "tag:yaml.org") && !endswith(tag, ":str")
		: style == YAML_PLAIN_SCALAR_STYLE)
		yaml_type_scalar(node);

	place->first_line = place->line + node->block;
	place->last_line = (int)b->event.end_mark.line + 1;
	if (style == YAML_SINGLE_QUOTED_SCALAR_STYLE || style == YAML_DOUBLE_QUOTED_SCALAR_STYLE)
		last--;
	while (node->block && last > b->text && isspace((unsigned char)last[-1]))
		place->last_line -= *--last == '\n';
	place->tail = (size_t)(strchrnul(last, '\n') - last);
}

static int build_list(struct builder *b, int depth, struct yaml *list)
{
	int r;

	while ((r = next_event(b)) == 0 && b->event.type != YAML_SEQUENCE_END_EVENT) {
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
	const bool scalar = b->event.type == YAML_SCALAR_EVENT;
	AUTOFREE char *written = scalar ? xstrdup((const char *)b->event.data.scalar.value) : NULL;
	CLEANUP(yaml_node_freep) struct yaml *key = NULL;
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
	CLEANUP(yaml_node_freep) struct yaml *merged = NULL;
	int r;

	while ((r = next_event(b)) == 0 && b->event.type != YAML_MAPPING_END_EVENT) {
		CLEANUP(yaml_node_freep) struct yaml *member = NULL;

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
	const yaml_event_t *event = &b->event;

	if (event->type == YAML_ALIAS_EVENT)
		return build_alias(b, depth, ret);

	CLEANUP(yaml_node_freep) struct yaml *node = xcalloc(1, sizeof(*node));
	AUTOFREE char *anchor = NULL;

	place_at(node, b);
	if (event->type == YAML_SCALAR_EVENT) {
		anchor = xstrdup((const char *)event->data.scalar.anchor);
		read_scalar(b, node);
	} else {
		const bool list = event->type == YAML_SEQUENCE_START_EVENT;

		anchor = xstrdup((const char *)(list ? event->data.sequence_start.anchor
						     : event->data.mapping_start.anchor));
		node->kind = list ? YAML_LIST : YAML_MAP;
		node->text = xstrdup("");
	}

	int r = charge(b, node, depth);

	if (r == 0 && node->kind >= YAML_LIST)
		r = node->kind == YAML_LIST ? build_list(b, depth, node)
					    : build_map(b, depth, node);
	if (r == 0 && anchor)
		r = remember_anchor(b, anchor, node);
	if (r < 0)
		return r;
	node->anchored |= anchor != NULL;
	*ret = TAKE(node);
	return 0;
}

/* Go refuses what is not printable UTF-8, even in a comment. libyaml would not name the line. */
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

/*
 * The line of what follows the first document, or 0. Go never looks there. A "---" ends a document,
 * and so does a line that is indented less than the first one.
 */
static int find_sequel(struct builder *b)
{
	do
		if (next_event(b) < 0)
			return (int)b->parser.problem_mark.line + 1;
	while (b->event.type == YAML_DOCUMENT_START_EVENT ||
	       b->event.type == YAML_DOCUMENT_END_EVENT ||
	       (b->event.type == YAML_SCALAR_EVENT && !b->event.data.scalar.length));
	return b->event.type == YAML_STREAM_END_EVENT ? 0 : (int)b->event.start_mark.line + 1;
}

static int build_document(struct builder *b, struct yaml **ret)
{
	CLEANUP(yaml_node_freep) struct yaml *root = NULL;
	int r;

	do
		r = next_event(b);
	while (r == 0 && (b->event.type == YAML_STREAM_START_EVENT ||
			  b->event.type == YAML_DOCUMENT_START_EVENT));
	if (r == 0 && b->event.type == YAML_STREAM_END_EVENT)
		return yaml_parse(b->file, "~", ret, b->err);
	if (r < 0 || (r = build_node(b, 0, &root)) < 0 || (r = next_event(b)) < 0)
		return r;
	root->sequel = find_sequel(b);
	*ret = TAKE(root);
	return 0;
}

/* Whether nothing but white space lies between `at` and a line that is a comment. */
static bool follows_comment(const char *text, const char *at)
{
	while (at > text && isspace((unsigned char)at[-1]))
		at--;
	if (at == text)
		return false;
	while (at > text && at[-1] != '\n')
		at--;
	return at[strspn(at, " \t")] == '#';
}

/* If libyaml has stopped at something that Go takes, the text in a form that both take. */
static char *mend(struct builder *b)
{
	const char *at = text_at(b, &b->parser.problem_mark);
	const int before = (int)(at - b->text), blanks = (int)strspn(at, WHITESPACE);

	if (b->parser.error != YAML_SCANNER_ERROR)
		return NULL;
	if (startswith(at, "\\'"))
		return xasprintf("%.*s%s", before, b->text, at + 1);
	if (startswith(at, ":}") || startswith(at, ":,"))
		return xasprintf("%.*s: %s", before, b->text, at + 1);
	if (*at == '\t' && at[blanks] == '#' && follows_comment(b->text, at))
		return xasprintf("%.*s%s", before, b->text, at + strspn(at, " \t"));
	return NULL;
}

static int parse_text(const char *file, const char *text, struct yaml **ret, char **ret_mended,
		      struct error *err)
{
	CLEANUP(builder_done) struct builder b = {file, text, .at = text, .err = err};

	if (!yaml_parser_initialize(&b.parser))
		return error_set(err, -ENOMEM, "out of memory");
	yaml_parser_set_input_string(&b.parser, (const unsigned char *)text, strlen(text));

	const int r = build_document(&b, ret);

	*ret_mended = r < 0 ? mend(&b) : NULL;
	return r;
}

int yaml_parse(const char *file, const char *text, struct yaml **ret, struct error *err)
{
	AUTOFREE char *current = xstrdup(startswith(text, "\uFEFF") ?: text);

	if (check_characters(file, text, err) < 0)
		return -EINVAL;
	for (size_t parsed = 0, n = 0; parsed <= MAX_REPARSED && n <= MAX_MENDS; n++) {
		char *mended = NULL;
		const int r = parse_text(file, current, ret, &mended, err);

		if (!mended)
			return r;
		parsed += strlen(current);
		str_set(&current, mended);
	}
	return error_set(err, -E2BIG,
			 "%s: too many places that only Go takes for YAML, such as \\'", file);
}
