/* What a benchmark found. Speeds are in tokens a second and sizes in bytes; 0 means unknown. */
#pragma once

#include "base/clock.h"

enum band {
	BAND_SLUGGISH,
	BAND_ACCEPTABLE, /* from 10 tokens a second */
	BAND_SNAPPY,	 /* from 20 */
};

enum band band_of(double tokens_per_second);
const char *band_name(enum band band);

/* A speed over several runs. */
struct rate {
	double mean;
	double spread; /* the standard deviation between runs */
};

/* Whether a is ahead of b by more than both spreads, and than two starts of one server differ. */
bool rate_beats(struct rate a, struct rate b);

/* What generating one token takes; see speed.h. All zeroes if that is unknown. */
struct work {
	int64_t gpu_bytes, host_bytes; /* of weights read */
	double gpu_bandwidth;
	int gpu_layers;
	int shared_layers; /* how often a token leaves the GPU for experts or a cache */
};

struct bench_result {
	usec_t time;
	char *model;
	char *machine; /* its cards, or "CPU" */
	char *build;   /* as the server names it; may be empty */
	char *flags;   /* without the model's path and where the server listens */
	struct rate prompt, generation;
	double sag; /* the share of its speed that the long run lost against the short one */
	usec_t load_time;
	int64_t vram, vram_predicted;
	struct work work;
	bool runner_up; /* a value that lost a sweep */
};

void bench_result_done(struct bench_result *result);
