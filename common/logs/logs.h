/*
 * Reads the logs of llama-swap and llama-server, and says what went wrong.
 *
 *	input.h -> rules.h -> track.h -> tie.c -> judge.h
 *	records    events     facts               findings
 *
 * This header is all that other folders need. Sizes are in bytes. A number that the log does not
 * give is 0, and such a string is empty.
 */
#pragma once

#include "report/report.h"

#define LOGS_NAME_SIZE 128

/* llama-server's output as llama-swap remembers it: no clock times, the newest lines last. */
struct logs_history {
	const char *model; /* NULL if it holds the output of every model */
	const char *data;
	size_t len;
};

/* What to read. All inputs merge into one story. */
struct logs_query {
	char *const *files; /* NULL-terminated: logs of any form, journal folders, "-" */
	bool journal;	    /* the system's and the user's */
	const char *unit;   /* NULL: llama-swap, or else whichever units have llama in their name */
	const struct logs_history *histories;
	size_t n_histories;

	usec_t since, until; /* found by seeking; a request counts by the time of its end */
	const char *boot;    /* as journalctl takes it: "0", "-1" or an id */
	int64_t last;	     /* only this many lines from the end of each input */
	const char *resume;  /* only what came after this position of an earlier result */
	const char *model;   /* only findings about this model, or about none */

	bool keep; /* fill in the result's requests and lives */
};

enum logs_buffer {
	LOGS_WEIGHTS,
	LOGS_KV,
	LOGS_RS,
	LOGS_COMPUTE,
	LOGS_OUTPUT,
	LOGS_BUFFERS
};

/* What llama-server says about memory. Rehearsals of --fit are left out. */
struct logs_memory {
	int64_t gpu[LOGS_BUFFERS]; /* all cards together */
	int64_t host[LOGS_BUFFERS];
	int64_t failed; /* the allocation that was refused */
	int64_t free;	/* on the first card, when the server's own context already exists */
	int64_t n_ctx;
	char card[64]; /* the first */
};

/* Sums over the "prompt eval time" lines, or over the "eval time" lines. */
struct logs_speed {
	int64_t lines;
	int64_t tokens;
	usec_t time;
};

static inline double logs_tokens_per_second(const struct logs_speed *s)
{
	return s->time ? (double)s->tokens * SEC / (double)s->time : 0;
}

enum logs_life_end {
	LOGS_RUNNING, /* or it went without a line, as an evicted model does */
	LOGS_STOPPED, /* in good order */
	LOGS_NEVER_READY,
	LOGS_DIED,
};

/* How llama-server's output is known to be that of a process that llama-swap's log shows. */
enum logs_tie {
	LOGS_NO_OUTPUT, /* there is none for this process */
	LOGS_UNTIED,	/* there is only the output, so it may be of any age */
	LOGS_GUESSED,	/* it fits this process, but also an earlier one */
	LOGS_TIED,	/* it is in the same log, or fits this process alone */
};

/* One server process, from its start to its end. */
struct logs_life {
	uint64_t id;		    /* later lives have higher ones */
	char model[LOGS_NAME_SIZE]; /* llama-swap's id, or else the name of the model file */
	usec_t start, ready, end;
	usec_t load_time;
	/* When it last printed, give or take a second. A live server prints when its client leaves.
	 */
	usec_t last_output;
	enum logs_life_end how;
	char exit[48]; /* "signal: killed", "exit status 1" */
	enum logs_tie tie;
	int build;
	struct logs_memory memory;
	struct logs_speed prompt, generation;
	/* What went wrong with this process alone, with its own lines as evidence, or NULL. */
	struct finding *finding;
};

enum logs_request_end {
	LOGS_COMPLETE, /* whatever its status */
	LOGS_CLIENT_LEFT,
	LOGS_CUT, /* the server's side ended first */
};

/* A request that needs a model. Polls such as GET /v1/models are left out unless they fail. */
struct logs_request {
	usec_t end, duration;
	int status;
	int64_t bytes;
	enum logs_request_end how;
	char method[8];
	char path[96];
	char agent[64];
	char model[LOGS_NAME_SIZE];
	bool model_guessed; /* no line names it, so it is the model that was loaded last */
	uint64_t life_id;
	const struct logs_life *life; /* the process that had it, or NULL */
	/* What went wrong with this request alone, with its own lines as evidence, or NULL. */
	struct finding *finding;
};

/* One model's totals. Requests count for the model that logs_request.model would give. */
struct logs_model {
	char *name; /* NULL for what belongs to no model */
	char *host; /* only where the input holds several */
	int64_t requests, failed_requests;
	int64_t loads, failed_loads;
	int64_t timed_loads; /* those whose duration is known */
	usec_t load_time;    /* their sum */
	usec_t longest_load;
	struct logs_speed prompt, generation;
};

/* All zeroes is an empty result. */
struct logs_result {
	/*
	 * Root causes, with repeats folded, and the inputs that could not be read. A finding that
	 * rests on output without clock times has no first and last unless that was tied.
	 */
	struct report report;
	VEC(struct logs_model) models;

	/* With keep, oldest first: the last 10,000 and 500 of those that touch the window. */
	VEC(struct logs_request) requests;
	VEC(struct logs_life *) lives;

	uint64_t lines;	    /* read within the window */
	usec_t first, last; /* their times */
	uint64_t cut_lines; /* those of llama-swap's whose end a pager has cut off */
	bool server_output; /* llama-swap's own log holds llama-server's lines too */
	char *position;	    /* for logs_query.resume: one line of text, to be stored as it is */
};

/*
 * Reads the inputs to their end. One that cannot be read is listed in report.unread; if that
 * leaves no log of llama-swap or llama-server at all, the call fails with the reason. A window in
 * which nothing was logged is no failure: lines is 0.
 *
 * With resume, the lines before the position are read again as context, so an incident that was
 * open then is completed now. A position that was rotated away means the oldest line left.
 */
int logs_scan(const struct logs_query *query, struct logs_result *ret, struct error *err);
void logs_result_done(struct logs_result *result);

/*
 * For a caller that has nothing but the logs: fails if no line, or none about the model, was in the
 * window, and leaves the report undecided if a file that was named could not be read.
 */
int logs_check_coverage(const struct logs_query *query, struct logs_result *result,
			struct error *err);

/*
 * Reads on as the inputs grow, and hands over each finding when its incident closes. Ends when
 * found() returns false, when interrupted() or when every input is a pipe that has closed.
 */
int logs_follow(const struct logs_query *query, bool (*found)(const struct finding *f, void *arg),
		void *arg, struct error *err);

/*
 * The cause that one error text names, such as the message in a reply's body, as a new finding
 * without evidence. NULL if it names none. For one thread at a time.
 */
struct finding *logs_explain_reply(const char *text, const char *model);
