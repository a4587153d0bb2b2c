#include "webui/rates.h"

#include <math.h>
#include <time.h>

#include "base/str.h"

/*
 * An onset needs this many failures, this many times the earlier rate, and a log-likelihood gain
 * that chance gives to fewer than one in a hundred models whose rate never changed.
 */
#define ONSET_FAILURES 3
#define ONSET_FACTOR 3
#define ONSET_GAIN 7.5

static void tally_add(struct tally *sum, struct tally more)
{
	sum->replies += more.replies;
	sum->failed += more.failed;
}

/* The index of the first day that ends after the time. */
static size_t days_search(const struct days *days, usec_t time)
{
	size_t low = 0, high = days->n;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (days->items[middle].end <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct day_rate *days_find(const struct days *days, usec_t time)
{
	const size_t i = days_search(days, time);

	return i < days->n && days->items[i].start <= time ? &days->items[i] : NULL;
}

static struct day_rate local_day(usec_t time)
{
	const time_t seconds = time / SEC;
	struct tm now;

	localtime_r(&seconds, &now);

	struct tm first = {.tm_year = now.tm_year, .tm_mon = now.tm_mon, .tm_isdst = -1};
	struct tm next = first;

	first.tm_mday = now.tm_mday;
	next.tm_mday = now.tm_mday + 1;

	const usec_t start = mktime(&first) * SEC, end = mktime(&next) * SEC;

	/* Where clocks change at midnight, mktime() may pick the other one. */
	return (struct day_rate){.start = MIN(start, time), .end = MAX(end, time + 1)};
}

/* Adds to the day of that time, and returns it. A day that is new is a copy of like, if that is
 * given. */
static const struct day_rate *days_add(struct days *days, usec_t time, struct tally one,
				       const struct day_rate *like)
{
	const size_t i = days_search(days, time);

	if (i == days->n || days->items[i].start > time) {
		vec_push(days)->start = 0;
		memmove(&days->items[i + 1], &days->items[i],
			(days->n - 1 - i) * sizeof(*days->items));
		days->items[i] = like ? (struct day_rate){like->start, like->end} : local_day(time);
	}
	tally_add(&days->items[i].tally, one);
	return &days->items[i];
}

static struct model_rate *model_rate(struct rates *rates, const char *model)
{
	vec_foreach(rate, &rates->models)
		if (streq(rate->model, model))
			return rate;
	vec_push(&rates->models)->model = xstrdup(model);
	return vec_last(&rates->models);
}

void rates_add(struct rates *rates, const char *model, usec_t start, bool failed)
{
	struct model_rate *rate = model_rate(rates, model);
	const struct tally one = {.replies = 1, .failed = failed};

	tally_add(&rates->tally, one);
	tally_add(&rate->tally, one);
	if (start)
		days_add(&rate->days, start, one, days_add(&rates->days, start, one, NULL));
}

static void days_merge(struct days *days, const struct days *more)
{
	vec_foreach(day, more)
		days_add(days, day->start, day->tally, day);
}

void rates_merge(struct rates *rates, const struct rates *more)
{
	tally_add(&rates->tally, more->tally);
	days_merge(&rates->days, &more->days);
	vec_foreach(other, &more->models) {
		struct model_rate *rate = model_rate(rates, other->model);

		tally_add(&rate->tally, other->tally);
		days_merge(&rate->days, &other->days);
	}
}

static double share(struct tally t)
{
	return (double)t.failed / (double)t.replies;
}

static double log_likelihood(struct tally t)
{
	if (t.failed == 0 || t.failed == t.replies)
		return 0;
	return (double)t.failed * log(share(t)) +
	       (double)(t.replies - t.failed) * log(1 - share(t));
}

/* The split into earlier and later days that explains the failures best. */
static void find_onset(struct model_rate *rate)
{
	struct tally all = {0}, before = {0};
	double best = ONSET_GAIN;

	vec_foreach(day, &rate->days)
		tally_add(&all, day->tally);
	vec_foreach(day, &rate->days) {
		const struct tally after = {all.replies - before.replies,
					    all.failed - before.failed};
		const double gain =
			log_likelihood(before) + log_likelihood(after) - log_likelihood(all);

		if (gain > best && after.failed >= ONSET_FAILURES &&
		    share(after) >= ONSET_FACTOR * share(before)) {
			best = gain;
			rate->onset = day->start;
			rate->before = before;
			rate->after = after;
		}
		tally_add(&before, day->tally);
	}
}

static int compare_failures(const void *a, const void *b)
{
	const struct model_rate *x = a, *y = b;

	return (x->tally.failed < y->tally.failed) - (x->tally.failed > y->tally.failed)
		       ?: strcmp(x->model ?: "", y->model ?: "");
}

void rates_finish(struct rates *rates)
{
	vec_foreach(rate, &rates->models)
		find_onset(rate);
	vec_sort(&rates->models, compare_failures);
}

void rates_done(struct rates *rates)
{
	vec_foreach(rate, &rates->models) {
		free(rate->model);
		vec_done(&rate->days);
	}
	vec_done(&rates->models);
	vec_done(&rates->days);
}
