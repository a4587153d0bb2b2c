/* Which device each layer and each weight goes to: -dev, -sm, -ts, -ngl, -ot and --n-cpu-moe. */
#include <ctype.h>

#include "base/str.h"
#include "llama/context.h"

/* "CUDA1", "ROCm1" and "Vulkan1" are all the second card. */
static unsigned device_by_name(struct context *c, const char *name, size_t length)
{
	const size_t n_gpus = MIN(c->request.gpus->n, (size_t)LLAMA_MAX_GPUS);
	size_t digits = length;
	unsigned long index;

	if (startswith(name, "CPU") || !n_gpus)
		return HOST;
	while (digits && isdigit((unsigned char)name[digits - 1]))
		digits--;
	index = digits < length ? strtoul(name + digits, NULL, 10) : n_gpus;
	if (index < n_gpus)
		return (unsigned)index;
	c->assumed |= ASSUMED_DEVICE;
	return 0;
}

static void add_gpu(struct context *c, unsigned device)
{
	if (device != HOST && !memchr(c->gpus, (int)device, c->n_gpus))
		c->gpus[c->n_gpus++] = (uint8_t)device;
}

static void select_gpus(struct context *c)
{
	const struct llama_args *args = c->request.args;
	const char *list = c->request.own->devices;

	if (!list)
		for (size_t i = 0; i < MIN(c->request.gpus->n, (size_t)LLAMA_MAX_GPUS); i++)
			add_gpu(c, (unsigned)i);
	else if (!streq(list, "none"))
		for (size_t length; *list; list += length + (list[length] == ',')) {
			length = strcspn(list, ",");
			add_gpu(c, device_by_name(c, list, length));
		}
	if (args->split_mode != LLAMA_SPLIT_NONE || !c->n_gpus)
		return;
	if (args->main_gpu >= (int)c->n_gpus)
		c->assumed |= ASSUMED_DEVICE;
	else if (args->main_gpu > 0)
		c->gpus[0] = c->gpus[args->main_gpu];
	c->n_gpus = args->main_gpu >= 0;
}

/* The weights by which layers are dealt out: --fit's, -ts's, or else each card's free memory. */
static float read_split(const struct context *c, float split[LLAMA_MAX_GPUS])
{
	const char *text = c->request.args->tensor_split ?: "";
	float sum = 0;

	for (unsigned i = 0; i < c->n_gpus; i++) {
		const float given = strtof(text, NULL);

		text += strcspn(text, ",/");
		text += strspn(text, ",/");
		if (c->request.fitted)
			split[i] = (float)c->request.fitted->gpus[i].layers;
		else
			split[i] = given > 0 && given < 1e18f ? given : 0;
		sum += split[i];
	}
	if (sum > 0)
		return sum;
	for (unsigned i = 0; i < c->n_gpus; i++) {
		const struct gpu *gpu = &c->request.gpus->gpus[c->gpus[i]];

		split[i] =
			gpu->free > gpu->context ? (float)(gpu->free - llama_bare_context(gpu)) : 1;
		sum += split[i];
	}
	return sum;
}

static unsigned wanted_layers(const struct context *c)
{
	unsigned sum = 0;

	if (!c->request.fitted)
		return c->request.own->gpu_layers < 0 ? LLAMA_ALL_LAYERS
						      : (unsigned)c->request.own->gpu_layers;
	for (unsigned i = 0; i < c->n_gpus; i++)
		sum += c->request.fitted->gpus[i].layers;
	return sum;
}

/* The arithmetic is in floats, as llama.cpp's is, so that a layer on a boundary goes its way. */
static void place_layers(struct context *c)
{
	const unsigned n = c->model->n_layers + 1;
	float split[LLAMA_MAX_GPUS] = {0}, passed = 0;
	const float sum = read_split(c, split);
	unsigned first, layer = 0;

	c->gpu_layers = c->n_gpus ? MIN(wanted_layers(c), n) : 0;
	c->all_on_gpu = c->gpu_layers == n;
	first = n - c->gpu_layers;
	if (c->build < LLAMA_BUILD_OUTPUT_FIRST && first)
		first--; /* the blocks went first, and the output layer last */
	memset(c->layer_devices, HOST, n);
	for (unsigned i = 0; i < c->n_gpus; i++) {
		c->shares[i] = split[i] / sum;
		passed += split[i];
		while (layer < c->gpu_layers && (float)layer / (float)c->gpu_layers < passed / sum)
			c->layer_devices[first + layer++] = c->gpus[i];
	}
}

/* Where --fit puts a weight of a layer that it has given to a GPU. */
static unsigned fitted_device(const struct context *c, const struct llama_weight *weight)
{
	const struct fitted *fitted = c->request.fitted;
	const unsigned layer = (unsigned)weight->place;
	unsigned end = c->model->n_layers + 1 - c->gpu_layers;

	for (unsigned i = 0; i < c->n_gpus; i++) {
		/* The output layer ends the last run, and is never partial. */
		const unsigned partial_end = MIN(end + fitted->gpus[i].layers, c->model->n_layers);
		const unsigned partial = partial_end - fitted->gpus[i].partial;

		end += fitted->gpus[i].layers;
		if (layer >= end)
			continue;
		if (layer == partial && fitted->gpus[i].cut) {
			if (weight->matrix > fitted->gpus[i].kept)
				return i + 1 < c->n_gpus ? c->gpus[i + 1] : HOST;
		} else if (layer >= partial && weight->expert) {
			return HOST;
		}
		break;
	}
	return c->layer_devices[layer];
}

static unsigned weight_device(struct context *c, size_t index)
{
	const struct llama_model_args *own = c->request.own;
	const struct llama_weight *weight = &c->model->weights.items[index];
	const size_t rule = c->request.overridden ? c->request.overridden[index] : 0;

	if (weight->expert && weight->place < own->cpu_moe && (!rule || rule > own->cpu_moe_rank))
		return HOST;
	if (rule) {
		const char *name = own->overrides.items[rule - 1].device;

		return device_by_name(c, name, strlen(name));
	}
	if (weight->place == PLACE_OUTPUT)
		return c->layer_devices[c->model->n_layers];
	if (weight->place < 0)
		return HOST;
	return c->request.fitted ? fitted_device(c, weight) : c->layer_devices[weight->place];
}

static bool has_overrides(const struct context *c)
{
	for (unsigned i = 0; c->request.fitted && i < c->n_gpus; i++)
		if (c->request.fitted->gpus[i].partial)
			return true;
	return c->request.own->overrides.n || c->request.own->cpu_moe;
}

void context_place(struct context *c)
{
	const struct llama_args *args = c->request.args;

	select_gpus(c);
	place_layers(c);
	c->weight_devices = xmalloc(c->model->weights.n);
	for (size_t i = 0; i < c->model->weights.n; i++)
		c->weight_devices[i] = (uint8_t)weight_device(c, i);
	c->pipelined = c->n_gpus > 1 && c->all_on_gpu && args->split_mode == LLAMA_SPLIT_LAYER &&
		       args->kv_offload && !has_overrides(c) && !c->request.no_pipeline;
}
