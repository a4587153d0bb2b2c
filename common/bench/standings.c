/* The fleet, ranked by each model's latest result. */
#include "base/str.h"
#include "bench/history.h"

/* Builds differ by less than this without anything being wrong. */
#define SLOWDOWN_WORTH_TELLING 0.07

static int by_model(const struct bench_result *a, const struct bench_result *b)
{
	return strcmp(a->model, b->model) ?: strcmp(a->machine, b->machine);
}

static int by_model_then_newest(const void *left, const void *right)
{
	const struct bench_result *a = *(struct bench_result *const *)left;
	const struct bench_result *b = *(struct bench_result *const *)right;

	return by_model(a, b) ?: (a < b) - (a > b);
}

static int fastest_first(const void *left, const void *right)
{
	const struct bench_result *a = ((const struct standing *)left)->latest;
	const struct bench_result *b = ((const struct standing *)right)->latest;

	return (a->generation.mean < b->generation.mean) - (a->generation.mean > b->generation.mean)
		       ?: by_model(a, b);
}

/* Takes one older result into account. Only the same work on another build can be compared. */
static void compare(struct standing *standing, const struct bench_result *older,
		    struct strv *builds)
{
	const struct bench_result *latest = standing->latest;

	if (!*older->build || !*latest->build || streq(older->build, latest->build) ||
	    !streq(older->flags, latest->flags) ||
	    older->work.gpu_bytes != latest->work.gpu_bytes ||
	    older->work.host_bytes != latest->work.host_bytes)
		return;
	/* A build is judged by its last result, not by its luckiest. */
	if (strv_contains(builds, older->build))
		return;
	strv_push(builds, older->build);
	if (rate_beats(older->generation, latest->generation) &&
	    latest->generation.mean < older->generation.mean * (1 - SLOWDOWN_WORTH_TELLING) &&
	    (!standing->before || older->generation.mean > standing->before->generation.mean))
		standing->before = older;
}

void history_standings(const struct history *history, struct standings *ret)
{
	VEC(const struct bench_result *) sorted = {0};
	CLEANUP(strv_done) struct strv builds = {0};

	*ret = (struct standings){0};
	vec_foreach(result, &history->results)
		*vec_push(&sorted) = result;
	vec_sort(&sorted, by_model_then_newest);
	vec_foreach(item, &sorted) {
		struct standing *last = vec_last(&ret->list);

		if (last && by_model(last->latest, *item) == 0) {
			compare(last, *item, &builds);
		} else if (!(*item)->runner_up) {
			vec_push(&ret->list)->latest = *item;
			strv_done(&builds);
		}
	}
	vec_done(&sorted);
	vec_sort(&ret->list, fastest_first);
}

void standings_done(struct standings *standings)
{
	vec_done(&standings->list);
}
