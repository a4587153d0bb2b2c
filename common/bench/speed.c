#include "bench/speed.h"

#include <math.h>

/* The nominal machine: kernels that reach most of the card's bandwidth, and two channels of RAM. */
#define GPU_EFFICIENCY 0.65
#define GPU_LAYER_SECONDS 60e-6	    /* to launch a layer's kernels */
#define SHARED_LAYER_SECONDS 150e-6 /* to hand a layer to the host's threads and take it back */
#define HOST_BANDWIDTH 35e9
#define UNKNOWN_GPU_BANDWIDTH 500e9

/* How far off a side may be: before any result, at best, and for a card that is only a size. */
#define GPU_DOUBT 1.35
#define HOST_DOUBT 1.9
#define LEAST_DOUBT 1.1
#define UNKNOWN_GPU_DOUBT 2.0

/* Only this many of the newest results count, so that a change of hardware is soon learnt. */
#define RESULTS_MAX 32

struct work speed_work(const struct llama_estimate *estimate, const struct gpu_set *gpus)
{
	struct work work = {
		.gpu_bytes = (int64_t)estimate->gpu_read,
		.host_bytes = (int64_t)estimate->host_read,
		.gpu_layers = (int)estimate->gpu_layers,
		.shared_layers = (int)MIN(estimate->cpu_expert_layers, estimate->gpu_layers),
	};
	double bytes = 0, seconds = 0;

	/* With --no-kv-offload every layer goes to the host for its cache, too. */
	if (estimate->host.kv && !estimate->gpu.kv && estimate->gpu_layers > estimate->layers / 2)
		work.shared_layers += work.gpu_layers;
	/* Cards take turns, each reading its own share. */
	for (size_t i = 0; i < MIN(gpus->n, estimate->n_devices); i++) {
		if (gpus->gpus[i].bandwidth <= 0)
			return work;
		bytes += (double)estimate->devices[i].use.model;
		seconds += (double)estimate->devices[i].use.model / gpus->gpus[i].bandwidth;
	}
	work.gpu_bandwidth = seconds > 0 ? bytes / seconds : 0;
	return work;
}

bool speed_is_modelled(struct work work)
{
	return (double)work.gpu_bytes + (double)work.host_bytes >= 128 * MIB;
}

static double gpu_seconds(struct work work)
{
	const double bandwidth =
		work.gpu_bandwidth > 0 ? work.gpu_bandwidth : UNKNOWN_GPU_BANDWIDTH;

	return (double)work.gpu_bytes / (GPU_EFFICIENCY * bandwidth) +
	       work.gpu_layers * GPU_LAYER_SECONDS;
}

static double host_seconds(struct work work)
{
	return (double)work.host_bytes / HOST_BANDWIDTH + work.shared_layers * SHARED_LAYER_SECONDS;
}

struct samples {
	double items[RESULTS_MAX];
	size_t n;
};

static void add_sample(struct samples *samples, double slowness)
{
	if (samples->n < RESULTS_MAX && slowness > 0)
		samples->items[samples->n++] = log(slowness);
}

static int ascending(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/*
 * The median, so that one run on a busy machine changes little. The doubt is the samples' own
 * scatter, plus a part of the prior doubt that shrinks with each of them.
 */
static struct speed_side summarise(struct samples *samples, double prior_doubt)
{
	const size_t n = samples->n;
	double *items = samples->items;

	if (!n)
		return (struct speed_side){1, prior_doubt, 0};
	qsort(items, n, sizeof(*items), ascending);

	const double median = (items[(n - 1) / 2] + items[n / 2]) / 2;
	const double scatter = MAX(median - items[n / 5], items[n - 1 - n / 5] - median);
	const double doubt = exp(hypot(scatter, log(prior_doubt) / (double)(n + 1)));

	return (struct speed_side){exp(median), MAX(doubt, LEAST_DOUBT), n};
}

/* Whether the work ran on cards like these, going by their bandwidth. */
static bool same_cards(struct work work, const struct gpu_set *gpus)
{
	double least = INFINITY, most = 0;

	for (size_t i = 0; i < gpus->n; i++) {
		least = MIN(least, gpus->gpus[i].bandwidth);
		most = MAX(most, gpus->gpus[i].bandwidth);
	}
	return work.gpu_bandwidth >= 0.99 * least && work.gpu_bandwidth <= 1.01 * most;
}

/*
 * The GPU is learnt from results that ran on it almost alone. The host is learnt from the others:
 * it took what the GPU's part leaves of the time.
 */
struct speed_model speed_calibrate(const struct history *history, const struct gpu_set *gpus)
{
	struct samples on_gpu = {0}, on_host = {0};
	VEC(const struct bench_result *) mixed = {0};
	struct speed_model model;

	for (size_t i = history->results.n; i--;) {
		const struct bench_result *result = &history->results.items[i];
		const double gpu = gpu_seconds(result->work), host = host_seconds(result->work);

		if (!speed_is_modelled(result->work))
			continue;
		if (host > gpu / 2)
			*vec_push(&mixed) = result;
		else if (host < gpu / 10 && same_cards(result->work, gpus))
			add_sample(&on_gpu, 1 / result->generation.mean / (gpu + host));
	}
	model.gpu = summarise(&on_gpu, GPU_DOUBT);
	vec_foreach(item, &mixed) {
		const struct work work = (*item)->work;
		const double left =
			1 / (*item)->generation.mean - model.gpu.slowness * gpu_seconds(work);

		add_sample(&on_host, left / host_seconds(work));
	}
	vec_done(&mixed);
	model.host = summarise(&on_host, HOST_DOUBT);
	return model;
}

struct speed_range speed_expect(const struct speed_model *model, struct work work)
{
	const double gpu = gpu_seconds(work) * model->gpu.slowness;
	const double host = host_seconds(work) * model->host.slowness;
	const bool blind = work.gpu_bandwidth <= 0 && !model->gpu.results;
	const double gpu_doubt = blind ? UNKNOWN_GPU_DOUBT : model->gpu.doubt;

	if (gpu + host <= 0)
		return (struct speed_range){0};
	return (struct speed_range){
		.low = 1 / (gpu * gpu_doubt + host * model->host.doubt),
		.likely = 1 / (gpu + host),
		.high = 1 / (gpu / gpu_doubt + host / model->host.doubt),
	};
}
