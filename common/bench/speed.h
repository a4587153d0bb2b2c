/*
 * The generation speed to expect. A token reads every active weight once, so its time is the bytes
 * on the GPU over the card's bandwidth plus the bytes on the host over the host's. Each side is
 * then scaled by what the history shows that this machine achieves.
 */
#pragma once

#include "bench/history.h"
#include "llama/estimate.h"

/* How one side, GPU or host, compares with the nominal figures. */
struct speed_side {
	double slowness; /* the time it takes over the nominal time */
	double doubt;	 /* the factor by which that may be off, either way */
	size_t results;	 /* how many it rests on */
};

struct speed_model {
	struct speed_side gpu, host;
};

struct speed_range {
	double low, likely, high; /* tokens a second, early in a chat; zeroes for unknown work */
};

/* The work of the server that was estimated on these cards. */
struct work speed_work(const struct llama_estimate *estimate, const struct gpu_set *gpus);

/* False for unknown work, and for a model so small that bandwidth is not what limits it. */
bool speed_is_modelled(struct work work);

/* Learns from the results on cards like these. The history may be empty. */
struct speed_model speed_calibrate(const struct history *history, const struct gpu_set *gpus);

struct speed_range speed_expect(const struct speed_model *model, struct work work);
