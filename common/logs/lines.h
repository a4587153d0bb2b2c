/* The lines of a file, a pipe or a piece of memory, through one buffer of fixed size. */
#pragma once

#include <sys/types.h>

#include "logs/span.h"

/* What a line holds beyond this is dropped. */
#define LINE_MAX_BYTES (128 * 1024UL)

#define NO_BREAK_SPACE "\xc2\xa0"

struct lines {
	int fd;
	bool seekable;
	bool growing;  /* the end of the data is not the end of the file; never wait for more */
	bool ended;    /* a pipe's writer has gone */
	bool escapes;  /* the buffer holds colour codes */
	bool pasted;   /* from a web page, which leaves no-break spaces */
	bool overlong; /* the rest of the current line is to be dropped */
	char *buffer;
	size_t head, tail; /* the bytes not yet returned */
	off_t base;	   /* the offset of the buffer's first byte */
};

/* "-" is standard input. With must_seek, a pipe is first copied to a temporary file. */
int lines_open(struct lines *l, const char *path, bool must_seek, struct error *err);
int lines_open_memory(struct lines *l, const char *data, size_t len, struct error *err);
void lines_done(struct lines *l);

/*
 * The next line, without its end, colour codes and trailing space; it lasts until the next call.
 * Returns 1, 0 if there is none, or a negative errno.
 */
int lines_next(struct lines *l, struct span *ret);

/* At least want bytes, at most LINE_MAX_BYTES, unless the data ends; they stay unread. */
int lines_peek(struct lines *l, size_t want, struct span *ret);
/* Passes over bytes, whether or not they were peeked at. */
int lines_skip(struct lines *l, uint64_t len);

static inline off_t lines_offset(const struct lines *l)
{
	return l->base + (off_t)l->head;
}

/* Continues with the first line that begins at the offset or after it. */
void lines_seek(struct lines *l, off_t offset);

/* Removes colour codes in place and returns the new length. */
size_t strip_colours(char *text, size_t len);
