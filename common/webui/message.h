/* One stored message and, if it is a reply, what became of it. */
#pragma once

#include "base/json.h"
#include "report/report.h"

/* In Open WebUI's error for a request that got no answer at all. */
#define NO_CONNECTION "Server Connection Error"

/* In the order in which they are tried. */
enum state {
	STATE_NONE, /* not a reply */
	STATE_TIMEOUT,
	STATE_CUT,
	STATE_HTTP_ERROR,
	STATE_ERROR,
	STATE_UNFINISHED,
	STATE_REASONING_ONLY,
	STATE_EMPTY,
	STATE_TRUNCATED_LENGTH,
	STATE_SUSPECT_CUT,
	STATE_OK,
};

/* What the state comes to. An unfinished reply has any of the last three. */
enum fate {
	FATE_FINE,
	FATE_FAILED,
	FATE_STOPPED, /* by its user */
	FATE_RUNNING, /* perhaps */
};

enum end_kind {
	END_UNKNOWN,
	END_BOUND, /* the reply ended no later */
	END_NEAR, /* its last write, in whole seconds, with nothing after it that would move that */
	END_EXACT,
};

/* It owns its strings. */
struct message {
	char *id;
	char *parent_id; /* as stored, so it may name nothing; NULL for a first message */
	char *role;
	char *text;   /* without reasoning and tool calls; never NULL */
	usec_t start; /* whole seconds unless the end is exact; the browser's clock before 0.9 */

	/* Replies only. */
	enum state state;
	enum fate fate;
	char *model;	/* Open WebUI's id of the model that was called */
	char *selected; /* what the user had selected, if that was something else */
	char *error;	/* as stored, which may be ""; NULL if there is none */
	int http_status;
	usec_t end;
	enum end_kind end_kind;
	int64_t input_tokens, output_tokens; /* 0 if not counted: a finished stream has counts */
	usec_t compute;			     /* llama-server's time for prompt and answer, or 0 */
	double tokens_per_second;

	/* Only inside a chat. */
	const cJSON *json;
	struct message *parent, *child, *sibling; /* the first child and the next sibling */
	/* In a snapshot, this message in the live chat, and the other way round; or NULL. */
	const struct message *twin;
};

/* NULL for STATE_NONE. */
const char *state_name(enum state state);

/* What a reply shows by itself. */
struct reading {
	enum cause cause; /* CAUSE_NONE unless it failed */
	enum confidence confidence;
	const char *words; /* one or two plain sentences with no chat text; NULL if it is ok */
};

struct reading message_reading(const struct message *m);
