/*
 * A benchmark, from the request to its results.
 *
 *	subject.h -> room.h -> sweep.h -> trial.h -> history.h
 *	what runs    does it   which      process.h,
 *	             fit       values     measure.h
 */
#pragma once

#include "bench/measure.h"
#include "bench/speed.h"

enum trial_state {
	TRIAL_PLANNED,
	TRIAL_MEASURED,
	TRIAL_SKIPPED,
	TRIAL_FAILED,
};

/* One command line: the only one, or a value of a sweep. */
struct trial {
	enum trial_state state;
	char *value; /* of the swept flag, or NULL */
	char *why;   /* it was skipped, or failed */
	struct strv flags;
	bool estimated;
	struct llama_estimate estimate;
	struct speed_range expected;
	struct measurement measurement;
	struct bench_result result;
	bool tied; /* no value of the sweep is clearly faster */
};

/* All zeroes is an empty one. */
struct bench {
	struct report report;
	struct strv notes;
	VEC(struct trial) trials;
	const struct trial *winner; /* NULL if nothing was measured */
	char *swept;		    /* the flag, or NULL */
	bool by_prompt;
	char *entry; /* for llama-swap's config, or NULL */
	char *diff;  /* of that config, or NULL */

	struct history history;
	struct standings fleet;
	size_t rank; /* the winner's place in the fleet, from 1; or 0 */
};

/* Measures. A server that does not fit, start or answer is a finding rather than an error. */
int bench_run(const struct bench_request *request, struct bench *bench, struct error *err);

/* Takes a trial for each model from the timing lines of saved logs. */
int bench_read_logs(char *const *files, struct bench *bench, struct error *err);

/* Ranks the history. A model that has slowed is a finding; with `only`, just that result's is. */
int bench_rank(const struct settings *settings, const struct bench_result *only,
	       struct bench *bench, struct error *err);

void bench_done(struct bench *bench);
