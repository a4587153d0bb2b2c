/*
 * What the events of one host add up to: the lives of its server processes, its failed requests
 * and its other faults. Facts wait here until later lines can no longer change their meaning.
 */
#pragma once

#include "logs/rules.h"

/* Where a line stands. Not every line has a time, but each has a place; 0 means no line. */
struct moment {
	uint64_t seq;
	usec_t time;
};

/* A line that is kept as evidence. */
struct quote {
	struct moment at;
	const char *source;
	char text[300];
};

/* What a line says went wrong. */
struct claim {
	enum cause cause;
	enum confidence confidence;
	const char *says;
	char detail[200];
	struct quote line;
};

/* Of two lines about one process, the heavier names the cause; of two equal ones, the first. */
enum weight {
	WEIGHT_NONE,
	WEIGHT_SYMPTOM,
	WEIGHT_UNKNOWN, /* an error that no row explains */
	WEIGHT_GENERAL,
	WEIGHT_VAGUE,
	WEIGHT_EXACT,
	WEIGHT_FINAL, /* it tells what an exact line was about */
};

struct task {
	int64_t id;
	usec_t began; /* by output_clock() */
	bool canceled;
};

/* What one llama-server process printed. */
struct output {
	struct moment first, last, serving;
	usec_t uptime, serving_uptime;
	usec_t birth; /* the clock time at which its uptime was 0 */
	int64_t pid;
	enum phase phase;
	const struct rule *banner;
	bool cleaned_up;
	bool load_failed;
	bool crashed;
	bool over; /* it printed a fatal line */

	char file[LOGS_NAME_SIZE];
	int build;
	int port;
	struct quote port_line;
	struct logs_memory memory;
	bool short_of_host_memory;
	bool device_full;
	uint64_t last_allocation; /* the seq of a failure that may be an optional one's */
	uint64_t harmless_seq;	  /* of the last warning about an optional allocation */

	enum weight weight;
	struct claim trouble;
	struct quote before_trouble, after_trouble;
	struct claim no_gpu;

	struct task tasks[8]; /* begun and not released */
	size_t n_tasks;
	bool has_worked;
	bool in_prompt; /* its last sign of work leaves some of a prompt to do */
	struct quote task_line, cancel_line;
	usec_t last_work, last_cancel; /* by output_clock() */
	int cancels_since_work;
	struct logs_speed prompt, generation;
};

enum life_state {
	LIFE_STARTING,
	LIFE_READY,
	LIFE_ENDED,
};

struct life {
	char model[LOGS_NAME_SIZE];
	enum life_state state;
	enum logs_life_end how;
	struct moment start, ready, end;
	bool start_known; /* start is when a request asked for the model */
	bool proxied;	  /* llama-swap has a line about it */
	unsigned epoch;	  /* which run of llama-swap */

	int port; /* the one that llama-swap polls */
	int polls, poll_status;
	struct quote poll_line, ready_line;
	bool health_checked; /* the polls are known to be no requests */
	bool left_alone;     /* it exited without being stopped */
	bool stop_asked;
	bool stuck; /* it ignored SIGTERM */
	struct claim exit;
	struct claim told; /* why llama-swap or systemd says it failed */

	struct output output;
	enum logs_tie tie;

	int requests;
	int64_t largest_reply;
	bool from_webui;
	bool reloaded; /* soon after another model had evicted it */
	bool thrashed; /* one of many such */

	bool counts;	     /* it has a line within the window */
	bool failure_counts; /* a line of its failure is */
	bool ready_counts, no_gpu_counts, hang_counts;
	size_t users;  /* requests and faults that point here */
	size_t totals; /* its model's place in the result, plus one */
	struct finding *finding;
	bool reported, no_gpu_reported, thrash_reported;
	uint64_t id; /* by which kept requests find it */
};

struct request {
	struct logs_request facts;
	struct quote line;
	struct quote mark_lines[2];
	unsigned marks;	   /* 1 << enum mark */
	bool from_server;  /* llama-server's view of it, whose duration is a second off at most */
	bool during_stop;  /* of llama-swap */
	bool stale_config; /* llama-swap had refused a reload */
	bool dropped;	   /* the proxy's log has it too */
	struct life *life;
};

struct fault {
	struct claim claim;
	struct quote second_line;
	const struct rule *rule; /* NULL if a sequence of lines showed it */
	char model[LOGS_NAME_SIZE];
	usec_t uptime;
	bool counts;
	bool estimated; /* its time comes from its uptime */
	bool explained; /* a life's finding covers it */
	bool matched;	/* with its request */
	bool reported;
	struct life *life;
	struct finding *finding;
};

/* How long recent requests ran before their clients left. */
struct durations {
	int32_t ms[1024];
	size_t n; /* ever added; the oldest is overwritten */
};

struct pending_mark {
	struct quote line;
	struct life *life;
	int count;
};

/* One host, or one input without clock times. */
struct site {
	char host[72];
	bool timed;
	bool proxied;	     /* it has lines of llama-swap's */
	bool live;	     /* a history of the llama-swap that runs now */
	const char *model;   /* a history of this model alone */
	struct moment last;  /* event */
	struct moment asked; /* the last request for a model */
	uint64_t task_seq;   /* of the last task that the server began */

	VEC(struct life *) lives;
	VEC(struct request) requests;
	VEC(struct fault) faults;
	size_t lives_after_judging;

	struct life *current;  /* the last to become ready, or to fail at that */
	struct life *embedder; /* the last that an embedding request loaded */
	struct life *printing; /* the one that llama-server's lines belong to */
	unsigned epoch;
	int64_t reloads, reload_score; /* in a row */
	bool stale_config;

	struct pending_mark marks[MARKS];
	struct request unlogged; /* known by its status alone, until its Request line comes */
	bool unlogged_counts;
	bool logs_requests; /* its log level lets Request lines through */
	struct durations left, finished;

	struct {
		struct quote line; /* llama-swap was told to stop */
		bool counts, orderly, reported;
	} stop;
};

static inline struct moment moment_of(const struct event *e)
{
	return (struct moment){e->seq, e->time};
}

/* Whether two lines are at most that long apart, or where a time is missing, that many events. */
bool near(struct moment a, struct moment b, usec_t time, uint64_t events);

/* The most that lies between the lines of one happening. */
static inline bool together(struct moment a, struct moment b)
{
	return near(a, b, 2 * SEC, 12);
}

void quote_set(struct quote *q, const struct event *e);
/* With the cause, the summary and the detail of the event's row. */
void claim_set(struct claim *c, const struct event *e);
/* Adds the line to the evidence, unless it is empty or already there. */
void quote_cite(const struct quote *q, struct finding *f);
/* A finding that says what the claim says; without evidence yet. */
struct finding *claim_finding(const struct claim *c, const char *model);

struct life *life_new(struct site *site, const struct event *e);
void life_end(struct life *life, enum logs_life_end how, const struct event *e);
/* Its model, else its file, else NULL. */
const char *life_name(const struct life *life);

static inline bool life_failed(const struct life *life)
{
	return life->how == LOGS_NEVER_READY || life->how == LOGS_DIED;
}

/* Points *ref at the life, or at none, and keeps that life from being dropped meanwhile. */
void life_hold(struct life **ref, struct life *life);

/* Adds the event as a fault, or to the last one if it only continues that. */
struct fault *fault_add(struct site *site, const struct event *e, struct life *life);

void site_free(struct site *site);

static inline struct life *newest_life(const struct site *site)
{
	return site->lives.n ? site->lives.items[site->lives.n - 1] : NULL;
}

/* Walks a site's lives from the newest. */
#define life_foreach_back(name, site)                                                   \
	for (struct life **at_ = vec_last(&(site)->lives), *name; at_ && (name = *at_); \
	     at_ = at_ > (site)->lives.items ? at_ - 1 : NULL)
