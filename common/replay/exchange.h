/* One request to an inference endpoint, and how its answer went. */
#pragma once

#include <stdio.h>

#include "report/report.h"

#define EXCHANGE_DEFAULT_TIMEOUT (30 * MINUTE)
#define EXCHANGE_DEFAULT_IDLE_TIMEOUT (5 * MINUTE)
#define EXCHANGE_MAX_BYTES (256 * MIB)
/* Stands for a time or a count that the answer did not give. */
#define EXCHANGE_UNKNOWN (-1)

/* The first that applies. */
enum outcome {
	OUTCOME_REFUSED,      /* no connection */
	OUTCOME_HTTP_ERROR,   /* a status of 400 or more */
	OUTCOME_STREAM_ERROR, /* an error object in the body */
	OUTCOME_INTERRUPTED,  /* by Ctrl-C, which says nothing about the server */
	OUTCOME_TIMEOUT,      /* our limit on the whole answer */
	OUTCOME_STALLED,      /* our limit on silence */
	OUTCOME_CUT,	      /* neither a finish reason nor an end marker came */
	OUTCOME_MALFORMED,
	OUTCOME_EMPTY,
	OUTCOME_REASONING_ONLY,
	OUTCOME_COMPLETE,
};

/* How the body ended. */
enum ending {
	ENDING_NONE,   /* there was no answer to end */
	ENDING_MARKER, /* with the protocol's last event */
	ENDING_CLOSED, /* in good order as far as HTTP can tell */
	ENDING_BROKEN, /* with the connection */
	ENDING_LEFT,   /* we stopped waiting */
	ENDING_LIMIT,  /* we stopped reading at a limit on size */
};

extern const struct ending_info {
	const char *name; /* for JSON */
	const char *text;
} ending_table[];

/* llama-server's own measurements; all zeroes if it sent none. */
struct server_timings {
	int64_t cached_tokens, prompt_tokens, generated_tokens;
	double prompt_ms, generation_ms;
	double prompt_per_second, generated_per_second;
};

struct exchange {
	char *url;
	enum outcome outcome;
	enum ending ending;
	int http_status;     /* 0 if there was none */
	char *server;	     /* the Server header, or NULL */
	char *error;	     /* the server's words, else the connection's; NULL if all went well */
	char *finish_reason; /* or NULL */
	const char *form;    /* "chat", "completions", "responses", "messages", …; or NULL */
	bool streamed;
	bool foreign; /* cut, but no part of it was a model's answer: a web page, a redirect */

	usec_t started; /* by the wall clock; the other times count from here */
	usec_t duration;
	usec_t load_wait; /* until the server began on the prompt: loading and queueing */
	usec_t first_token, last_token;
	usec_t longest_gap; /* between events, from the first token on */
	usec_t silence;	    /* between the last byte and the end */

	int64_t bytes;
	int64_t events; /* the model's: without the end marker and llama-swap's loading messages */
	int64_t content_events, reasoning_events, tool_call_events;
	int64_t loading_events, malformed_events;

	int64_t prompt_tokens, completion_tokens; /* from usage, else from timings */
	struct server_timings timings;
};

/* url and body are needed. */
struct exchange_call {
	const char *url; /* the whole one, such as http://host:8080/v1/chat/completions */
	const char *token;
	const char *body;
	usec_t timeout, idle_timeout; /* 0 is the default */
	FILE *record;		      /* gets the raw answer with timings, as JSON lines */
	/* Called after each piece of the answer, with the figures so far. */
	void (*progress)(const struct exchange *x);
};

/*
 * Sends the body and reads the answer, streamed or not, in any of llama-server's forms. Whatever
 * the server does is an outcome; this fails only if nothing could be tried, as with a bad URL.
 * Threads may call it at once.
 */
int exchange_run(const struct exchange_call *call, struct exchange *ret, struct error *err);
void exchange_done(struct exchange *x);

/* Of generation: by the server's timings, else by our clock. 0 if it cannot be told. */
double exchange_tokens_per_second(const struct exchange *x);

static inline bool exchange_failed(const struct exchange *x)
{
	return x->outcome != OUTCOME_COMPLETE && x->outcome != OUTCOME_INTERRUPTED;
}

/* Whether both failed, and for the same cause as far as their answers show. */
bool exchanges_alike(const struct exchange *a, const struct exchange *b);

const char *outcome_name(enum outcome outcome);

/* What happened, on one line that begins with the outcome: "cut: 200, then 7 events and …". */
char *exchange_describe(const struct exchange *x);
cJSON *exchange_json(const struct exchange *x);

/*
 * What the answer alone says went wrong; NULL if it was complete or interrupted. Where it names no
 * cause, the finding is "unexplained" or one of the stream- causes, which only state the symptom.
 */
struct finding *exchange_finding(const struct exchange *x, const char *model);
