/* What an estimate says about the main context besides its sizes. */
#include "llama/context.h"

/* Generating a token reads every weight once, but of the experts only those it is routed to. */
static void describe_weights(const struct context *c, struct llama_estimate *e)
{
	const struct llama_model *model = c->model;
	bool counted[MAX_LAYERS] = {0};

	for (size_t i = 1; i < model->weights.n; i++) {
		const struct llama_weight *weight = &model->weights.items[i];
		const bool on_host = c->weight_devices[i] == HOST;
		uint64_t bytes = weight->tensor->bytes;

		if (weight->place == PLACE_INPUT || weight->place >= (int)model->n_main_layers)
			continue;
		if (weight->expert && model->experts)
			bytes = bytes / model->experts * model->experts_used;
		*(on_host ? &e->host_read : &e->gpu_read) += bytes;
		if (on_host && weight->expert && weight->place >= 0 && !counted[weight->place]) {
			counted[weight->place] = true;
			e->cpu_expert_layers++;
		}
	}
}

/* Returns the host's growth: saved prompts, and a chat's checkpoints of what cannot be rewound. */
static uint64_t describe_caches(const struct context *c, struct llama_estimate *e)
{
	const struct llama_args *args = c->request.args;
	uint64_t checkpoint = 0, k, v;

	for (unsigned i = 0; i < c->end_layer; i++) {
		if (c->model->layers[i].recurrent)
			checkpoint += context_state_bytes(c);
		if (!llama_layer_has_cache(c->model, i))
			continue;
		context_cell_bytes(c, i, &k, &v);
		if (context_layer_cells(c, i) == c->cells)
			e->kv_per_token += k + v;
		else
			checkpoint +=
				times(k + v, MIN(c->window_cells, c->model->window + c->ubatch));
	}
	if (args->embedding || (c->model->traits & ARCH_NO_CACHE))
		return 0;
	e->checkpoints = times(checkpoint, (uint64_t)args->checkpoints);
	return (uint64_t)MAX(args->cache_ram, 0) * MIB + e->checkpoints;
}

uint64_t context_describe(const struct context *c, struct llama_estimate *e)
{
	describe_weights(c, e);
	e->ctx = (unsigned)MIN((uint64_t)c->chat_cells * c->streams, UINT32_MAX);
	e->slot_ctx = MIN(c->chat_cells, c->model->train_ctx ?: c->chat_cells);
	e->asked_ctx = c->request.ctx ?: c->model->train_ctx;
	e->slots = c->slots;
	e->ubatch = c->ubatch;
	e->layers = c->model->n_layers + 1;
	e->gpu_layers = c->gpu_layers;
	e->flash_attn = c->flash_attn;
	e->fit_cut_ctx = c->request.args->main.ctx == LLAMA_AUTO && c->request.ctx;
	e->fit_cut_layers = c->request.fitted && !c->all_on_gpu;
	e->fit_cut_experts = c->request.fitted && e->cpu_expert_layers;
	return describe_caches(c, e);
}
