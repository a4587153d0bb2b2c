/* A piece of a line, and the steps that scan one from its front. Nothing here allocates. */
#pragma once

#include "base/clock.h"
#include "base/str.h"

struct span {
	const char *at;
	size_t len;
};

#define SPAN(string) ((struct span){string, strlen(string)})

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool span_starts(struct span s, const char *prefix)
{
	return s.len >= strlen(prefix) && (!*prefix || memcmp(s.at, prefix, strlen(prefix)) == 0);
}

static inline bool span_is(struct span s, const char *string)
{
	return s.len == strlen(string) && span_starts(s, string);
}

static inline bool span_has(struct span s, const char *string)
{
	return s.len && memmem(s.at, s.len, string, strlen(string));
}

/* The first byte, or NUL at the end. */
static inline char span_peek(struct span s)
{
	return s.len ? *s.at : 0;
}

/* Copies as much as fits into an array of char. */
#define span_copy(array, s) span_copy_to(array, sizeof(array), s)
static inline void span_copy_to(char *to, size_t size, struct span s)
{
	const size_t len = MIN(s.len, size - 1);

	if (len)
		memcpy(to, s.at, len);
	to[len] = '\0';
}

/* Cuts len bytes off the front and returns them. */
static inline struct span take_bytes(struct span *s, size_t len)
{
	const struct span front = {s->at, len};

	if (len)
		*s = (struct span){s->at + len, s->len - len};
	return front;
}

static inline bool take(struct span *s, const char *prefix)
{
	if (!span_starts(*s, prefix))
		return false;
	take_bytes(s, strlen(prefix));
	return true;
}

static inline void take_spaces(struct span *s)
{
	while (take(s, " "))
		;
}

/* Takes what precedes the first delimiter, and drops that too; without one, takes everything. */
static inline struct span take_until(struct span *s, char delimiter)
{
	const char *found = s->len ? memchr(s->at, delimiter, s->len) : NULL;
	const struct span front = take_bytes(s, found ? (size_t)(found - s->at) : s->len);

	take_bytes(s, found != NULL);
	return front;
}

/* The same, quicker where the delimiter is a few bytes away. */
static inline struct span take_word(struct span *s, char delimiter)
{
	size_t len = 0;

	while (len < s->len && s->at[len] != delimiter)
		len++;

	const struct span front = take_bytes(s, len);

	take_bytes(s, s->len > 0);
	return front;
}

/* Whether two stretches of that length are equal; for short ones, quicker than memcmp(). */
static inline bool same_bytes(const char *a, const char *b, size_t len)
{
	uint64_t left, right;

	if (len < sizeof(uint32_t))
		return !len || memcmp(a, b, len) == 0;
	if (len < sizeof(left))
		return memcmp(a, b, 4) == 0 && memcmp(a + len - 4, b + len - 4, 4) == 0;
	for (size_t i = 0;; i += sizeof(left)) {
		i = MIN(i, len - sizeof(left));
		memcpy(&left, a + i, sizeof(left));
		memcpy(&right, b + i, sizeof(right));
		if (left != right || i + sizeof(left) == len)
			return left == right;
	}
}

/* Drops everything up to and including the string, if that is there. */
static inline bool take_past(struct span *s, const char *string)
{
	const char *found = s->len ? memmem(s->at, s->len, string, strlen(string)) : NULL;

	if (found)
		take_bytes(s, (size_t)(found - s->at) + strlen(string));
	return found;
}

/* Takes up to most digits, at most 18, and returns how many. */
static inline size_t take_digits(struct span *s, size_t most, int64_t *ret)
{
	const size_t limit = MIN(most, s->len);
	int64_t value = 0;
	size_t n = 0;

	for (; n < limit && is_digit(s->at[n]); n++)
		value = value * 10 + (s->at[n] - '0');
	take_bytes(s, n);
	*ret = value;
	return n;
}

/* Takes ".5" or the like, if it is there, and returns it in millionths. */
static inline int64_t take_fraction(struct span *s)
{
	static const int scale[] = {0, 100000, 10000, 1000, 100, 10, 1};
	int64_t value, finer;

	if (!take(s, "."))
		return 0;

	const size_t n = take_digits(s, 6, &value);

	take_digits(s, 18, &finer);
	return value * scale[n];
}

/* The number that s begins with, or 0. Fifteen digits leave room to scale and add it. */
static inline int64_t span_number(struct span s)
{
	int64_t value;

	take_digits(&s, 15, &value);
	return value;
}
