/* Blocks that carry a state for each slot rather than a cache: Mamba, delta nets, convolutions. */
#include "llama/blocks.h"

#define CHUNK 64       /* tokens that the unfused delta net takes at a time */
#define MAX_CHUNKS 256 /* of a batch larger than any in use */

static uint64_t slot_tokens(const struct builder *b)
{
	return b->tokens / b->c->slots;
}

static tensor slot_matmul(struct builder *b, enum role role, tensor x)
{
	return matmul_batch(b, role, x, slot_tokens(b));
}

/* All slots' states of `elements` each, cleared where a chat starts. */
static tensor open_states(struct builder *b, uint64_t elements)
{
	const uint64_t bytes = times(times(elements, F32), b->c->slots * b->c->snapshots);
	const tensor states = graph_resident(b->g, 0, bytes, context_cache_device(b->c, b->index));

	graph_expand(b->g, graph_store(b->g, states, 0, 0));
	return states;
}

/* Runs `read`, then moves the states of the slots outside the batch: there are none. */
static tensor read_states(struct builder *b, tensor states, tensor read)
{
	tensor others;

	graph_expand(b->g, read);
	others = graph_op(b->g, 0, 0, states, b->other_state_ids);
	graph_expand(b->g, graph_store(b->g, states, others, 0));
	return reshape(b, read);
}

static tensor gather_states(struct builder *b, tensor states)
{
	const uint64_t bytes = bytes_of(b, states) / b->c->snapshots;

	return read_states(b, states, graph_op(b->g, 0, bytes, states, b->state_ids));
}

/* The convolution's input: the slots' last tokens, then the batch. Its end is the next state. */
static tensor with_history(struct builder *b, tensor x)
{
	const tensor states = open_states(b, b->model->conv_state);
	const tensor input = concat(b, gather_states(b, states), reshape(b, x));

	graph_expand(b->g, graph_store(b->g, states, reshape(b, input), 0));
	return input;
}

static tensor convolve(struct builder *b, enum role role, tensor input, uint64_t bytes)
{
	const tensor y =
		with_weight(b, graph_op(b->g, 0, bytes, input), role, PART_WEIGHT, b->tokens);

	return apply(b, role, PART_BIAS, y);
}

static uint64_t state_bytes(const struct builder *b)
{
	return times(times(b->model->recurrent_state, F32), b->c->slots);
}

static uint64_t conv_bytes(const struct builder *b)
{
	const struct llama_model *m = b->model;

	return batch_bytes(b, m->ssm_inner + UINT64_C(2) * m->ssm_groups * m->ssm_state);
}

static tensor mamba(struct builder *b, tensor x)
{
	const uint64_t inner = batch_bytes(b, b->model->ssm_inner);
	const uint64_t head_rows = b->tokens * b->model->ssm_heads;
	const tensor all = slot_matmul(b, SSM_IN, reshape(b, x));
	const tensor input = with_history(b, graph_view(b->g, all, conv_bytes(b)));
	const tensor mixed = elementwise(b, convolve(b, SSM_CONV, input, conv_bytes(b)), 0);
	const tensor heads = graph_view(b->g, mixed, inner);
	const tensor steps =
		apply(b, SSM_DT, PART_BIAS, graph_op(b->g, 0, times(head_rows, F32), all));
	const tensor states = open_states(b, b->model->recurrent_state);
	const tensor scan = graph_op(b->g, 0, inner + state_bytes(b), reshape(b, states), heads,
				     steps, b->state_ids);
	tensor y;

	read_states(b, states, with_weight(b, scan, SSM_A, PART_WEIGHT, 1));
	graph_expand(b->g, graph_store(b->g, states, graph_view(b->g, scan, state_bytes(b)), 0));
	y = with_weight(b, fresh(b, heads), SSM_D, PART_WEIGHT, head_rows);
	y = elementwise(b, graph_view(b->g, scan, inner), y);
	y = graph_op(b->g, 0, inner, graph_op(b->g, 0, inner, all), y);
	y = norm(b, SSM_NORM, reshape(b, y));
	return reshape(b, slot_matmul(b, SSM_OUT, reshape(b, y)));
}

static tensor short_convolution(struct builder *b, tensor x)
{
	const tensor all = slot_matmul(b, SHORTCONV_IN, reshape(b, x));
	const tensor third = graph_view(b->g, all, bytes_of(b, x));
	const tensor y = convolve(b, SHORTCONV, with_history(b, fresh(b, third)), bytes_of(b, x));

	return reshape(b, slot_matmul(b, SHORTCONV_OUT, elementwise(b, third, y)));
}

/* The delta rule's operands; and its results, the output in `v` and the next state in `state`. */
struct delta {
	tensor q, k, v, decay, beta, state;
};

static void delta_fused(struct builder *b, struct delta *d)
{
	const uint64_t states = times(
		state_bytes(b), b->c->build >= LLAMA_BUILD_SHORT_DRAFTS ? b->c->snapshots : 1);
	const tensor y = graph_op(b->g, 0, bytes_of(b, d->v) + states, d->q, d->k, d->v, d->decay,
				  d->beta, d->state);

	b->delta_steps[b->index] = y;
	d->v = graph_view(b->g, y, bytes_of(b, d->v));
	d->state = graph_view(b->g, y, states);
}

static tensor product(struct builder *b, uint64_t bytes, tensor x, tensor y)
{
	return graph_op(b->g, TENSOR_CUBLAS, bytes, x, y);
}

static tensor transposed(struct builder *b, tensor x)
{
	return fresh(b, reshape(b, x));
}

/* What the chunks' loop reads, worked out for all chunks at once. */
struct chunks {
	tensor values, values_t, keys_decayed, scores, queries, keys_t, last_decay;
};

static struct chunks prepare_chunks(struct builder *b, const struct delta *d, uint64_t n_chunks)
{
	const uint64_t rows = times(n_chunks * CHUNK * b->c->slots, b->model->ssm_heads);
	const uint64_t thin = times(rows, F32), square = times(thin, CHUNK);
	const uint64_t wide = times(thin, b->model->ssm_state);
	const tensor q = reshape(b, graph_op(b->g, 0, wide, reshape(b, elementwise(b, d->q, 0))));
	const tensor k = reshape(b, graph_op(b->g, 0, wide, reshape(b, d->k)));
	const tensor beta = graph_op(b->g, 0, thin, reshape(b, d->beta));
	const tensor v_beta = elementwise(b, graph_op(b->g, 0, wide, reshape(b, d->v)), beta);
	const tensor k_beta = reshape(b, elementwise(b, k, beta));
	const tensor sums = fresh(b, transposed(b, graph_op(b->g, 0, thin, reshape(b, d->decay))));
	const tensor decays = fresh(b, elementwise(b, graph_op(b->g, 0, square, sums), sums));
	const tensor lower = fresh(b, elementwise(b, product(b, square, k, k_beta), decays));
	const tensor identity = graph_op(b->g, 0, (uint64_t)CHUNK * CHUNK * F32, lower);
	const tensor solved =
		product(b, square, elementwise(b, lower, identity), elementwise(b, lower, 0));
	const tensor mixing = elementwise(b, solved, identity);
	const tensor growth = elementwise(b, sums, 0);
	const tensor last = graph_op(b->g, 0, thin / CHUNK, sums);
	struct chunks all;

	all.values = product(b, wide, transposed(b, v_beta), mixing);
	all.values_t = transposed(b, all.values);
	all.keys_decayed = product(b, wide, elementwise(b, transposed(b, k_beta), growth), mixing);
	all.scores = fresh(b, elementwise(b, product(b, square, k, q), decays));
	all.queries = elementwise(b, q, transposed(b, growth));
	all.keys_t = transposed(b, elementwise(b, k, transposed(b, elementwise(b, sums, last))));
	all.last_decay = elementwise(b, last, 0);
	return all;
}

/* Without the fused kernel, the rule is worked out with products over chunks of tokens. */
static void delta_chunked(struct builder *b, struct delta *d)
{
	const uint64_t n_chunks = howmany(slot_tokens(b), CHUNK);
	const struct chunks all = prepare_chunks(b, d, n_chunks);
	const uint64_t slice = bytes_of(b, all.values) / n_chunks;
	tensor output = all.values, state = reshape(b, d->state);

	for (uint64_t i = 0; i < MIN(n_chunks, MAX_CHUNKS); i++) {
		const tensor change = elementwise(b, graph_view(b->g, all.values_t, slice),
						  product(b, slice, all.keys_decayed, state));
		const tensor within = product(b, slice, change, all.scores);
		const tensor across = product(b, slice, state, all.queries);

		output = graph_store(b->g, output, elementwise(b, across, within), 0);
		state = elementwise(b, elementwise(b, state, all.last_decay),
				    product(b, state_bytes(b), all.keys_t, change));
	}
	d->v = graph_view(b->g, output, bytes_of(b, d->v));
	d->state = reshape(b, state);
}

/* The two gates of each head, from a matrix each or from one for both. */
static void delta_gates(struct builder *b, tensor x, struct delta *d)
{
	const uint64_t bytes = batch_bytes(b, b->model->ssm_heads);

	if (has(b, SSM_BETA_ALPHA)) {
		const tensor both = matmul(b, SSM_BETA_ALPHA, x);

		d->beta = graph_op(b->g, 0, bytes, both);
		d->decay = graph_op(b->g, 0, bytes, both);
	} else {
		d->beta = fresh(b, reshape(b, matmul(b, SSM_BETA, x)));
		d->decay = reshape(b, matmul(b, SSM_ALPHA, x));
	}
	d->decay = apply(b, SSM_A, PART_WEIGHT, apply(b, SSM_DT, PART_BIAS, d->decay));
}

static tensor delta_net(struct builder *b, tensor x)
{
	const struct llama_model *m = b->model;
	const uint64_t keys = batch_bytes(b, (uint64_t)m->ssm_state * m->ssm_groups);
	const uint64_t values = batch_bytes(b, m->ssm_inner);
	const bool fused = slot_tokens(b) == 1 ? b->c->fused_steps : b->c->fused_batches;
	/* Older conversions have one matrix for the gate too, and copy its parts out. */
	const tensor all = has(b, ATTN_QKV) ? 0 : matmul(b, SSM_IN, x);
	const tensor gate = all ? graph_op(b->g, 0, values, all) : matmul(b, ATTN_GATE, x);
	const tensor input = with_history(b, all ? graph_op(b->g, 0, conv_bytes(b), all)
						 : matmul(b, ATTN_QKV, x));
	const tensor states = open_states(b, m->recurrent_state);
	const tensor mixed = elementwise(b, convolve(b, SSM_CONV, input, conv_bytes(b)), 0);
	struct delta d = {
		.q = graph_op(b->g, 0, keys, mixed),
		.k = graph_op(b->g, 0, keys, mixed),
		.v = graph_view(b->g, mixed, values),
		.state = gather_states(b, states),
	};
	tensor y;

	delta_gates(b, x, &d);
	if (keys != values &&
	    (has(b, SSM_BETA_ALPHA) || !b->c->fused_steps || !b->c->fused_batches)) {
		d.q = graph_op(b->g, 0, values, d.q);
		d.k = graph_op(b->g, 0, values, d.k);
	}
	if (fused || slot_tokens(b) == 1)
		delta_fused(b, &d);
	else
		delta_chunked(b, &d);
	graph_expand(b->g, graph_store(b->g, states, d.state, 0));
	y = elementwise(b, norm(b, SSM_NORM, d.v), elementwise(b, reshape(b, gate), 0));
	return reshape(b, slot_matmul(b, SSM_OUT, reshape(b, y)));
}

/* Stands in for the other kinds: their states, beside several results of the input's size. */
static tensor other_recurrent(struct builder *b, tensor x)
{
	const tensor state = gather_states(b, open_states(b, b->model->recurrent_state));
	const tensor parts = graph_op(b->g, 0, times(bytes_of(b, x), 12), x);

	return graph_op(b->g, 0, bytes_of(b, x), graph_op(b->g, 0, bytes_of(b, state), state),
			parts);
}

tensor recurrent_block(struct builder *b, tensor x)
{
	if (has(b, SHORTCONV))
		return short_convolution(b, x);
	if (!has(b, SSM_CONV))
		return other_recurrent(b, x);
	if (!has(b, SSM_BETA) && !has(b, SSM_BETA_ALPHA))
		return mamba(b, x);
	graph_expand(b->g, x);
	return delta_net(b, x);
}
