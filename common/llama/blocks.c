/* A whole model's graph, and the trial graphs by which llama.cpp picks its kernels. */
#include "llama/blocks.h"

#define INDEX sizeof(int32_t)
#define PROBED_LAYERS 16
#define PROBE_TOKENS 16 /* for each slot, when the delta-net kernel is tried on a batch */

static void enter_layer(struct builder *b, unsigned index)
{
	b->index = index;
	b->layer = &b->model->layers[index];
	b->input_norm = 0;
}

static tensor keep(struct builder *b, tensor t)
{
	graph_at(b->g, t)->flags |= TENSOR_KEPT;
	return t;
}

static tensor look_up(struct builder *b, enum role role, uint64_t width)
{
	const tensor ids = graph_input(b->g, b->tokens * INDEX);
	const tensor rows = graph_op(b->g, 0, batch_bytes(b, width), ids);

	return with_weight(b, rows, role, PART_WEIGHT, 0);
}

static tensor output_rows(struct builder *b, tensor x)
{
	return graph_op(b->g, 0, bytes_of(b, x) / b->tokens * b->outputs, x, b->output_ids);
}

/* What is fed to every layer, beside the residual. */
struct side_inputs {
	tensor image;	  /* the deeper parts of an image's embedding */
	tensor per_layer; /* an embedding of the token for each layer */
};

static tensor embed(struct builder *b, struct side_inputs *side)
{
	const struct llama_model *m = b->model;
	const bool image_input = b->c->build >= LLAMA_BUILD_EMBEDDING_INPUT;
	tensor x = look_up(b, TOKEN_EMBD, m->embedding);

	if (image_input && m->input_width > m->embedding) {
		side->image = graph_op(b->g, 0, batch_bytes(b, m->input_width), x);
		x = graph_view(b->g, side->image, bytes_of(b, x));
	}
	if (m->embedding_scale)
		x = elementwise(b, x, 0);
	graph_expand(b->g, x);
	if (image_input)
		graph_expand(b->g, graph_input(b->g, batch_bytes(b, m->input_width)));
	if (m->traits & ARCH_SCALED_INPUT)
		x = elementwise(b, x, 0);
	x = apply(b, TOKEN_TYPES, PART_WEIGHT, x);
	if (has(b, POSITION_EMBD))
		x = elementwise(b, look_up(b, POSITION_EMBD, m->embedding), x);
	if (has(b, LAYER_EMBD)) {
		const tensor rows = look_up(b, LAYER_EMBD, dims_of(b, LAYER_EMBD)[0]);
		const tensor own = elementwise(b, reshape(b, rows), 0);
		const tensor mixed =
			norm(b, LAYER_EMBD_NORM, reshape(b, matmul(b, LAYER_EMBD_PROJ, x)));

		graph_expand(b->g, own);
		side->per_layer = fresh(b, reshape(b, elementwise(b, mixed, own)));
	}
	return m->traits & ARCH_NO_CACHE ? norm(b, TOKEN_NORM, x) : x;
}

/* A prediction layer starts from the next token and the main model's last result. */
static tensor embed_for_prediction(struct builder *b)
{
	const tensor token = look_up(b, TOKEN_EMBD, b->model->embedding);
	const tensor hidden = graph_input(b->g, bytes_of(b, token));

	enter_layer(b, b->c->first_layer);
	return matmul(b, MTP_PROJ,
		      concat(b, norm(b, MTP_EMBD_NORM, token), norm(b, MTP_HIDDEN_NORM, hidden)));
}

static tensor add_side_inputs(struct builder *b, const struct side_inputs *side, tensor x,
			      bool last)
{
	if (side->image && (b->index + 1) * b->model->embedding < b->model->input_width)
		x = elementwise(b, x, reshape(b, side->image));
	if (side->per_layer && has(b, LAYER_GATE)) {
		const tensor own = graph_view(b->g, side->per_layer,
					      batch_bytes(b, dims_of(b, LAYER_GATE)[1]));
		const tensor y =
			elementwise(b, matmul(b, LAYER_GATE, x), last ? output_rows(b, own) : own);

		x = elementwise(b, x, norm(b, LAYER_POST_NORM, matmul(b, LAYER_PROJ, y)));
	}
	return x;
}

/* The block that mixes tokens; in a model with one block a layer, that may be the other kind. */
static tensor mix(struct builder *b, tensor x, tensor normed)
{
	if (b->layer->attends && b->layer->recurrent) {
		const tensor attended = attention_block(b, normed);

		return elementwise(b, attended, recurrent_block(b, norm(b, ATTN_NORM, x)));
	}
	if (b->layer->attends)
		return attention_block(b, normed);
	return b->layer->recurrent ? recurrent_block(b, normed) : feed_forward_block(b, normed, x);
}

/* The sum takes the place of its first term, if it can. */
static tensor add_residual(struct builder *b, tensor y, tensor residual, enum arch_trait swapped)
{
	if (b->model->residual_scale)
		y = elementwise(b, y, 0);
	return b->model->traits & swapped ? elementwise(b, residual, y)
					  : elementwise(b, y, residual);
}

/* After the `last` layer's attention, only the tokens whose logits are wanted go on. */
static tensor build_layer(struct builder *b, tensor x, bool last)
{
	const bool second_block = (has(b, FFN_DOWN) || has(b, EXPERT_DOWN)) &&
				  (b->layer->attends || b->layer->recurrent);
	const bool both_mixers = b->layer->attends && b->layer->recurrent;
	/* With a norm before the second block too, this one ends the first. */
	const bool sandwich = has(b, FFN_NORM) || !has(b, ATTN_NORM);
	const enum role ffn_norm = sandwich ? FFN_NORM : ATTN_POST_NORM;
	tensor normed = norm(b, ATTN_NORM, x);
	tensor y = mix(b, x, normed);

	if (both_mixers) { /* their sum joins the residual before the rows are picked */
		x = elementwise(b, y, x);
		x = last ? output_rows(b, x) : x;
		return elementwise(b, feed_forward_block(b, norm(b, FFN_NORM, x), x), x);
	}
	if (last) {
		y = output_rows(b, y);
		x = output_rows(b, x);
		normed = output_rows(b, normed);
	}
	if (second_block && has(b, ATTN_NORM) && !has(b, ffn_norm)) /* both blocks read one input */
		return elementwise(b, elementwise(b, feed_forward_block(b, normed, x), x), y);
	y = sandwich ? norm(b, ATTN_POST_NORM, y) : y;
	x = norm(b, ATTN_OUT_NORM, add_residual(b, y, x, ARCH_ADDS_MIX_LAST));
	if (!second_block)
		return x;
	y = norm(b, FFN_POST_NORM, feed_forward_block(b, norm(b, ffn_norm, x), x));
	return norm(b, LAYER_OUT_NORM, add_residual(b, y, x, ARCH_ADDS_FFN_LAST));
}

static void build_output(struct builder *b, tensor x, bool keeps_hidden)
{
	const struct context *c = b->c;
	tensor y;

	enter_layer(b, b->model->n_layers);
	if (keeps_hidden)
		x = output_rows(b, keep(b, x));
	if (!(b->model->traits & ARCH_NO_CACHE) && !has(b, OUTPUT_NORM))
		x = norm(b, TOKEN_NORM, x);
	x = keep(b, norm(b, OUTPUT_NORM, x));
	if (b->model->traits & ARCH_NO_LOGITS) {
		graph_expand(b->g, fresh(b, x)); /* pooling transposes it */
		return;
	}
	y = matmul(b, OUTPUT, x);
	/* Room is reserved for a batch of logits, but a chat asks only for each slot's last. */
	if (!c->request.args->embedding)
		graph_at(b->g, y)->scratch = 0;
	if (b->model->capped_logits)
		y = elementwise(b, y, 0);
	graph_expand(b->g, keep(b, y));
}

/* Builds the layers before `end` for a batch of about `tokens`, and gives every step a device. */
static void build(struct builder *b, uint64_t tokens, uint64_t outputs, unsigned end)
{
	const struct context *c = b->c;
	const bool keeps_hidden =
		(b->model->traits & ARCH_KEEPS_HIDDEN) && c->build >= LLAMA_BUILD_MTP;
	struct side_inputs side = {0};
	tensor x;

	graph_reset(b->g);
	b->tokens = roundup(tokens, c->slots);
	b->outputs = outputs < tokens ? outputs : b->tokens;
	b->positions = graph_input(b->g, b->tokens * INDEX);
	b->output_ids = graph_input(b->g, b->outputs * INDEX);
	b->query_scale = graph_input(b->g, b->tokens * F32);
	b->state_ids = graph_input(b->g, c->slots * INDEX);
	b->other_state_ids = graph_view(b->g, b->state_ids, 0);
	if (b->model->rope_factors)
		b->host_rope_factors =
			graph_resident(b->g, TENSOR_WEIGHT, b->model->rope_factors, HOST);
	enter_layer(b, b->model->n_layers);
	x = c->request.kind == CONTEXT_MTP ? embed_for_prediction(b) : embed(b, &side);
	for (unsigned i = c->first_layer; i < end; i++) {
		const bool last = i + 1 == end && !keeps_hidden;

		enter_layer(b, i);
		x = build_layer(b, x, last);
		x = apply(b, LAYER_SCALE, PART_WEIGHT, add_side_inputs(b, &side, x, last));
	}
	build_output(b, x, keeps_hidden);
	graph_assign(b->g);
}

static bool on_own_devices(const struct builder *b, const tensor steps[MAX_LAYERS])
{
	for (unsigned i = 0; i < b->model->n_layers; i++)
		if (steps[i] && graph_at(b->g, steps[i])->device != b->c->layer_devices[i])
			return false;
	return true;
}

/*
 * llama.cpp gives up a fused kernel if, in a trial graph, it lands on another device than its
 * layer. The layers on the host are the first ones, so those tell, unless later ones differ: by
 * sharing a cache, or in a hybrid, where a state on the GPU can draw the attention before it along.
 */
static void probe(const struct context *c, struct graph *g, uint64_t tokens, bool *ret_flash,
		  bool *ret_delta)
{
	struct builder b = {.g = g, .c = c, .model = c->model};
	const unsigned last = c->model->n_layers - 1;
	const bool uneven = c->model->layers[last].cache_layer != last || c->model->conv_state;

	build(&b, tokens, tokens,
	      MIN(c->end_layer, uneven ? MAX_LAYERS : c->first_layer + PROBED_LAYERS));
	*ret_flash = on_own_devices(&b, b.flash_steps);
	*ret_delta = on_own_devices(&b, b.delta_steps);
}

static bool gpu_layers_have_flash(const struct context *c)
{
	for (unsigned i = c->first_layer; i < c->end_layer; i++)
		if (c->model->layers[i].attends && c->layer_devices[i] != HOST &&
		    !(c->flash_types && context_gpu_has_flash(c, i)))
			return false;
	return true;
}

static void choose_kernels(struct context *c, struct graph *g)
{
	const bool automatic = c->flash_attn && c->request.args->flash_attn != 1;
	const bool delta = c->model->recurrent_state && c->build >= LLAMA_BUILD_FUSED_DELTA_NET;
	bool flash = true, steps = true, batches = true, ignored;

	c->flash_types = c->all_quants || context_usual_types(c);
	if (c->flash_attn && !c->flash_types && c->gpu_layers &&
	    (!automatic || type_is_quantised(c->types.v))) {
		/* A usual build would stop or crawl. One that has the kernels takes more memory. */
		c->flash_types = true;
		c->refusal = c->refusal ?: LLAMA_NEEDS_ALL_QUANTS;
	}
	c->fused_steps = c->fused_batches = delta;
	if (c->n_gpus && !c->all_on_gpu && (automatic || delta)) {
		probe(c, g, c->slots, &flash, &steps);
		if (delta)
			probe(c, g, (uint64_t)PROBE_TOKENS * c->slots, &ignored, &batches);
	}
	c->fused_steps &= steps;
	c->fused_batches &= batches;
	if (automatic)
		c->flash_attn = flash && gpu_layers_have_flash(c);
	if (!c->flash_attn && type_is_quantised(c->types.v) && !(c->model->traits & ARCH_NO_CACHE))
		c->refusal = LLAMA_NEEDS_FLASH_ATTN;
}

void context_run_graph(struct context *c, struct graph *g, struct graph_use use[N_DEVICES])
{
	struct builder b = {.g = g, .c = c, .model = c->model};

	choose_kernels(c, g);
	build(&b, c->ubatch, c->outputs, c->end_layer);
	graph_allocate(g, c->pipelined, use);
}
