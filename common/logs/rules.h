/* Turns one line into an event, by the table in rules.def. */
#pragma once

#include "logs/logs.h"
#include "logs/span.h"

enum event_kind {
	EV_CHATTER,   /* ours, and of no consequence */
	EV_BYSTANDER, /* the kernel has killed another program */

	/* From llama-swap. */
	EV_REQUEST,
	EV_STATUS, /* a failed request's status, which shows even where its Request line does not */
	EV_MARK,
	EV_LAUNCH,
	EV_DIAL_REFUSED,  /* a health check or a request; the line does not say which */
	EV_POLL_REFUSED,  /* a health check */
	EV_POLL_ANSWERED, /* the same, with another status than 200 */
	EV_READY,
	EV_START_FAILED,
	EV_EXIT, /* how a process ended, be it on request */
	EV_DIED,
	EV_EVICT,
	EV_STUCK, /* it ignores the signal to stop */
	EV_UNLOAD,
	EV_RELOADED,
	EV_PROXY_START,
	EV_PROXY_STOP,
	EV_PROXY_CUT,
	EV_PROXY_DONE,

	/* From systemd. */
	EV_UNIT_DIED,
	EV_UNIT_STUCK,

	/* From either of those, the kernel or nginx: a failure that is not one process's own. */
	EV_OUTER_FAULT,

	/* From llama-server. */
	EV_FAULT,  /* it refuses one request */
	EV_BANNER, /* printed once, before the load */
	EV_EARLY,  /* printed before or during the load */
	EV_DEVICE,
	EV_LOADING,
	EV_REHEARSED, /* the loads so far were those of --fit */
	EV_PHASE,
	EV_BUFFER,
	EV_BOUND,
	EV_SERVING,
	EV_CLEANUP,
	EV_TROUBLE, /* a failure of the process, with its cause */
	EV_NO_GPU,
	EV_ALLOC_FAILED,
	EV_ALLOC_PURPOSE,
	EV_RETRY,
	EV_HARMLESS, /* an allocation that failed just before or after it was optional */
	EV_DEVICE_FULL,
	EV_DEVICE_WHERE, /* the function in which the device failed */
	EV_LOAD_FAILED,
	EV_CRASH,
	EV_ERROR, /* at the error level, and in no row */
	EV_TASK_START,
	EV_TASK_END,
	EV_TASK_CANCEL,
	EV_PROGRESS,
	EV_PROMPT_TIME,
	EV_REPLY_TIME,
	EV_SERVED,

	EV_KINDS
};

enum rule_flag {
	FATAL = 1 << 0,	  /* the process does not survive it */
	AT_EXEC = 1 << 1, /* the same, and it is a new process's first line */
	GENERAL = 1 << 2, /* a line that names a more exact cause wins */
	VAGUE = 1 << 3,	  /* the same, and alone it makes the cause only likely */
	COMMON = 1 << 4,  /* other programs say this too */
	SYSTEM = 1 << 5,  /* from the kernel, whoever relays it */
	UNIT = 1 << 6,	  /* from systemd; counts only for our units */
	FRONT = 1 << 7,	  /* from a reverse proxy */
};

/* What llama-swap says of a request just before its Request line. */
enum mark {
	MARK_CANCELED,	    /* the client left before the headers */
	MARK_TASK_CANCELED, /* the same, by llama-server's word */
	MARK_NO_REPLY,	    /* the server's side ended before the headers */
	MARK_REFUSED,	    /* no connection to the server */
	MARK_BODY_CUT,	    /* the server's side ended in the body */
	MARK_ABORTED,	    /* either side ended in the body */
	MARK_UNFINISHED,    /* the stream lacked its last chunk */
	MARK_EMPTY,
	MARK_NOT_JSON,
	MARKS
};

/* How far a process has come. */
enum phase {
	PHASE_UNKNOWN,
	PHASE_STARTED,
	PHASE_OPENING, /* of the model file */
	PHASE_WEIGHTS,
	PHASE_CONTEXT,
	PHASE_WARMUP,
	PHASE_LOADED,
	PHASE_SERVING,
};

struct rule {
	/* Text that the line must hold, in either case; seven bytes or more. */
	const char *literal;
	/* PCRE2, or NULL; tried only on such lines. Its named groups fill the event's members. */
	const char *pattern;
	enum event_kind kind;
	enum cause cause;
	unsigned flags;
	/* The finding's summary; {} stands for the group "detail". */
	const char *says;
	enum mark mark;
	enum phase phase;
	enum logs_buffer buffer;
};

extern const struct rule rule_table[];
extern const size_t rule_count;

/* One line, understood. The spans last as long as the line. */
struct event {
	const struct rule *rule;
	struct span text;
	usec_t uptime; /* llama-server's own stamp */

	struct span model, detail, device;
	int port, status;
	int64_t task, count;
	int64_t size;	 /* bytes */
	usec_t duration; /* the group "ms" or "seconds" */
	struct span method, path, agent;

	/* For the caller to fill in. */
	uint64_t seq; /* its place among all events */
	usec_t time;
	int64_t pid; /* added to the port of a router's child */
	const char *source;
	bool counts; /* within the window, and not mere context */
};

/* less(1) ends a line that it has cut with ">". So does a chat template's token, with "|>". */
static inline bool is_cut(struct span line)
{
	return line.len > 1 && line.at[line.len - 1] == '>' && line.at[line.len - 2] != '|';
}

struct matcher;

struct matcher *matcher_new(void);
void matcher_free(struct matcher *m);
DEFINE_CLEANUP(struct matcher *, matcher_free)

/* Whether the line means anything. Allocates only when it first needs a row's pattern. */
bool matcher_match(struct matcher *m, struct span line, struct event *ret);
