/* Strings, a string builder, and lists of strings. */
#pragma once

#include <strings.h>

#include "base/alloc.h"

#define WHITESPACE " \t\r\n\v\f"

/* NULL equals only NULL. */
static inline bool streq(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool strcaseeq(const char *a, const char *b)
{
	return a && b ? strcasecmp(a, b) == 0 : a == b;
}

static inline bool isempty(const char *s)
{
	return !s || !*s;
}

/* What follows the prefix, or NULL if s is NULL or does not begin with it. */
static inline const char *startswith(const char *s, const char *prefix)
{
	return s && strncmp(s, prefix, strlen(prefix)) == 0 ? s + strlen(prefix) : NULL;
}

/* The ending of a counted noun: "%zu model%s", n, plural(n). */
static inline const char *plural(uint64_t n)
{
	return n == 1 ? "" : "s";
}

bool endswith(const char *s, const char *suffix);

/* Cuts trailing white space in place and returns the first other character. */
char *strip(char *s);

/* Frees *s and stores replacement, which it now owns. */
void str_set(char **s, char *replacement);

/* A growing string; all zeroes is an empty one. data is NULL or ends in a NUL. */
struct strbuf {
	char *data;
	size_t len;
	size_t room;
};

void strbuf_add(struct strbuf *b, const void *data, size_t len);
void strbuf_puts(struct strbuf *b, const char *s);
void strbuf_putc(struct strbuf *b, char c);
void strbuf_printf(struct strbuf *b, const char *format, ...) PRINTF(2, 3);
/* Appends the separator unless the string is empty, as before each item of a list. */
void strbuf_separate(struct strbuf *b, const char *separator);
/* Shortens the string to len bytes and keeps its memory. */
void strbuf_truncate(struct strbuf *b, size_t len);
/* The text so far; never NULL. */
const char *strbuf_str(const struct strbuf *b);
/* Hands the text over, never NULL, and leaves the buffer empty. */
char *strbuf_take(struct strbuf *b);
void strbuf_done(struct strbuf *b);

/*
 * A list that owns its strings; all zeroes is an empty one. items is NULL or ends in a NULL, so
 * it can serve as an argv. vec_foreach() walks it.
 */
struct strv {
	char **items;
	size_t n;
	size_t room;
};

void strv_push(struct strv *v, const char *s);
/* Like strv_push(), but takes s over instead of copying it. */
void strv_take(struct strv *v, char *s);
void strv_pushf(struct strv *v, const char *format, ...) PRINTF(2, 3);
/* Appends copies of a NULL-terminated list, which may itself be NULL. */
void strv_extend(struct strv *v, char *const *list);
/* Appends the non-empty pieces of s between any of the separators. */
void strv_split(struct strv *v, const char *s, const char *separators);
bool strv_contains(const struct strv *v, const char *s);
char *strv_join(const struct strv *v, const char *separator);
void strv_done(struct strv *v);

/* Appends word so that a POSIX shell reads it back as one word; quotes only where needed. */
void shell_quote(struct strbuf *b, const char *word);
/* A NULL-terminated list as one shell command line. */
char *shell_join(char *const *argv);
