/*
 * Connections take the gaps in order, a piece at a time, so that the hash can follow close behind
 * them in the page cache. When no gap is free, a connection takes half of the largest from the
 * one at work on it, so a slow connection never holds up the end.
 */
#include "hub/crew.h"

#include <fcntl.h>
#include <pthread.h>
#include <time.h>

#define BUFFER_BYTES (256 * KIB)
/* Each half is longer than what the first connection may hold unwritten. */
#define MIN_HALF (2 * BUFFER_BYTES)
#define WRITEBACK_BYTES (2 * MIB)
/* Each piece costs a redirect and a handshake. */
#define MIN_PIECE (8 * MIB)
#define MAX_PIECE (128 * MIB)
#define PIECES_PER_CONNECTION 4
/* A connection that brings less than this within the hub's `stall` has stalled. */
#define MIN_TRICKLE KIB
/* Small servers queue only this many connections, and TCP takes a second to try one more again. */
#define MAX_UNANSWERED 5
#define STACK_BYTES MIB

struct crew {
	const struct hub *hub;
	const struct remote *remote;
	int64_t piece;
	pthread_t threads[HUB_MAX_CONNECTIONS];
	size_t n_threads;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t news, progress;
	struct partial *partial;
	int64_t awaited;   /* the prefix that crew_watch() waits for */
	usec_t not_before; /* the server has asked all connections to wait */
	int unanswered;	   /* requests that have brought no byte yet */
	bool stop;
	int failure;
	struct error why;
};

/* One request for one gap. */
struct haul {
	struct crew *crew;
	struct gap *gap;
	int64_t from, to; /* the gap when last seen */
	char *buffer;
	bool answered;
	int64_t held;
	int64_t dirty;	  /* written before `from`, and not yet on its way to the disk */
	int64_t position; /* in the file, of the answer's next byte; -1 before the first */
	int64_t mark;	  /* the position at marked_at */
	usec_t marked_at;
	int failure;
	struct error why;
};

static bool is_over(const struct crew *crew)
{
	return crew->stop || partial_missing(crew->partial) == 0;
}

/* False once the time has come. */
static bool wait_until(struct crew *crew, pthread_cond_t *condition, usec_t time)
{
	const struct timespec until = {time / SEC, time % SEC * 1000};

	return pthread_cond_clockwait(condition, &crew->lock, CLOCK_MONOTONIC, &until) == 0;
}

/* Moves the part of `gap` from `at` on into a free slot, and returns that, if there is one. */
static struct gap *split(struct partial *partial, struct gap *gap, int64_t at)
{
	array_foreach(slot, partial->gaps)
		if (slot->from == slot->to && !slot->taken) {
			*slot = (struct gap){at, gap->to};
			gap->to = at;
			return slot;
		}
	return NULL;
}

static struct gap *claim(struct crew *crew)
{
	struct gap *first = NULL, *largest = crew->partial->gaps;

	array_foreach(gap, crew->partial->gaps) {
		if (!gap->taken && gap->from < gap->to && (!first || gap->from < first->from))
			first = gap;
		if (gap->to - gap->from > largest->to - largest->from)
			largest = gap;
	}
	if (first && first->to - first->from > crew->piece)
		split(crew->partial, first, first->from + crew->piece);
	else if (!first && largest->to - largest->from >= 2 * MIN_HALF)
		first = split(crew->partial, largest, (largest->from + largest->to) / 2);
	if (first)
		first->taken = true;
	return first;
}

/* Sets the disk to work while the rest arrives, so that the sync at the end has little to do. */
static void start_writeback(struct haul *haul)
{
	if (haul->dirty < WRITEBACK_BYTES && haul->from < haul->to)
		return;
	if (haul->dirty)
		sync_file_range(haul->crew->partial->data_fd, haul->from - haul->dirty, haul->dirty,
				SYNC_FILE_RANGE_WRITE);
	haul->dirty = 0;
}

/* Writes what is held, and learns whether the gap has been shortened or the work is over. */
static void flush(struct haul *haul)
{
	struct crew *crew = haul->crew;
	int64_t written = 0;

	while (written < haul->held) {
		const ssize_t n = TEMP_FAILURE_RETRY(
			pwrite(crew->partial->data_fd, haul->buffer + written,
			       (size_t)(haul->held - written), haul->from + written));

		if (n <= 0) {
			haul->failure = error_errno(&haul->why, "cannot write %s",
						    crew->partial->data_path);
			break;
		}
		written += n;
	}
	haul->held = 0;
	haul->from += written;
	haul->dirty += written;

	pthread_mutex_lock(&crew->lock);
	haul->gap->from = haul->from;
	haul->to = crew->stop ? haul->from : haul->gap->to;
	if (partial_prefix(crew->partial) >= crew->awaited)
		pthread_cond_signal(&crew->progress);
	pthread_mutex_unlock(&crew->lock);
	start_writeback(haul);
}

/* Lets the next connection make its request. */
static void note_answer(struct haul *haul)
{
	struct crew *crew = haul->crew;

	if (haul->answered)
		return;
	haul->answered = true;
	pthread_mutex_lock(&crew->lock);
	crew->unanswered--;
	pthread_cond_broadcast(&crew->news);
	pthread_mutex_unlock(&crew->lock);
}

static void check_pace(struct haul *haul)
{
	const usec_t now = clock_monotonic(), stall = haul->crew->hub->stall;

	if (!haul->marked_at || haul->position - haul->mark >= MIN_TRICKLE) {
		haul->mark = haul->position;
		haul->marked_at = now;
	} else if (now - haul->marked_at > stall) {
		haul->failure =
			error_set(&haul->why, -ETIME, "%s: under %s in %s", haul->crew->remote->url,
				  FMT_BYTES(MIN_TRICKLE), FMT_DURATION(stall));
	}
}

static bool on_data(const struct http_response *response, const char *data, size_t size,
		    void *context)
{
	struct haul *haul = context;
	const int64_t len = (int64_t)size;

	if (response->status >= 300)
		return false;
	note_answer(haul);
	if (haul->position < 0)
		haul->position =
			remote_body_offset(haul->crew->remote, response, haul->from, &haul->why);
	if (haul->position < 0) {
		haul->failure = (int)haul->position;
		return false;
	}
	/* A server that ignores ranges starts from the beginning each time. */
	int64_t used = MIN(haul->from + haul->held - haul->position, len);

	while (used < len && haul->from < haul->to && !haul->failure) {
		const int64_t room = MIN(BUFFER_BYTES, haul->to - haul->from) - haul->held;
		const int64_t n = MIN(room, len - used);

		memcpy(haul->buffer + haul->held, data + used, (size_t)n);
		haul->held += n;
		used += n;
		if (n == room)
			flush(haul);
	}
	haul->position += len;
	check_pace(haul);
	return haul->from < haul->to && !haul->failure;
}

static int fetch(struct haul *haul, struct http_response *response)
{
	const struct crew *crew = haul->crew;
	struct http_request request = hub_request(crew->hub, crew->remote->url);
	AUTOFREE char *range = range_header(haul->from, haul->to);
	const int64_t start = haul->from;
	struct error err = {0};
	int r;

	request.headers = (const char *const[]){range, NULL};
	request.on_data = on_data;
	request.context = haul;
	r = hub_try(crew->hub, &request, response, &err);
	flush(haul);
	note_answer(haul);
	if (haul->failure || haul->from == haul->to)
		return haul->failure;
	/* The file is now shorter than the range. */
	if (response->status == 416)
		return error_set(&haul->why, -ESTALE, "%s changed on the server", request.url);
	if (r < 0)
		return error_set(&haul->why, r, "%s", err.message);
	if (haul->from == start || !remote_identity(crew->remote))
		return error_set(&haul->why, -ECONNRESET, "%s: the answer ended early",
				 request.url);
	return 0;
}

static void give_up(struct crew *crew, int failure, const struct error *why)
{
	if (!is_over(crew)) {
		crew->failure = failure;
		crew->why = *why;
	}
	crew->stop = true;
	pthread_cond_broadcast(&crew->news);
	pthread_cond_signal(&crew->progress);
}

/* After a failure: returns the time of this connection's next try, or ends the work. */
static usec_t recover(struct haul *haul, int failure, const struct http_response *response,
		      int64_t failures)
{
	struct crew *crew = haul->crew;
	const usec_t pause = hub_pause(crew->hub, failure, response, failures, &haul->why);
	const usec_t resume = clock_monotonic() + pause;

	if (pause < 0)
		give_up(crew, failure, &haul->why);
	else if (!remote_identity(crew->remote) && haul->from > 0)
		give_up(crew, -ERESTART, &haul->why);
	else if (response->status == 429)
		crew->not_before = MAX(crew->not_before, resume);
	return resume;
}

/* Waits until a request may be made, at `resume` or later. NULL if there is nothing left to take.
 */
static struct gap *next_gap(struct crew *crew, usec_t resume)
{
	while (!is_over(crew)) {
		const usec_t start = MAX(resume, crew->not_before);

		if (clock_monotonic() < start)
			wait_until(crew, &crew->news, start);
		else if (crew->unanswered >= MAX_UNANSWERED)
			pthread_cond_wait(&crew->news, &crew->lock);
		else
			return claim(crew);
	}
	return NULL;
}

static void *work(void *context)
{
	struct crew *crew = context;
	AUTOFREE char *buffer = xmalloc(BUFFER_BYTES);
	int64_t failures = 0, missing = 0;
	usec_t resume = 0;

	pthread_mutex_lock(&crew->lock);
	for (struct gap *gap; (gap = next_gap(crew, resume));) {
		CLEANUP(http_response_done) struct http_response response = {0};
		struct haul haul = {crew, gap, gap->from, gap->to, buffer, .position = -1};

		crew->unanswered++;
		pthread_mutex_unlock(&crew->lock);
		const int r = fetch(&haul, &response);

		pthread_mutex_lock(&crew->lock);
		gap->taken = false;
		/* While any connection gains bytes, the server is worth another try. */
		failures = partial_missing(crew->partial) == missing ? failures + 1 : 1;
		missing = partial_missing(crew->partial);
		if (r < 0 && !is_over(crew))
			resume = recover(&haul, r, &response, failures);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

struct crew *crew_start(const struct hub *hub, const struct remote *remote, struct partial *partial)
{
	struct crew *crew = xcalloc(1, sizeof(*crew));
	/* Answers can be put together only if they can be shown to be of one file. */
	const int64_t connections =
		remote->ranges && remote_identity(remote) ? hub->connections : 1;
	const int64_t share = MAX(howmany(partial_missing(partial), connections), MIN_HALF);
	const int64_t piece = MIN(MAX(share / PIECES_PER_CONNECTION, MIN_PIECE), MAX_PIECE);
	pthread_attr_t attributes;
	int r = 0;

	*crew = (struct crew){
		.hub = hub,
		.remote = remote,
		.piece = connections > 1 ? howmany(share, howmany(share, piece)) : remote->size,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.news = PTHREAD_COND_INITIALIZER,
		.progress = PTHREAD_COND_INITIALIZER,
		.partial = partial,
	};
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	while (r == 0 && crew->n_threads < (size_t)connections) {
		r = pthread_create(&crew->threads[crew->n_threads], &attributes, work, crew);
		crew->n_threads += r == 0;
	}
	pthread_attr_destroy(&attributes);
	if (crew->n_threads == 0) {
		crew->failure = error_set(&crew->why, -r, "cannot start a thread: %s", strerror(r));
		crew->stop = true;
	}
	return crew;
}

bool crew_watch(struct crew *crew, int64_t prefix, usec_t patience, struct partial *ret_copy)
{
	const usec_t until = clock_monotonic() + patience;
	bool working;

	pthread_mutex_lock(&crew->lock);
	crew->awaited = MIN(prefix, crew->partial->size);
	while (!is_over(crew) && partial_prefix(crew->partial) < crew->awaited &&
	       wait_until(crew, &crew->progress, until))
		;
	*ret_copy = *crew->partial;
	working = !is_over(crew);
	pthread_mutex_unlock(&crew->lock);
	return working;
}

int crew_stop(struct crew *crew, struct error *err)
{
	AUTOFREE struct crew *owned = crew;

	pthread_mutex_lock(&crew->lock);
	give_up(crew, 0, &(struct error){0});
	pthread_mutex_unlock(&crew->lock);
	for (size_t i = 0; i < crew->n_threads; i++)
		pthread_join(crew->threads[i], NULL);
	return owned->failure ? error_set(err, owned->failure, "%s", owned->why.message) : 0;
}
