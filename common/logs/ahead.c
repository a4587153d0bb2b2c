/*
 * Reads a large file on a second thread, so that finding its lines and their times costs the first
 * thread nothing. The records and their order are those of the source that it wraps.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "logs/lines.h"
#include "logs/source.h"

#define BATCHES 4
#define BATCH_RECORDS 1024
/* The other CPU wrote the batch, so each line is far away until it is asked for. */
#define PREFETCH_RECORDS 6
/* A batch is closed when it may have no room for the largest record. */
#define RECORD_BYTES (2 * LINE_MAX_BYTES)
#define BATCH_BYTES (2 * RECORD_BYTES)

struct batch {
	struct record records[BATCH_RECORDS];
	char bytes[BATCH_BYTES];
	size_t n;
	int status; /* of the last call: 1 if more batches follow */
};

struct ahead {
	struct source source;
	struct source *inner; /* the thread's own until it is joined */
	pthread_t thread;
	bool running, stop;
	sem_t empty, full;
	struct batch *current;
	size_t taken, batches_taken;
	struct batch batches[BATCHES];
};

static inline void keep_span(struct span *s, char **to)
{
	if (!s->len)
		return;
	s->len = MIN(s->len, LINE_MAX_BYTES);
	s->at = memcpy(*to, s->at, s->len);
	*to += s->len;
}

static void fill(struct source *inner, struct batch *b)
{
	char *to = b->bytes;
	size_t n = 0;
	int status = 1;

	while (n < BATCH_RECORDS && to + RECORD_BYTES <= b->bytes + BATCH_BYTES) {
		struct record *r = &b->records[n];

		status = inner->next(inner, r);
		if (status <= 0)
			break;
		/* A line and its names share one LINE_MAX_BYTES, or the names are short. */
		keep_span(&r->text, &to);
		keep_span(&r->host, &to);
		keep_span(&r->program, &to);
		keep_span(&r->unit, &to);
		n++;
	}
	b->n = n;
	b->status = status;
}

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0) /* a signal */
		;
}

static void *read_batches(void *arg)
{
	struct ahead *a = arg;

	for (size_t i = 0;; i++) {
		struct batch *b = &a->batches[i % BATCHES];

		wait_for(&a->empty);
		if (__atomic_load_n(&a->stop, __ATOMIC_RELAXED))
			return NULL;
		fill(a->inner, b);
		sem_post(&a->full);
		if (b->status <= 0)
			return NULL;
	}
}

static int ahead_next(struct source *s, struct record *ret)
{
	struct ahead *a = (struct ahead *)s;

	while (!a->current || a->taken == a->current->n) {
		if (a->current && a->current->status <= 0) {
			s->ended = true;
			return a->current->status;
		}
		if (a->current)
			sem_post(&a->empty);
		wait_for(&a->full);
		a->current = &a->batches[a->batches_taken++ % BATCHES];
		a->taken = 0;
	}
	if (a->taken + PREFETCH_RECORDS < a->current->n) {
		const struct record *soon = &a->current->records[a->taken + PREFETCH_RECORDS];

		__builtin_prefetch(soon->text.at);
		__builtin_prefetch(soon->program.at);
	}
	*ret = a->current->records[a->taken++];
	return 1;
}

static void join(struct ahead *a)
{
	if (!TAKE(a->running))
		return;
	__atomic_store_n(&a->stop, true, __ATOMIC_RELAXED);
	sem_post(&a->empty);
	pthread_join(a->thread, NULL);
}

static void ahead_position(struct source *s, struct strbuf *to)
{
	struct ahead *a = (struct ahead *)s;

	join(a);
	a->inner->position(a->inner, to);
}

static void ahead_free(struct source *s)
{
	struct ahead *a = (struct ahead *)s;

	join(a);
	a->inner->free(a->inner);
	free(a);
}

struct source *source_read_ahead(struct source *inner)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) < 2)
		return inner;

	struct ahead *a = xcalloc(1, sizeof(*a));

	a->source = *inner;
	a->source.next = ahead_next;
	a->source.position = ahead_position;
	a->source.free = ahead_free;
	a->inner = inner;
	sem_init(&a->empty, 0, BATCHES);
	sem_init(&a->full, 0, 0);
	a->running = pthread_create(&a->thread, NULL, read_batches, a) == 0;
	if (a->running)
		return &a->source;
	free(a);
	return inner;
}
