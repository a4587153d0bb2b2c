/* Attention: the projections, the cache's writes and reads, and the scores, fused or not. */
#include "base/str.h"
#include "llama/blocks.h"

#define CELL_INDEX sizeof(int64_t)
#define V_ROTATION 64
/* Partial results of the fused kernel, for each number of a head, on a card with 132 processors. */
#define FLASH_FIXUP (UINT64_C(132) * 2 * 64 * F32)

struct qkv {
	tensor q, k, v;
};

static bool cached(const struct builder *b)
{
	return !(b->model->traits & ARCH_NO_CACHE);
}

/* The positions that one token attends to. */
static uint64_t visible_cells(const struct builder *b)
{
	return cached(b) ? context_layer_cells(b->c, b->index) : b->tokens;
}

static const struct cache_inputs *cache_inputs(struct builder *b)
{
	const struct context *c = b->c;
	struct cache_inputs *in = &b->caches[b->layer->slides];
	const uint64_t mask = times(visible_cells(b), b->tokens);
	const uint64_t k_rotation = b->layer->key_length & -b->layer->key_length;

	if (in->mask)
		return in;
	if (!c->flash_attn)
		in->mask = graph_input(b->g, mask * F32);
	else if (c->build >= LLAMA_BUILD_F16_MASK)
		in->mask = graph_input(b->g, mask * F16);
	else
		in->mask = graph_op(b->g, 0, mask * F16, graph_input(b->g, mask * F32));
	in->k_cells = graph_input(b->g, b->tokens * CELL_INDEX);
	in->v_cells = graph_input(
		b->g, times(b->tokens * CELL_INDEX, c->v_transposed ? b->model->widest_v : 1));
	if (context_rotates(c, c->types.k, b->index))
		in->k_rotation = graph_input(b->g, k_rotation * k_rotation * F32);
	if (context_rotates(c, c->types.v, b->index))
		in->v_rotation = graph_input(b->g, (uint64_t)V_ROTATION * V_ROTATION * F32);
	return in;
}

static tensor rotate(struct builder *b, tensor rotation, tensor x)
{
	const unsigned flags = b->c->build < LLAMA_BUILD_ROTATION_KERNEL ? TENSOR_CUBLAS : 0;

	if (!rotation || !x)
		return x;
	return reshape(b, graph_op(b->g, flags, bytes_of(b, x), rotation, reshape(b, x)));
}

static tensor rope(struct builder *b, tensor x)
{
	const unsigned traits = b->model->traits;
	const bool factors = b->c->layer_devices[b->index] == HOST && !b->layer->slides;

	if ((traits & ARCH_NO_ROPE) ||
	    ((traits & ARCH_WINDOW_ROPE) && b->model->window && !b->layer->slides))
		return x;
	return graph_op(b->g, TENSOR_IN_PLACE, bytes_of(b, x), x, b->positions,
			factors ? b->host_rope_factors : 0);
}

/* Writes the batch's K and V into the cache, and replaces them by all that the cache holds. */
static void through_cache(struct builder *b, const struct cache_inputs *in, struct qkv *x)
{
	const struct context *c = b->c;
	const unsigned owner = b->layer->cache_layer;
	const unsigned device = context_cache_device(c, owner);
	const uint64_t cells = times(context_layer_cells(c, owner), c->streams);
	const uint64_t v_width = (uint64_t)b->layer->kv_heads * b->layer->value_length;
	const tensor cache = graph_resident(b->g, 0, 0, device);
	uint64_t k_cell, v_cell;

	context_cell_bytes(c, owner, &k_cell, &v_cell);
	if (x->k)
		graph_expand(b->g, graph_store(b->g, cache, reshape(b, x->k), in->k_cells));
	if (x->v && v_cell) {
		tensor v = reshape(b, x->v);

		if (c->v_transposed && v_width < b->model->widest_v)
			v = graph_op(b->g, 0, batch_bytes(b, b->model->widest_v), v);
		graph_expand(b->g, graph_store(b->g, cache, v, in->v_cells));
	}
	x->k = graph_view(b->g, cache,
			  times(cells, k_cell) + gpu_padding(c->types.k, b->layer->key_length));
	x->v = graph_view(b->g, cache,
			  times(cells, v_cell ?: k_cell) +
				  gpu_padding(c->types.v, b->layer->value_length));
}

/* The f16 copy that the fused kernel makes of a K and V of any other type. */
static uint64_t f16_copy_bytes(const struct builder *b)
{
	const struct cache_types types = context_layer_types(b->c, b->layer->cache_layer);
	uint64_t width = 0;

	if (types.k->block_bytes != F32 && !streq(types.k->name, "f16"))
		width += roundup(b->layer->key_length, types.k->block_length);
	if (types.v->block_bytes != F32 && !streq(types.v->name, "f16") && !context_v_is_in_k(b->c))
		width += roundup(b->layer->value_length, types.v->block_length);
	return times(times(visible_cells(b), b->c->streams), width * b->layer->kv_heads * F16);
}

static tensor flash_attention(struct builder *b, tensor mask, struct qkv x)
{
	const struct context *c = b->c;
	const uint64_t rows = b->tokens * b->layer->heads;
	const uint64_t bytes = times(rows, b->layer->value_length * F32);
	const bool supported = c->flash_types && context_gpu_has_flash(c, b->index);
	const uint64_t copy = cached(b) ? f16_copy_bytes(b) : 0;
	tensor y;

	if (!cached(b) || c->types.k->block_bytes == F32)
		x.k = graph_op(b->g, 0, bytes_of(b, x.k) / F32 * F16, x.k);
	if (!cached(b) || c->types.v->block_bytes == F32)
		x.v = graph_op(b->g, 0, bytes_of(b, x.v) / F32 * F16, x.v);
	y = graph_op(b->g, supported ? 0 : TENSOR_HOST_ONLY, bytes, x.q, x.k, x.v, mask);
	with_weight(b, y, ATTN_SINKS, PART_WEIGHT, rows);
	graph_at(b->g, y)->scratch = FLASH_FIXUP * b->layer->value_length;
	if (c->build >= LLAMA_BUILD_RESERVED_SCRATCH)
		graph_at(b->g, y)->gpu_extra = copy;
	else
		graph_at(b->g, y)->scratch += copy;
	b->flash_steps[b->index] = y;
	y = reshape(b, y);
	if (has(b, ATTN_V_B))
		y = reshape(b, fresh(b, matmul_batch(b, ATTN_V_B, y, b->tokens)));
	return y;
}

static tensor plain_attention(struct builder *b, tensor mask, struct qkv x)
{
	const struct context *c = b->c;
	const struct ggml_type *f32 = cached(b) ? NULL : ggml_type_by_name("f32");
	const uint64_t rows = b->tokens * b->layer->heads;
	const uint64_t cells = visible_cells(b);
	const struct ggml_type *v_type = context_v_is_in_k(c) ? c->types.k : c->types.v;
	const uint64_t v_cell = b->layer->kv_heads * ggml_row_bytes(v_type, b->layer->value_length);
	tensor y = graph_op(b->g, 0, times(times(rows, cells), F32), x.k, x.q);

	product_scratch(b, y, f32 ?: c->types.k, b->layer->key_length, rows);
	if (graph_at(b->g, y)->flags & TENSOR_CUBLAS) /* the scores come out as f32 */
		graph_at(b->g, y)->scratch = times(rows, b->layer->key_length * F16);
	y = with_weight(b, elementwise(b, y, mask), ATTN_SINKS, PART_WEIGHT, rows);
	if (!cached(b))
		x.v = fresh(b, x.v);
	else if (!c->v_transposed || context_v_is_in_k(c))
		x.v = graph_op(b->g, 0, times(times(cells, c->streams), v_cell), x.v);
	y = graph_op(b->g, 0, times(rows, b->layer->value_length * F32), x.v, y);
	product_scratch(b, y, f32 ?: v_type, cells, rows);
	y = fresh(b, reshape(b, matmul_batch(b, ATTN_V_B, y, b->tokens / c->streams)));
	if (!c->request.args->kv_offload)
		graph_at(b->g, y)->device = HOST;
	return y;
}

/* A layer that reads another's cache has no K and V of its own. */
static tensor attend(struct builder *b, struct qkv x)
{
	const struct cache_inputs *in = cache_inputs(b);
	const bool v_first = cached(b) && !b->model->window;
	tensor y;

	x.q = rotate(b, in->k_rotation, x.q);
	x.k = rotate(b, in->k_rotation, x.k);
	x.v = rotate(b, in->v_rotation, x.v);
	graph_expand(b->g, x.q);
	graph_expand(b->g, v_first ? x.v : x.k);
	graph_expand(b->g, v_first ? x.k : x.v);
	if (cached(b))
		through_cache(b, in, &x);
	x.q = reshape(b, x.q);
	y = b->c->flash_attn ? flash_attention(b, in->mask, x) : plain_attention(b, in->mask, x);
	graph_expand(b->g, y);
	return rotate(b, in->v_rotation, y);
}

/* Latent attention: the cache holds a compressed K and V, and the queries are bent to meet it. */
static tensor latent_attention(struct builder *b, tensor x)
{
	const uint64_t rank = dims_of(b, ATTN_KV_A_NORM)[0];
	const uint64_t rotary = dims_of(b, ATTN_KV_A)[1] - MIN(rank, dims_of(b, ATTN_KV_A)[1]);
	const uint64_t q_rotary = batch_bytes(b, times(rotary, b->layer->heads));
	const tensor q = has(b, ATTN_Q) ? matmul(b, ATTN_Q, x)
					: matmul(b, ATTN_Q_B,
						 norm(b, ATTN_Q_A_NORM, matmul(b, ATTN_Q_A, x)));
	const tensor q_plain = graph_view(b->g, q, bytes_of(b, q) - MIN(q_rotary, bytes_of(b, q)));
	const tensor q_pe = rope(b, graph_view(b->g, q, q_rotary));
	const tensor kv = matmul(b, ATTN_KV_A, x);
	const tensor k_pe = rope(b, graph_view(b->g, kv, batch_bytes(b, rotary)));
	const tensor latent = norm(b, ATTN_KV_A_NORM, graph_view(b->g, kv, batch_bytes(b, rank)));
	const bool rotary_first = b->c->build < LLAMA_BUILD_MLA_ANY_HEADS;
	struct qkv y;

	if (has(b, ATTN_K_B)) {
		const tensor bent = reshape(b, matmul_batch(b, ATTN_K_B, q_plain, b->tokens));

		y.q = rotary_first ? concat(b, q_pe, bent) : concat(b, bent, q_pe);
		y.v = reshape(b, latent);
		y.k = concat(b, y.v, k_pe);
	} else { /* older conversions cache every head in full */
		const tensor full = matmul(b, ATTN_KV_B, latent);
		const uint64_t v_width = (uint64_t)b->layer->heads * b->layer->value_length;

		y.q = concat(b, q_plain, q_pe);
		y.v = fresh(b, graph_view(b->g, full, batch_bytes(b, v_width)));
		y.k = concat(b, graph_view(b->g, full, bytes_of(b, q_plain)),
			     graph_op(b->g, 0, q_rotary, k_pe));
	}
	return matmul(b, ATTN_OUT, attend(b, y));
}

/* A projection, to the width that the header states even if the layer has no matrix for it. */
static tensor project(struct builder *b, enum role role, tensor x, tensor fused, uint64_t width)
{
	if (has(b, role))
		return matmul(b, role, x);
	if (fused)
		return graph_view(b->g, fused, batch_bytes(b, width));
	return graph_op(b->g, 0, batch_bytes(b, width), x);
}

/* Heads are normalised each by itself, after the reshaping, or all together, before it. */
static tensor normed_heads(struct builder *b, enum role role, tensor x)
{
	if (dims_of(b, role)[0] > b->layer->key_length)
		return reshape(b, norm(b, role, x));
	return norm(b, role, reshape(b, x));
}

tensor attention_block(struct builder *b, tensor x)
{
	const struct llama_layer *layer = b->layer;
	const uint64_t q_width = (uint64_t)layer->heads * layer->key_length;
	const uint64_t k_width = (uint64_t)layer->kv_heads * layer->key_length;
	const uint64_t v_width = (uint64_t)layer->kv_heads * layer->value_length;
	tensor fused, gate = 0, y;
	struct qkv h = {0};

	if (has(b, ATTN_KV_A))
		return latent_attention(b, x);
	fused = has(b, ATTN_QKV) ? matmul(b, ATTN_QKV, x) : 0;
	h.q = project(b, ATTN_Q, x, fused, q_width);
	if (dims_of(b, ATTN_Q)[1] == 2 * q_width) { /* half of it gates the output */
		gate = fresh(b, graph_view(b->g, h.q, batch_bytes(b, q_width)));
		h.q = graph_view(b->g, h.q, batch_bytes(b, q_width));
	} else if (has(b, ATTN_GATE)) {
		gate = matmul(b, ATTN_GATE, x);
	}
	h.q = rope(b, normed_heads(b, ATTN_Q_NORM, h.q));
	if ((b->model->traits & ARCH_SCALED_QUERY) && b->model->window && !layer->slides)
		h.q = elementwise(b, h.q, b->query_scale);
	if (layer->cache_layer == b->index) {
		h.k = project(b, ATTN_K, x, fused, k_width);
		h.v = has(b, ATTN_K) && !has(b, ATTN_V) ? h.k
							: project(b, ATTN_V, x, fused, v_width);
		h.k = rope(b, normed_heads(b, ATTN_K_NORM, h.k));
		h.v = reshape(b, h.v);
		if ((b->model->traits & ARCH_NORMED_V) || (fused && cache_inputs(b)->v_rotation))
			h.v = fresh(b, h.v);
	}
	y = attend(b, h);
	if (gate) {
		gate = elementwise(b, gate, 0);
		y = elementwise(b, y,
				b->model->traits & ARCH_RESHAPED_GATE ? reshape(b, gate) : gate);
	}
	if (!has(b, ATTN_OUT))
		return graph_op(b->g, 0, bytes_of(b, x), y);
	return matmul(b, ATTN_OUT, y);
}
