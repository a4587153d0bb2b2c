#include "bench/result.h"

#include "base/alloc.h"

#define START_TO_START_NOISE 0.03

enum band band_of(double tokens_per_second)
{
	/* Judged as it is shown, so that "20.0" is never called less than snappy. */
	const double shown = tokens_per_second + 0.05;

	return shown >= 20 ? BAND_SNAPPY : shown >= 10 ? BAND_ACCEPTABLE : BAND_SLUGGISH;
}

const char *band_name(enum band band)
{
	static const char *const names[] = {"sluggish", "acceptable", "snappy"};

	return names[band];
}

bool rate_beats(struct rate a, struct rate b)
{
	return a.mean - b.mean > MAX(a.spread + b.spread, START_TO_START_NOISE * a.mean);
}

void bench_result_done(struct bench_result *result)
{
	free(result->model);
	free(result->machine);
	free(result->build);
	free(result->flags);
	*result = (struct bench_result){0};
}
