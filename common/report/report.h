/* Findings: what the subjects conclude and every program prints. */
#pragma once

#include "base/json.h"
#include "base/str.h"
#include "report/cause.h"

enum confidence {
	CONFIDENCE_POSSIBLE,
	CONFIDENCE_LIKELY, /* the facts agree on it */
	CONFIDENCE_PROVED, /* a line states it */
};

struct evidence {
	char *source; /* "journal", "llama-server", "chat", "config", "arithmetic", … */
	usec_t time;
	char *text;
};

/* A root cause. It owns its strings, and any of them may be NULL. */
struct finding {
	enum cause cause;
	enum status severity;
	enum confidence confidence;
	char *model;
	char *host; /* only where the input holds several */
	usec_t first, last;
	uint64_t count;
	char *summary; /* NULL stands for the cause's general meaning */
	char *fix;     /* NULL stands for the cause's general fix */
	VEC(struct evidence) evidence;
	cJSON *extra; /* more members for its JSON object */
};

/* A source that could not be read, and why. */
struct unread {
	char *source;
	char *reason;
};

/* All zeroes is an empty, healthy report. */
struct report {
	VEC(struct finding *) findings;
	VEC(struct unread) unread;
	bool undecided; /* too little was read to call it healthy */
};

/* A finding outside any report, with a count of 1 and the cause's usual severity. */
struct finding *finding_new(enum cause cause, enum confidence confidence, const char *model);
struct finding *finding_copy(const struct finding *f);
void finding_free(struct finding *f);
DEFINE_CLEANUP(struct finding *, finding_free)

void finding_summary(struct finding *f, const char *format, ...) PRINTF(2, 3);
void finding_fix(struct finding *f, const char *format, ...) PRINTF(2, 3);
void finding_evidence(struct finding *f, const char *source, usec_t time, const char *format, ...)
	PRINTF(4, 5);
/* Widens first and last to include the time, unless that is unknown. */
void finding_seen(struct finding *f, usec_t time);

const char *finding_get_summary(const struct finding *f);
const char *finding_get_fix(const struct finding *f);
const char *confidence_name(enum confidence confidence);

/* Appends a new finding. Its address stays valid as others are added. */
struct finding *report_add(struct report *r, enum cause cause, enum confidence confidence,
			   const char *model);
/* Appends a finding and takes it over. */
struct finding *report_take(struct report *r, struct finding *f);
/* Moves everything in from to the end of r. */
void report_merge(struct report *r, struct report *from);
void report_unread(struct report *r, const char *source, const char *format, ...) PRINTF(3, 4);
/* The first finding with that cause and, unless model is NULL, that model. */
struct finding *report_find(const struct report *r, enum cause cause, const char *model);

/* Puts the worst first and "unexplained" last. Equals keep the order they were added in. */
void report_sort(struct report *r);
/* The worst severity; without findings, ok or unknown. This is the exit code. */
enum status report_status(const struct report *r);
void report_done(struct report *r);

cJSON *evidence_json(const struct evidence *e);
cJSON *finding_json(const struct finding *f);
/* Sorts, and returns {status, findings, unread} for the caller to add its own members to. */
cJSON *report_json(struct report *r);
