/*
 * Shares the rows of a large SQLite file among threads, since reading them is mostly waiting for
 * memory. Each thread has a connection and results of its own, and nothing else is written.
 */
#include <pthread.h>
#include <sched.h>

#include "sql.h"
#include "webui/scan.h"
#include "webui/source.h"

#define THREAD_LIMIT 4
#define ROWS_PER_THREAD 10000 /* fewer are read before a thread would be ready */

struct part {
	const struct scan *whole;
	int64_t from, to;
	pthread_t thread;
	bool has_thread;

	int result;
	struct error err;
	struct failures found;
};

static void *scan_part(void *context)
{
	struct part *part = context;
	CLEANUP(webui_freep) struct webui *w = NULL;
	CLEANUP(scan_done)
	struct scan scan = {
		.query = part->whole->query, .found = &part->found, .since = part->whole->since};

	part->result = webui_clone(part->whole->w, &w, &part->err);
	scan.w = w;
	part->result = part->result ?: scan_row_range(&scan, part->from, part->to, &part->err);
	return NULL;
}

static int64_t count_threads(int64_t rows)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return 1;
	return MIN(MIN(CPU_COUNT(&cpus), THREAD_LIMIT), rows / ROWS_PER_THREAD);
}

static int find_rowids(struct db *db, int64_t *ret_first, int64_t *ret_last, struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	const int r = db_query(db, sql_webui_sqlite_rowids, NULL, &q, err) ?: query_step(q, err);

	*ret_first = r > 0 ? query_int(q, 0) : 0;
	*ret_last = r > 0 ? query_int(q, 1) : 0;
	return MIN(r, 0);
}

int scan_in_parallel(struct scan *scan, struct error *err)
{
	struct part parts[THREAD_LIMIT] = {0};
	int64_t first, last;
	int r = find_rowids(scan->w->db, &first, &last, err);
	const int64_t n = first > 0 ? count_threads(last - first) : 1;

	if (r < 0 || n < 2)
		return r ?: scan_row_range(scan, first, last, err);
	for (int64_t i = 0, size = (last - first) / n; i < n; i++) {
		struct part *part = &parts[i];

		part->whole = scan;
		part->from = first + i * size;
		part->to = i + 1 < n ? part->from + size - 1 : last;
		part->has_thread = pthread_create(&part->thread, NULL, scan_part, part) == 0;
		if (!part->has_thread)
			scan_part(part);
	}
	for (struct part *part = parts; part < parts + n; part++)
		if (part->has_thread)
			pthread_join(part->thread, NULL);
	for (struct part *part = parts; part < parts + n; part++) {
		if (r == 0 && part->result < 0)
			r = error_set(err, part->result, "%s", part->err.message);
		scan_merge(scan, &part->found);
		failures_done(&part->found);
	}
	return r;
}
