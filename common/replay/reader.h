/* Turns the body of an answer, given in pieces of any size, into the figures of an exchange. */
#pragma once

#include "net/sse.h"
#include "replay/exchange.h"

struct reader {
	struct exchange *x;
	struct sse_parser sse;
	struct strbuf whole; /* an error's body, or the lines so far of what may be no stream */
	usec_t now;	     /* when the piece at hand came */
	usec_t last_event;
	int banner_bars; /* seen in llama-swap's loading messages */
	bool answered;	 /* with more than white space */
	bool finished;	 /* by a finish reason or the end marker */
	bool failed;	 /* by an error object */
	bool oversized;
	char *oddity; /* the first thing that was not the protocol's */
};

/* Resets x, whose http_status the caller sets before the first piece. r must not move. */
void reader_init(struct reader *r, struct exchange *x);

/* now counts from the start of the request. Returns false if there is no use in reading on. */
bool reader_feed(struct reader *r, const char *data, size_t len, usec_t now);

/* Settles the outcome and the ending, given what http_call() returned and its reason. */
void reader_finish(struct reader *r, int result, const char *reason);

void reader_done(struct reader *r);
