/* Samples the free memory of this machine's cards while requests run. */
#pragma once

#include <pthread.h>

#include "base/alloc.h"
#include "gpu/gpu.h"

struct card_use {
	char name[sizeof(((struct gpu *)0)->name)];
	uint64_t total;
	uint64_t free_before, least_free, free_after;
};

/* All zeroes is one that has not run. Read the figures only once it has stopped. */
struct watch {
	VEC(struct card_use) cards;
	int64_t samples;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool running;
};

/* Returns at once: even the first sample, which has to start the driver, is taken aside. */
void watch_start(struct watch *w);
void watch_stop(struct watch *w);
void watch_done(struct watch *w);
