/* The KV cache and the recurrent state: their types, their lengths and each layer's share. */

#include "base/proc.h"
#include "llama/context.h"

#define CELL_PADDING 256
#define TURBO_MOST_HEADS_A_KEY 5 /* with more, the fork keeps its keys in q8_0 */
#define TURBO2_MODE 7
#define TURBO_FEWEST_LAYERS 8 /* for its layers to differ in type */

static bool is_turbo(const struct ggml_type *type)
{
	return startswith(type->name, "turbo");
}

static bool is_type(const struct ggml_type *type, const char *name)
{
	return streq(type->name, name);
}

/* A type that no known build has lies between the smallest known and f16. */
static const struct ggml_type *cache_type(struct context *c, const char *name)
{
	const struct ggml_type *type = ggml_type_by_name(name);

	if (type && !streq(type->name, name) && strcaseeq(type->name, name))
		c->refusal = LLAMA_MISSPELT_CACHE_TYPE;
	if (type)
		return type;
	c->assumed |= ASSUMED_CACHE_TYPE;
	return ggml_type_by_name(c->request.hopeful ? "turbo2" : "f16");
}

/* The turbo fork overrules the types it is given where they would cost too much accuracy. */
static void apply_turbo_rules(struct context *c)
{
	const char *asymmetric = env_get(c->request.args->env.items, "TURBO_AUTO_ASYMMETRIC");
	const char *mode = env_get(c->request.args->env.items, "TURBO_LAYER_ADAPTIVE");
	const struct llama_layer *first = &c->model->layers[0];

	if (is_turbo(c->types.k) && c->types.k == c->types.v && first->kv_heads &&
	    first->heads / first->kv_heads > TURBO_MOST_HEADS_A_KEY &&
	    !(asymmetric && *asymmetric == '0') && !c->request.hopeful) {
		c->types.k = ggml_type_by_name("q8_0");
		c->assumed |= ASSUMED_TURBO_KEYS;
	}
	if (c->model->n_layers < TURBO_FEWEST_LAYERS)
		return;
	if (mode)
		c->turbo_mode = (int)strtol(mode, NULL, 10);
	else if (is_type(c->types.v, "turbo2"))
		c->turbo_mode = TURBO2_MODE;
}

/* Its modes give the layers at the edges a wider type than the rest. */
static const struct turbo_mode {
	int number;
	unsigned first, last; /* layers at each edge */
	bool keys_too;
	const char *edge, *middle; /* NULL is the type that was asked for */
} turbo_modes[] = {
	{1, 4, 4, true, "q8_0", NULL},	      {2, 0, 8, true, "q8_0", NULL},
	{5, 2, 2, false, "turbo4", "turbo2"}, {6, 0, 8, false, "turbo4", "turbo2"},
	{7, 2, 2, false, "q8_0", "turbo2"},
};

struct cache_types context_layer_types(const struct context *c, unsigned layer)
{
	struct cache_types types = c->types;

	array_foreach(mode, turbo_modes) {
		const bool edge = layer < mode->first || layer + mode->last >= c->model->n_layers;
		const char *name = edge ? mode->edge : mode->middle;

		if (mode->number != c->turbo_mode || !name ||
		    !is_turbo(mode->keys_too ? types.k : types.v))
			continue;
		types.v = ggml_type_by_name(name);
		if (mode->keys_too)
			types.k = types.v;
	}
	return types;
}

/* Upstream's types must divide a head; the turbo types pad it. */
static bool types_divide_heads(const struct context *c)
{
	for (unsigned i = c->first_layer; i < c->end_layer; i++) {
		const struct llama_layer *layer = &c->model->layers[i];

		if (llama_layer_has_cache(c->model, i) &&
		    ((!c->types.k->fork && layer->key_length % c->types.k->block_length) ||
		     (!c->types.v->fork && layer->value_length % c->types.v->block_length)))
			return false;
	}
	return true;
}

static void choose_types(struct context *c)
{
	const struct llama_args *args = c->request.args;
	bool turbo;

	c->types.k = cache_type(c, c->request.own->cache_k);
	c->types.v = cache_type(c, c->request.own->cache_v);
	turbo = is_turbo(c->types.k) || is_turbo(c->types.v);
	if (turbo)
		apply_turbo_rules(c);
	c->all_quants = c->types.k->fork || c->types.v->fork || (c->assumed & ASSUMED_CACHE_TYPE);
	c->flash_attn = (args->flash_attn || turbo) && !(c->model->traits & ARCH_NO_FLASH);
	c->v_transposed = !c->flash_attn;
	if (c->flash_attn && !types_divide_heads(c))
		c->refusal = LLAMA_BAD_CACHE_TYPE;
}

void context_size_caches(struct context *c)
{
	const struct llama_args *args = c->request.args;
	const uint32_t asked = MAX(c->request.ctx ?: c->model->train_ctx, 1u);
	const uint32_t ctx = roundup(asked, CELL_PADDING);
	const bool full_window =
		args->swa_full || ((c->model->traits & ARCH_UNKNOWN) && !c->request.hopeful);
	uint64_t window;

	c->slots = c->request.slots;
	c->streams = args->kv_unified ? 1 : c->slots;
	c->cells = roundup(MAX(ctx / c->streams, 1u), CELL_PADDING);
	c->chat_cells = c->cells;
	if (c->model->conv_state && c->build < LLAMA_BUILD_HYBRID_STREAMS)
		c->cells = (uint32_t)MIN((uint64_t)c->cells * c->streams, INT32_MAX);
	c->ubatch = (uint32_t)(args->ubatch ? MIN(args->ubatch, args->batch) : args->batch);
	c->ubatch = MAX(MIN(c->ubatch, c->model->traits & ARCH_NO_CACHE ? ctx : asked), 1u);
	window = (uint64_t)c->model->window * (args->kv_unified ? c->slots : 1) + c->ubatch;
	c->window_cells =
		full_window ? c->cells : (uint32_t)roundup(MIN(window, c->cells), CELL_PADDING);
	choose_types(c);
}

unsigned context_cache_device(const struct context *c, unsigned layer)
{
	return c->request.args->kv_offload ? c->layer_devices[layer] : HOST;
}

uint32_t context_layer_cells(const struct context *c, unsigned layer)
{
	return c->model->layers[layer].slides ? c->window_cells : c->cells;
}

void context_cell_bytes(const struct context *c, unsigned i, uint64_t *ret_k, uint64_t *ret_v)
{
	const struct llama_layer *layer = &c->model->layers[i];
	const struct cache_types types = context_layer_types(c, i);

	*ret_k = layer->kv_heads * ggml_row_bytes(types.k, layer->key_length);
	if (context_v_is_in_k(c))
		*ret_v = 0;
	else if (c->v_transposed)
		*ret_v = ggml_row_bytes(types.v, c->model->widest_v);
	else
		*ret_v = layer->kv_heads * ggml_row_bytes(types.v, layer->value_length);
}

uint64_t context_state_bytes(const struct context *c)
{
	return times(c->model->conv_state + c->model->recurrent_state, sizeof(float));
}

/* The head sizes that CUDA's flash attention has kernels for. */
static const struct {
	uint32_t key, value;
	uint32_t group; /* query heads for each KV head must be a multiple of this */
	unsigned build;
} flash_kernels[] = {
	{128, 128, 1, 0},
	{256, 256, 1, 0},
	{64, 64, 1, 0},
	{40, 40, 1, 0},
	{72, 72, 1, 0},
	{80, 80, 1, 0},
	{96, 96, 1, 0},
	{112, 112, 1, 0},
	{576, 512, 16, 0},
	{576, 512, 1, LLAMA_BUILD_MLA_ANY_HEADS},
	{512, 512, 1, LLAMA_BUILD_HEAD_512},
	{192, 128, 8, LLAMA_BUILD_HEAD_192},
	{320, 256, 32, LLAMA_BUILD_HEAD_192},
};

bool context_gpu_has_flash(const struct context *c, unsigned i)
{
	const struct llama_layer *layer = &c->model->layers[i];

	for (size_t k = 0; k < ARRAY_SIZE(flash_kernels); k++)
		if (flash_kernels[k].key == layer->key_length &&
		    flash_kernels[k].value == layer->value_length &&
		    layer->heads / layer->kv_heads % flash_kernels[k].group == 0 &&
		    c->build >= flash_kernels[k].build)
			return true;
	return false;
}

bool context_usual_types(const struct context *c)
{
	const struct ggml_type *k = c->types.k;

	if (c->model->traits & ARCH_NO_CACHE)
		return true;
	if (k != c->types.v && !context_v_is_in_k(c))
		return false;
	return is_type(k, "f16") || is_type(k, "q8_0") || is_type(k, "q4_0") || is_type(k, "f32") ||
	       (is_type(k, "bf16") && c->build >= LLAMA_BUILD_BF16_ATTENTION);
}

bool context_rotates(const struct context *c, const struct ggml_type *type, unsigned layer)
{
	if (!type_is_quantised(type) || c->model->mla || (c->model->traits & ARCH_NO_CACHE))
		return false;
	return is_turbo(type) || (c->build >= LLAMA_BUILD_ROTATED_CACHE &&
				  c->model->layers[layer].key_length % 64 == 0);
}
