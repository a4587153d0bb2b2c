/* The operations that every block is made of. */

#include "llama/blocks.h"

/* From this many rows, a host weight is copied to the GPU for the step. */
#define OFFLOAD_BATCH 32
#define QUANTISED_ROW 512
/* A tile of partial results for each multiprocessor, of a card with 132. */
#define PRODUCT_FIXUP (UINT64_C(132) * 128 * 128 * F32)

static const struct llama_weight *weight_of(const struct builder *b, enum role role, enum part part)
{
	return &b->model->weights.items[b->layer->weights[role][part]];
}

const uint64_t *dims_of(const struct builder *b, enum role role)
{
	static const uint64_t none[GGUF_MAX_DIMS] = {1, 1, 1, 1};

	return has(b, role) ? weight_of(b, role, PART_WEIGHT)->tensor->dims : none;
}

static unsigned runs_on(const struct context *c, unsigned weight_device, uint64_t batch)
{
	const bool offload = batch >= OFFLOAD_BATCH && c->n_gpus && c->request.args->op_offload;

	return weight_device == HOST && offload ? c->gpus[0] : weight_device;
}

tensor with_weight(struct builder *b, tensor step, enum role role, enum part part, uint64_t batch)
{
	const uint32_t index = b->layer->weights[role][part];
	const unsigned home = b->c->weight_devices[index];
	const bool shared = role == ATTN_NORM && part == PART_WEIGHT;
	struct graph_tensor *node = graph_at(b->g, step);
	tensor weight;

	if (!index)
		return step;
	if (node->device == NOWHERE)
		node->device =
			(uint8_t)(node->flags & TENSOR_HOST_ONLY ? HOST
								 : runs_on(b->c, home, batch));
	if (node->device == home)
		return step;
	weight = shared && b->input_norm
			 ? b->input_norm
			 : graph_resident(b->g, TENSOR_WEIGHT, weight_of(b, role, part)->gpu_bytes,
					  home);
	if (shared)
		b->input_norm = weight;
	node = graph_at(b->g, step);
	node->sources[node->n_sources++] = weight;
	return step;
}

void matrix_first(struct builder *b, tensor step)
{
	struct graph_tensor *node = graph_at(b->g, step);
	const tensor last = node->sources[node->n_sources - 1];

	if (!(graph_at(b->g, last)->flags & TENSOR_WEIGHT))
		return;
	memmove(node->sources + 1, node->sources, (node->n_sources - 1u) * sizeof(tensor));
	node->sources[0] = last;
}

tensor reshape(struct builder *b, tensor x)
{
	return graph_view(b->g, x, bytes_of(b, x));
}

tensor fresh(struct builder *b, tensor x)
{
	return graph_op(b->g, 0, bytes_of(b, x), x);
}

tensor elementwise(struct builder *b, tensor x, tensor other)
{
	return graph_op(b->g, TENSOR_IN_PLACE, bytes_of(b, x), x, other);
}

tensor concat(struct builder *b, tensor x, tensor y)
{
	return graph_op(b->g, 0, bytes_of(b, x) + bytes_of(b, y), x, y);
}

tensor apply(struct builder *b, enum role role, enum part part, tensor x)
{
	const struct gguf_tensor *weight = weight_of(b, role, part)->tensor;

	if (!weight)
		return x;
	return with_weight(b, elementwise(b, x, 0), role, part,
			   weight->elements > 1 ? bytes_of(b, x) / F32 / weight->dims[0]
						: b->tokens);
}

tensor norm(struct builder *b, enum role role, tensor x)
{
	if (!has(b, role))
		return x;
	x = b->model->layer_norm ? fresh(b, x) : elementwise(b, x, 0);
	/* llama.cpp ties this step to its layer's device, lest it stay on the previous one's. */
	if ((b->tokens < OFFLOAD_BATCH || b->c->all_on_gpu) && b->index < b->model->n_layers &&
	    role != FFN_POST_NORM)
		graph_at(b->g, x)->device = b->c->layer_devices[b->index];
	return apply(b, role, PART_BIAS, apply(b, role, PART_WEIGHT, x));
}

void product_scratch(struct builder *b, tensor step, const struct ggml_type *type, uint64_t length,
		     uint64_t rows)
{
	struct graph_tensor *node = graph_at(b->g, step);

	if (!type || type_is_quantised(type)) {
		/* The other factor is quantised too, to 9 bytes for 8 numbers. */
		node->scratch = times(roundup(length, QUANTISED_ROW), rows) / 8 * 9 + PRODUCT_FIXUP;
		return;
	}
	node->flags |= TENSOR_CUBLAS;
	if (type->block_bytes == F16)
		node->scratch = times(length, rows) * F16 + node->bytes / F32 * F16;
}

tensor matmul_batch(struct builder *b, enum role role, tensor x, uint64_t batch)
{
	const struct gguf_tensor *weight = weight_of(b, role, PART_WEIGHT)->tensor;
	uint64_t rows;
	tensor y;

	if (!weight)
		return x;
	rows = bytes_of(b, x) / F32 / weight->dims[0];
	y = graph_op(b->g, 0, times(times(weight->dims[1], rows), F32), x);
	matrix_first(b, with_weight(b, y, role, PART_WEIGHT, MIN(rows, batch)));
	product_scratch(b, y, weight->type, weight->dims[0], rows);
	if (role != ROUTER)
		y = apply(b, role, PART_SCALE, y);
	return apply(b, role, PART_BIAS, y);
}

tensor matmul(struct builder *b, enum role role, tensor x)
{
	return matmul_batch(b, role, x, UINT64_MAX);
}
