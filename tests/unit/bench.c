/* The speed model, its calibration, and the ranking of a history. */
#include "test.h"

#include <math.h>

#include "bench/speed.h"
#include "gpu/cards.h"

static const struct work on_gpu = {.gpu_bytes = 8 * GIB, .gpu_bandwidth = 484e9, .gpu_layers = 49};
static const struct work shared = {.gpu_bytes = GIB,
				   .host_bytes = GIB,
				   .gpu_bandwidth = 484e9,
				   .gpu_layers = 49,
				   .shared_layers = 48};

static struct bench_result *add(struct history *history, const char *model, const char *build,
				double speed)
{
	struct bench_result *result = vec_push(&history->results);

	*result = (struct bench_result){
		.model = xstrdup(model),
		.machine = xstrdup("GTX 1080 Ti"),
		.build = xstrdup(build),
		.flags = xstrdup("-c 8192"),
		.generation = {speed, 0.1},
		.work = on_gpu,
	};
	return result;
}

static struct speed_range expect(const struct history *history, const char *card, struct work work)
{
	struct gpu gpu;

	card_describe(card, &gpu);

	const struct speed_model model = speed_calibrate(history, &(struct gpu_set){&gpu, 1});

	return speed_expect(&model, work);
}

#define assert_near(value, wanted) assert_true(fabs((value) / (wanted)-1) < 0.02)

TEST(bands_begin_at_10_and_20)
{
	assert_int_equal(band_of(9.9), BAND_SLUGGISH);
	assert_int_equal(band_of(10), BAND_ACCEPTABLE);
	assert_int_equal(band_of(19.9), BAND_ACCEPTABLE);
	assert_int_equal(band_of(19.96), BAND_SNAPPY);
}

TEST(no_range_is_faster_than_the_cards_bandwidth)
{
	const struct speed_range range = expect(&(struct history){0}, "1080 Ti", on_gpu);

	assert_true(0 < range.low && range.low < range.likely && range.likely < range.high);
	assert_true(range.high < 484e9 / (8 * GIB));
	assert_true(expect(&(struct history){0}, "1080 Ti", (struct work){0}).high == 0);
}

TEST(results_move_and_narrow_the_range_and_one_bad_run_does_not)
{
	static const double speeds[] = {20, 20.2, 4, 19.8, 20, 20.1};
	CLEANUP(history_done) struct history history = {0};
	const struct speed_range before = expect(&history, "1080 Ti", on_gpu);

	array_foreach(speed, speeds)
		add(&history, "dense", "b1", *speed);

	const struct speed_range after = expect(&history, "1080 Ti", on_gpu);

	assert_near(after.likely, 20);
	assert_true(after.high / after.low < before.high / before.low / 1.3);
	/* Another card has learnt nothing from them. */
	assert_near(expect(&history, "RTX 4090", on_gpu).likely, before.likely);
}

TEST(the_host_is_learnt_apart_from_the_gpu)
{
	CLEANUP(history_done) struct history history = {0};
	const struct speed_range before = expect(&history, "1080 Ti", on_gpu);

	add(&history, "experts", "b1", 8)->work = shared;
	add(&history, "toy", "b1", 3000)->work = (struct work){.host_bytes = MIB};
	assert_near(expect(&history, "1080 Ti", shared).likely, 8);
	assert_near(expect(&history, "1080 Ti", on_gpu).likely, before.likely);
}

/* The build on which the history's one model was clearly faster, or "". */
static char *faster_build(const struct history *history)
{
	CLEANUP(standings_done) struct standings standings;

	history_standings(history, &standings);
	assert_int_equal(standings.list.n, 1);
	return xstrdup(standings.list.items[0].before ? standings.list.items[0].before->build : "");
}

TEST(only_the_same_work_on_another_build_shows_a_slowdown)
{
	CLEANUP(history_done) struct history history = {0};

	add(&history, "m", "b1", 50);
	add(&history, "m", "b1", 30);
	assert_new_string(faster_build(&history), "");
	add(&history, "m", "b2", 29);
	assert_new_string(faster_build(&history), "");
	str_set(&add(&history, "m", "b3", 20)->flags, xstrdup("-c 65536"));
	assert_new_string(faster_build(&history), "");
	add(&history, "m", "b3", 20)->work.gpu_bytes *= 2;
	assert_new_string(faster_build(&history), "");
	add(&history, "m", "b3", 20)->generation.spread = 12;
	assert_new_string(faster_build(&history), "");
	add(&history, "m", "b3", 20);
	assert_new_string(faster_build(&history), "b1");
}

RUN_TESTS(cmocka_unit_test(bands_begin_at_10_and_20),
	  cmocka_unit_test(no_range_is_faster_than_the_cards_bandwidth),
	  cmocka_unit_test(results_move_and_narrow_the_range_and_one_bad_run_does_not),
	  cmocka_unit_test(the_host_is_learnt_apart_from_the_gpu),
	  cmocka_unit_test(only_the_same_work_on_another_build_shows_a_slowdown))
