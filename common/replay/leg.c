/* Runs the exchanges of a round, each but the first on a thread of its own. */
#include "replay/leg.h"

#include <pthread.h>

/* Many threads of the default size would fill a capped address space. */
#define STACK_BYTES (1 * MIB)

/* Until llama-swap has seen a server die, it lists it as running and sends requests to it. */
#define DEATH_NOTICED (200 * MSEC)

struct runner {
	pthread_t thread;
	struct exchange_call call;
	struct exchange x;
	struct error err;
	int result;
	char *record; /* kept in memory until the round ends, so that records do not mix */
	size_t record_len;
};

static void *run(void *context)
{
	struct runner *runner = context;

	runner->result = exchange_run(&runner->call, &runner->x, &runner->err);
	return NULL;
}

static int start_aside(struct runner *runner)
{
	pthread_attr_t attributes;

	runner->call.progress = NULL;
	if (runner->call.record)
		runner->call.record =
			must_exist(open_memstream(&runner->record, &runner->record_len));
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);

	const int r = pthread_create(&runner->thread, &attributes, run, runner);

	pthread_attr_destroy(&attributes);
	if (r != 0)
		runner->result =
			error_set(&runner->err, -r, "cannot start a thread: %s", strerror(r));
	return -r;
}

static void append_record(struct runner *runner, FILE *record)
{
	if (!record)
		return;
	fclose(runner->call.record);
	fwrite(runner->record, 1, runner->record_len, record);
	free(runner->record);
}

int leg_round(struct leg *leg, const struct exchange_call *call, size_t parallel, struct error *err)
{
	AUTOFREE struct runner *runners = xcalloc(parallel, sizeof(*runners));
	AUTOFREE bool *started = xcalloc(parallel, sizeof(*started));
	bool died = false;
	int r = 0;

	for (size_t i = 0; i < parallel; i++) {
		runners[i].call = *call;
		started[i] = i > 0 && start_aside(&runners[i]) == 0;
	}
	run(&runners[0]);
	for (size_t i = 0; i < parallel; i++) {
		if (started[i])
			pthread_join(runners[i].thread, NULL);
		if (i > 0)
			append_record(&runners[i], call->record);
		died |= runners[i].x.outcome == OUTCOME_CUT || runners[i].x.http_status == 502;
		if (runners[i].result < 0)
			r = error_set(err, runners[i].result, "%s", runners[i].err.message);
		else
			leg_take(leg, &runners[i].x);
	}
	if (died)
		clock_sleep(DEATH_NOTICED);
	return r;
}

void leg_take(struct leg *leg, struct exchange *x)
{
	leg->failed += exchange_failed(x);
	*vec_push(&leg->runs) = TAKE(*x);
}

const struct exchange *leg_shown(const struct leg *leg)
{
	vec_foreach(x, &leg->runs)
		if (exchange_failed(x))
			return x;
	return leg->runs.items;
}

void leg_done(struct leg *leg)
{
	vec_foreach(x, &leg->runs)
		exchange_done(x);
	vec_done(&leg->runs);
	free(leg->label);
}
