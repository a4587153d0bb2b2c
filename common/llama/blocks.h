/*
 * The blocks that a model's graph is made of. Each follows llama.cpp's own step for step, since
 * the order of the steps decides the holes in the buffer. Which blocks a layer has is read from
 * its tensors. All results are f32 unless said otherwise.
 */
#pragma once

#include "llama/context.h"

#define F32 sizeof(float)
#define F16 sizeof(uint16_t)

/* The inputs that all layers of one cache share. */
struct cache_inputs {
	tensor mask, k_cells, v_cells, k_rotation, v_rotation;
};

struct builder {
	struct graph *g;
	const struct context *c;
	const struct llama_model *model;
	uint64_t tokens;  /* in the batch, a multiple of the slots */
	uint64_t outputs; /* tokens that logits are wanted for */

	unsigned index;			 /* of the layer being built */
	const struct llama_layer *layer; /* that layer, or the tensors outside the blocks */
	tensor positions, output_ids;
	tensor state_ids, other_state_ids; /* of the slots in the batch, and of the rest */
	tensor host_rope_factors;	   /* a weight that all layers on the host share */
	tensor input_norm;		   /* a weight that two blocks of this layer may share */
	tensor query_scale;		   /* by position, for the layers without rope */
	struct cache_inputs caches[2];	   /* whole context; sliding window */

	/* The fused steps of each layer, whose devices decide whether they are used. */
	tensor flash_steps[MAX_LAYERS], delta_steps[MAX_LAYERS];
};

static inline uint64_t bytes_of(const struct builder *b, tensor t)
{
	return graph_at(b->g, t)->bytes;
}

static inline bool has(const struct builder *b, enum role role)
{
	return b->layer->weights[role][PART_WEIGHT];
}

/* Bytes of `width` numbers for each token. */
static inline uint64_t batch_bytes(const struct builder *b, uint64_t width)
{
	return times(times(width, b->tokens), F32);
}

/* blocks-basic.c. An operation whose weight the layer lacks returns its input. */

/* The dimensions of a role's weight, row length first. */
const uint64_t *dims_of(const struct builder *b, enum role role);
/* Adds a weight to a step's sources. It draws the step to its device, if the batch is small. */
tensor with_weight(struct builder *b, tensor step, enum role role, enum part part, uint64_t batch);
/* Moves that weight ahead of the other sources, where a product has it. */
void matrix_first(struct builder *b, tensor step);

tensor reshape(struct builder *b, tensor x);
tensor fresh(struct builder *b, tensor x); /* a result of x's size in new memory */
tensor elementwise(struct builder *b, tensor x, tensor other);
tensor concat(struct builder *b, tensor x, tensor y);
tensor apply(struct builder *b, enum role role, enum part part, tensor x); /* x times or plus it */
tensor norm(struct builder *b, enum role role, tensor x);
tensor matmul(struct builder *b, enum role role, tensor x);
/* For x laid out by slot or by head, where ggml counts only `batch` of its rows as the batch. */
tensor matmul_batch(struct builder *b, enum role role, tensor x, uint64_t batch);
/* What a product of `rows` rows takes from the pool, and whether it goes through cuBLAS. */
void product_scratch(struct builder *b, tensor step, const struct ggml_type *type, uint64_t length,
		     uint64_t rows);

/* Each takes a layer's normalised input and returns what is added to the residual. */
tensor attention_block(struct builder *b, tensor x);
tensor recurrent_block(struct builder *b, tensor x);
/* `residual` is x before its normalisation. */
tensor feed_forward_block(struct builder *b, tensor x, tensor residual);
