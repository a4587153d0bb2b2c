/* A thread that probes the cards at a fixed interval, so that reading a stream never waits. */
#include "replay/watch.h"

#include <time.h>

#include "base/clock.h"

#define INTERVAL (100 * MSEC)

static void sample(struct watch *w)
{
	CLEANUP(gpu_set_done) struct gpu_set set = {0};

	gpu_probe(&set);
	if (w->samples && set.n != w->cards.n)
		return;
	for (size_t i = 0; i < set.n; i++) {
		const struct gpu *gpu = &set.gpus[i];
		struct card_use *card = w->samples ? &w->cards.items[i] : vec_push(&w->cards);

		if (!w->samples) {
			memcpy(card->name, gpu->name, sizeof(card->name));
			card->total = gpu->total;
			card->free_before = card->least_free = gpu->free;
		}
		card->least_free = MIN(card->least_free, gpu->free);
		card->free_after = gpu->free;
	}
	w->samples++;
}

/* Waits for the next sample's time or for watch_stop(), and says whether to go on after it. */
static bool wait_a_little(struct watch *w)
{
	const usec_t until = clock_now() + INTERVAL;
	const struct timespec deadline = {until / SEC, until % SEC * 1000};

	pthread_mutex_lock(&w->lock);
	if (w->running)
		pthread_cond_timedwait(&w->wake, &w->lock, &deadline);

	const bool running = w->running;

	pthread_mutex_unlock(&w->lock);
	return running;
}

static void *run(void *context)
{
	struct watch *w = context;

	sample(w);
	for (bool more = w->cards.n; more;) {
		more = wait_a_little(w);
		sample(w);
	}
	return NULL;
}

void watch_start(struct watch *w)
{
	pthread_mutex_init(&w->lock, NULL);
	pthread_cond_init(&w->wake, NULL);
	w->running = true;
	if (pthread_create(&w->thread, NULL, run, w) != 0)
		w->running = false;
}

void watch_stop(struct watch *w)
{
	if (!w->running)
		return;
	pthread_mutex_lock(&w->lock);
	w->running = false;
	pthread_cond_signal(&w->wake);
	pthread_mutex_unlock(&w->lock);
	pthread_join(w->thread, NULL);
}

void watch_done(struct watch *w)
{
	watch_stop(w);
	vec_done(&w->cards);
}
