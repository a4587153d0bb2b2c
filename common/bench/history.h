/* Every benchmark made on this machine, in a SQLite file in the state folder. */
#pragma once

#include "base/alloc.h"
#include "base/settings.h"
#include "bench/result.h"
#include "gpu/gpu.h"

/* All zeroes is an empty one. */
struct history {
	VEC(struct bench_result) results; /* oldest first */
};

/* Reads the history without changing it. A machine that has none yet gives an empty one. */
int history_load(const struct settings *settings, struct history *ret, struct error *err);
void history_done(struct history *history);

/* Stores a result, creating the file if need be. */
int history_add(const struct settings *settings, const struct bench_result *result,
		struct error *err);

/* The name under which results on these cards are kept, allocated: "RTX 3090 + Tesla P40". */
char *history_machine(const struct gpu_set *gpus);

/* A model's place in the fleet. */
struct standing {
	const struct bench_result *latest;
	/* The same flags on an earlier build, if the model was clearly faster there; else NULL. */
	const struct bench_result *before;
};

struct standings {
	VEC(struct standing) list; /* fastest first; points into the history */
};

/* One standing for each model on each machine. */
void history_standings(const struct history *history, struct standings *ret);
void standings_done(struct standings *standings);
