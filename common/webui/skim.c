#include "webui/skim.h"

#include "webui/decode.h"

#define DETAILS_END "</details>"

static const char *skip_space(const char *s)
{
	while (*s == ' ')
		s++;
	return s;
}

/* The value after the first "key": from text onwards. */
static const char *find_value(const char *text, const char *key)
{
	const size_t len = strlen(key);

	for (const char *s = text; len && (s = strstr(s, key)); s++)
		if (s > text && s[-1] == '"' && (s - 1 == text || s[-2] != '\\') && s[len] == '"' &&
		    s[len + 1] == ':')
			return skip_space(s + len + 2);
	return NULL;
}

bool skim_has_count(const char *usage)
{
	if (!usage || *usage != '{')
		return false;
	array_foreach(key, output_token_keys) {
		const char *value = find_value(usage, *key);

		if (value && *value >= '1' && *value <= '9')
			return true;
	}
	return false;
}

/* Whether the rest of a string has, after any white space, a character that begins no tag. */
static bool has_words(const char *s)
{
	while (*s == ' ' || (s[0] == '\\' && s[1] == 'n'))
		s += *s == ' ' ? 1 : 2;
	if (*s == '\\')
		return s[1] == '"' || (s[1] == 'u' && !startswith(s, "\\u00"));
	return *s && *s != '"' && *s != '<';
}

bool skim_content_answers(const char *content)
{
	const char *s = startswith(content, "\"");

	if (s && startswith(s, "<details"))
		s = startswith(strstr(s, DETAILS_END), DETAILS_END);
	return s && has_words(s);
}

bool skim_output_answers(const char *output)
{
	for (const char *s = output; s && (s = find_value(s, "type"));) {
		if (!startswith(s, "\"message\""))
			continue;

		/* With no brace closed on the way, the text is that of the item's first part. */
		const char *text = startswith(find_value(s, "text"), "\"");

		return text && !memchr(s, '}', (size_t)(text - s)) && has_words(text);
	}
	return false;
}

const char *skim_object(const char *text, const char *key, size_t *ret_len)
{
	const char *start = find_value(text, key);
	bool in_string = false;
	size_t depth = 0;

	if (!start || *start != '{')
		return NULL;
	for (const char *s = start; (s = strpbrk(s, in_string ? "\"\\" : "\"{}")); s++) {
		if (*s == '\\') {
			if (!*++s)
				break;
		} else if (*s == '"') {
			in_string = !in_string;
		} else if (*s == '{') {
			depth++;
		} else if (--depth == 0) {
			*ret_len = (size_t)(s + 1 - start);
			return start;
		}
	}
	return NULL;
}
