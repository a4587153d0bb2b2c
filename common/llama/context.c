/* What one model and its context take on each device. */
#include "llama/context.h"

#define TENSOR_ALIGNMENT 128

static void add_weights(const struct context *c, struct llama_memory devices[N_DEVICES])
{
	for (size_t i = 1; i < c->model->weights.n; i++) {
		const struct llama_weight *weight = &c->model->weights.items[i];
		const unsigned device = c->weight_devices[i];

		if (device != HOST)
			devices[device].model += roundup(weight->gpu_bytes, TENSOR_ALIGNMENT);
		else if (!weight->tied)
			devices[HOST].model += weight->tensor->bytes;
	}
}

static void add_caches(const struct context *c, struct context_use *use)
{
	const bool idle_too = c->build >= LLAMA_BUILD_IDLE_CACHES && !(c->model->traits & ARCH_MTP);

	for (unsigned i = c->first_layer; i < (idle_too ? c->model->n_layers : c->end_layer); i++) {
		struct llama_memory *device = &use->devices[context_cache_device(c, i)];
		uint64_t k, v;

		if (c->model->layers[i].recurrent)
			device->rs +=
				times(context_state_bytes(c), (uint64_t)c->slots * c->snapshots);
		if (!llama_layer_has_cache(c->model, i))
			continue;
		context_cell_bytes(c, i, &k, &v);
		device->kv += times(k + v, (uint64_t)context_layer_cells(c, i) * c->streams);
		use->rotates |=
			context_rotates(c, c->types.k, i) || context_rotates(c, c->types.v, i);
	}
}

/* -sm row shares out every matrix; -sm tensor the caches too, and all cards compute. */
static void split_across(struct context *c, struct context_use *use)
{
	const bool everything = c->request.args->split_mode == LLAMA_SPLIT_TENSOR;
	struct llama_memory all = {0};

	c->assumed |= ASSUMED_SPLIT;
	for (unsigned i = 0; i < c->n_gpus; i++) {
		const struct llama_memory *device = &use->devices[c->gpus[i]];

		all.model += device->model;
		all.kv += device->kv;
		all.rs += device->rs;
		all.compute = MAX(all.compute, device->compute);
	}
	for (unsigned i = 0; i < c->n_gpus; i++) {
		struct llama_memory *device = &use->devices[c->gpus[i]];

		device->model = (uint64_t)((double)all.model * c->shares[i]);
		if (!everything)
			continue;
		device->kv = (uint64_t)((double)all.kv * c->shares[i]);
		device->rs = (uint64_t)((double)all.rs * c->shares[i]);
		device->compute = all.compute;
	}
}

static void add_compute(struct context *c, struct graph *g, struct context_use *use)
{
	const bool padded = (c->model->traits & ARCH_APPROXIMATE) && !c->request.hopeful;
	struct graph_use graph[N_DEVICES];

	context_run_graph(c, g, graph);
	for (unsigned d = 0; d < N_DEVICES; d++) {
		use->devices[d].compute = times(graph[d].buffer, padded ? 3 : 2) / 2;
		use->devices[d].pool = d == HOST ? 0 : MIN(graph[d].pool, MOST_BYTES);
		use->cublas[d] = graph[d].cublas;
	}
}

static void size_batches(struct context *c)
{
	const struct llama_args *args = c->request.args;
	const bool main = c->request.kind == CONTEXT_MAIN;
	const bool drafts = main && (args->mtp || args->draft.path || args->draft.hf_repo);

	c->snapshots = 1;
	if (main && args->mtp && (c->model->traits & ARCH_KEEPS_HIDDEN))
		c->snapshots += (uint32_t)args->draft_max;
	c->outputs = c->ubatch;
	if (c->build >= LLAMA_BUILD_FEW_LOGITS && !args->embedding)
		c->outputs = c->slots * (drafts ? 1 + (uint32_t)args->draft_max : 1);
}

void context_open(const struct context_request *request, struct graph *g, struct context *ret,
		  struct context_use *ret_use)
{
	const struct llama_model *model = request->model;
	const bool mtp = request->kind == CONTEXT_MTP;

	*ret = (struct context){
		.request = *request,
		.model = model,
		.build = request->args->build,
		.first_layer = mtp ? model->n_main_layers : 0,
		.end_layer = mtp ? model->n_layers : model->n_main_layers,
	};
	*ret_use = (struct context_use){0};
	if (model->traits & ARCH_APPROXIMATE)
		ret->assumed |= model->traits & ARCH_UNKNOWN ? ASSUMED_ARCHITECTURE : ASSUMED_GRAPH;
	if (model->unknown_types)
		ret->assumed |= ASSUMED_WEIGHT_TYPE;
	context_place(ret);
	context_size_caches(ret);
	size_batches(ret);
	if (!request->shares_weights)
		add_weights(ret, ret_use->devices);
	add_caches(ret, ret_use);
	if (g)
		add_compute(ret, g, ret_use);
	if (ret->n_gpus > 1 && request->args->split_mode >= LLAMA_SPLIT_ROW)
		split_across(ret, ret_use);
}

void context_done(struct context *c)
{
	free(TAKE(c->weight_devices));
}
