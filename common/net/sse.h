/* Server-sent events, as the WHATWG HTML standard defines them, from pieces of any size. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* For one line, and for the data of one event. */
#define SSE_MAX_BYTES (16 * MIB)

struct sse_event {
	const char *type; /* "message" unless the stream names it */
	const char *data; /* its lines joined by newlines; ends in a NUL and may hold others */
	size_t len;
};

/* Set the first three members and leave the rest zero. */
struct sse_parser {
	void (*on_event)(const struct sse_event *event, void *context);
	/*
	 * Gets each line that is no comment and no field of the standard, which a browser would
	 * skip. Servers put errors there. The line does not end in a NUL. May be NULL.
	 */
	void (*on_stray)(const char *line, size_t len, void *context);
	void *context;

	struct strbuf line; /* the start of a line whose end has not come */
	struct strbuf type;
	struct strbuf data;
	bool begun;    /* past the first line, where a BOM may be */
	bool after_cr; /* a line feed that comes next belongs to the last line */
};

/* Parses the next piece. Fails only with -EFBIG, after which nothing more may be fed. */
int sse_feed(struct sse_parser *p, const char *bytes, size_t len, struct error *err);

/*
 * Ends the stream. An unended stray line still goes to on_stray. An event without its blank line
 * is not dispatched, as the standard has it; its data is returned, or else NULL.
 */
const char *sse_finish(struct sse_parser *p);

void sse_done(struct sse_parser *p);
