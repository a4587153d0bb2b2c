/*
 * Buffered reading of a header. It reads rather than maps, so a file that shrinks meanwhile is a
 * short read and not a SIGBUS, and a 15 MB vocabulary passes through one cache-sized window.
 */
#include "gguf/cursor.h"

#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macro.h"

#define WINDOW_BYTES ((size_t)64 << 10)
#define MAX_HEADER_MIB 128

void cursor_init(struct cursor *c, const struct gguf_source *source, struct gguf_defect *defect)
{
	*c = (struct cursor){.source = source, .defect = defect, .window = xmalloc(WINDOW_BYTES)};
}

void cursor_done(struct cursor *c)
{
	free(c->window);
}

int cursor_malformed(struct cursor *c, const char *format, ...)
{
	char what[256];
	va_list args;

	if (c->failure)
		return c->failure;
	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	c->failure = gguf_defect_set(c->defect, GGUF_MALFORMED, "%s has a damaged header: %s",
				     c->source->name, what);
	return c->failure;
}

static void fail_cut(struct cursor *c, uint64_t size, uint64_t wanted)
{
	c->defect->missing = wanted - size;
	c->failure = gguf_defect_set(c->defect, GGUF_CUT_HEADER,
				     "%s is truncated: it ends inside its header, after %" PRIu64
				     " bytes, and all its weights are missing",
				     c->source->name, size);
}

/* Whether the file has `len` more bytes, and a header may be that long. */
static bool has_room(struct cursor *c, uint64_t len)
{
	if (c->failure)
		return false;
	if (len > ((uint64_t)MAX_HEADER_MIB << 20) - c->offset)
		cursor_malformed(c, "it claims to be longer than the limit of %d MiB",
				 MAX_HEADER_MIB);
	else if (c->offset + len > c->source->size)
		fail_cut(c, c->source->size, c->offset + len);
	return !c->failure;
}

/* Moves the window to the cursor, where the file should have at least one byte. */
static bool slide(struct cursor *c)
{
	size_t len = MIN(c->source->size - c->offset, (uint64_t)WINDOW_BYTES);
	ssize_t n = c->source->read(c->source->context, c->window, len, c->offset);

	if (n < 0)
		c->failure = gguf_defect_unreadable(c->defect, c->source->name, (int)n);
	else if (n == 0)
		fail_cut(c, c->offset, c->source->size);
	c->window_start = c->offset;
	c->window_end = c->offset + (n > 0 ? (uint64_t)n : 0);
	return !c->failure;
}

void cursor_read(struct cursor *c, void *buffer, size_t len)
{
	unsigned char *to = buffer;
	size_t left = len;

	has_room(c, len);
	while (left && !c->failure && (c->offset < c->window_end || slide(c))) {
		size_t n = MIN(c->window_end - c->offset, (uint64_t)left);

		to = mempcpy(to, c->window + (c->offset - c->window_start), n);
		c->offset += n;
		left -= n;
	}
	if (c->failure)
		memset(buffer, 0, len);
}

uint32_t cursor_u32(struct cursor *c)
{
	uint32_t value;

	cursor_read(c, &value, sizeof(value));
	return le32toh(value);
}

uint64_t cursor_u64(struct cursor *c)
{
	uint64_t value;

	cursor_read(c, &value, sizeof(value));
	return le64toh(value);
}

char *cursor_dup(struct cursor *c, size_t len)
{
	char *text;

	if (!has_room(c, len))
		len = 0;
	text = xmalloc(len + 1);
	cursor_read(c, text, len);
	text[len] = '\0';
	return text;
}

void cursor_skip(struct cursor *c, uint64_t len)
{
	if (has_room(c, len))
		c->offset += len;
}

/*
 * Steps over the strings that lie wholly in the window, and returns how many of `count` are left.
 * Nearly all of a header's time is spent here.
 */
static uint64_t skip_in_window(struct cursor *c, uint64_t count)
{
	const unsigned char *at = c->window + (c->offset - c->window_start);
	const unsigned char *end = c->window + (c->window_end - c->window_start);

	for (; count && (size_t)(end - at) >= sizeof(uint64_t); count--) {
		uint64_t len;

		memcpy(&len, at, sizeof(len));
		len = le64toh(len);
		if (len > (size_t)(end - at) - sizeof(len))
			break;
		at += sizeof(len) + len;
	}
	cursor_skip(c, c->window_start + (uint64_t)(at - c->window) - c->offset);
	return count;
}

void cursor_skip_strings(struct cursor *c, uint64_t count)
{
	while (count && !c->failure) {
		cursor_skip(c, cursor_u64(c));
		count--;
		if (c->offset < c->window_end)
			count = skip_in_window(c, count);
	}
}
