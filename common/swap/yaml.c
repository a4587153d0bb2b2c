/* YAML nodes: copying, look-up, and the types of plain scalars. */
#include "swap/yaml.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"

#define DIGITS "0123456789"

void yaml_add(struct yaml *parent, struct yaml *child)
{
	*vec_push(&parent->children) = child;
	/* Keeps a NULL after the last child. */
	(void)vec_push(&parent->children);
	parent->children.n--;
}

struct yaml *const *yaml_children(const struct yaml *node)
{
	return node ? node->children.items : NULL;
}

struct yaml *yaml_copy(const struct yaml *node)
{
	struct yaml *copy = xmalloc(sizeof(*copy));

	*copy = *node;
	copy->key = xstrdup(node->key);
	copy->text = xstrdup(node->text);
	memset(&copy->children, 0, sizeof(copy->children));
	yaml_foreach(child, node)
		yaml_add(copy, yaml_copy(child));
	return copy;
}

void yaml_node_free(struct yaml *node)
{
	if (!node)
		return;
	yaml_foreach(child, node)
		yaml_node_free(child);
	vec_done(&node->children);
	free(node->key);
	free(node->text);
	free(node);
}

struct yaml *yaml_member(const struct yaml *map, const char *key)
{
	yaml_foreach(child, map)
		if (streq(child->key, key))
			return child;
	return NULL;
}

struct yaml *yaml_get(const struct yaml *map, const char *key)
{
	struct yaml *member = yaml_member(map, key);

	return member && member->kind != YAML_NULL ? member : NULL;
}

struct yaml *yaml_path(const struct yaml *map, const char *path)
{
	const char *dot = strchrnul(path, '.');
	AUTOFREE char *key = xstrndup(path, (size_t)(dot - path));

	return *dot ? yaml_path(yaml_get(map, key), dot + 1) : yaml_get(map, key);
}

const char *yaml_text(const struct yaml *map, const char *key, const char *fallback)
{
	const struct yaml *node = yaml_get(map, key);

	return node ? node->text : fallback;
}

int yaml_int(const struct yaml *map, const char *key, int fallback)
{
	double value;

	if (parse_double(yaml_text(map, key, ""), &value) < 0)
		return fallback;
	return (int)fmax(INT_MIN, fmin(value, INT_MAX));
}

/* Whether word is among the words of a list that has a space before and after each. */
static bool is_among(const char *word, const char *list)
{
	const size_t len = strlen(word);

	for (const char *p = list; len && (p = strstr(p + 1, word));)
		if (p[-1] == ' ' && p[len] == ' ' && !strchr(word, ' '))
			return true;
	return false;
}

int yaml_truth(const struct yaml *node)
{
	if (node->kind == YAML_BOOL)
		return streq(node->text, "true");
	if (is_among(node->text, " y Y yes Yes YES on On ON "))
		return 1;
	return is_among(node->text, " n N no No NO off Off OFF ") ? 0 : -1;
}

bool yaml_bool(const struct yaml *map, const char *key, bool fallback)
{
	const struct yaml *node = yaml_get(map, key);

	return node ? yaml_truth(node) == 1 : fallback;
}

void yaml_strings(const struct yaml *map, const char *key, struct strv *list)
{
	yaml_foreach(item, yaml_get(map, key))
		if (item->kind != YAML_NULL)
			strv_push(list, item->text);
}

/* Go's integer syntax: a sign, then 0x, 0o, 0b or 0 for the base. NULL if s is no integer. */
static char *print_integer(const char *s)
{
	const bool negative = *s == '-';
	int base = 10;
	char *end;

	s += *s == '-' || *s == '+';
	if (s[0] == '0') {
		const int mark = tolower((unsigned char)s[1]);

		base = mark == 'x' ? 16 : mark == 'b' ? 2 : 8;
		s += mark == 'x' || mark == 'b' || mark == 'o' ? 2 : 0;
	}
	errno = 0;

	const uint64_t value = strtoull(s, &end, base);

	if (!isxdigit((unsigned char)*s) || *end || errno)
		return NULL;
	return xasprintf("%s%" PRIu64, negative && value ? "-" : "", value);
}

/* Go prints the fewest digits that read back as the same number: 1.0 is "1", 0.60 is "0.6". */
static char *print_float(const char *s)
{
	char text[FMT_SIZE];
	double value;
	int decimals = 0;

	if (s[strspn(s, DIGITS "+-.eE")] || parse_double(s, &value) < 0)
		return NULL;
	do
		snprintf(text, sizeof(text), "%.*e", decimals, value);
	while (strtod(text, NULL) != value && ++decimals < 17);

	const int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);

	if (exponent < -4 || exponent >= 6)
		return xstrdup(text);
	return xasprintf("%.*f", MAX(decimals - exponent, 0), value);
}

static void type_number(struct yaml *node)
{
	CLEANUP(strbuf_done) struct strbuf digits = {0};
	char *printed;

	for (const char *p = node->text; *p; p++)
		if (*p != '_')
			strbuf_putc(&digits, *p);
	if ((printed = print_integer(strbuf_str(&digits))))
		node->kind = YAML_INT;
	else if ((printed = print_float(strbuf_str(&digits))))
		node->kind = YAML_FLOAT;
	if (printed)
		str_set(&node->text, printed);
}

void yaml_type_scalar(struct yaml *node)
{
	const int first = tolower((unsigned char)*node->text);

	if (!first || is_among(node->text, " ~ null Null NULL ")) {
		node->kind = YAML_NULL;
		*node->text = '\0';
	} else if (is_among(node->text, " true True TRUE false False FALSE ")) {
		node->kind = YAML_BOOL;
		str_set(&node->text, xstrdup(first == 't' ? "true" : "false"));
	} else if (strchr(DIGITS "+-.", first)) {
		type_number(node);
	}
}
