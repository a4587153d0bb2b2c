/* How many replies there were and how many failed, by model and by local day. */
#pragma once

#include "base/alloc.h"
#include "base/clock.h"

struct tally {
	int64_t replies, failed;
};

struct day_rate {
	usec_t start, end;
	struct tally tally;
};

struct days {
	struct day_rate *items; /* oldest first */
	size_t n;
	size_t room;
};

struct model_rate {
	char *model; /* NULL for replies that name none */
	struct tally tally;
	struct days days;

	/* The day from which it clearly fails more often than before, or 0. */
	usec_t onset;
	struct tally before, after;
};

/* All zeroes is an empty one. */
struct rates {
	struct tally tally;
	VEC(struct model_rate) models;
	struct days days;
};

/* A reply without a start counts for its model but for no day. */
void rates_add(struct rates *rates, const char *model, usec_t start, bool failed);
/* Adds everything that more has counted. */
void rates_merge(struct rates *rates, const struct rates *more);
/* Puts the models with the most failures first, and finds their onsets. */
void rates_finish(struct rates *rates);
void rates_done(struct rates *rates);

/* The day that holds the time, or NULL. */
const struct day_rate *days_find(const struct days *days, usec_t time);
