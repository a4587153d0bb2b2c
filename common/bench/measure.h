/* The runs of a benchmark against a server that is ready, and their statistics. */
#pragma once

#include "bench/request.h"
#include "bench/result.h"
#include "report/report.h"

#define WARM_UP_TOKENS 50
#define SHORT_RUN_TOKENS 150
#define LONG_RUN_TOKENS 300

struct endpoint {
	const char *url; /* of llama-server or llama-swap */
	const char *token;
	const char *model;
	const char *label; /* for progress */
	int64_t context;   /* of a slot, or 0 */
	/* The server's recent output, allocated, or NULL; for a reply that has no timings. */
	char *(*read_log)(const void *source);
	const void *source;
};

/* A phase of one run, as the server timed it. */
struct timing {
	int64_t tokens;
	double seconds;
};

struct run {
	struct timing prompt, generation;
};

/* All zeroes is an empty one. */
struct measurement {
	VEC(struct run) runs; /* short and long in turn; the warm-up is not among them */
	int64_t replies;      /* that the figures rest on */
	bool from_log;
	struct rate prompt, generation;
	struct rate short_runs, long_runs;
	double sag; /* the share of its speed that the long run lost */
	bool sags;  /* much more than is normal, and not by chance */
};

/*
 * Sends the warm-up and the rounds. If the server fails a request this returns -EREMOTEIO and sets
 * *ret_failure. Other errors, -EINTR among them, come with a message.
 */
int measure(const struct endpoint *endpoint, const struct bench_request *request,
	    struct measurement *ret, struct finding **ret_failure, struct error *err);
void measurement_done(struct measurement *measurement);

/* What a llama-server says about itself; the members stay as they are if it does not answer. */
struct properties {
	char build[64];
	int64_t context;
};

void properties_read(const char *url, const char *token, struct properties *properties);
