/* Feed-forward blocks: dense, with experts, and with both. */
#include "llama/blocks.h"

struct ffn_roles {
	enum role up, gate, down;
};

static const struct ffn_roles dense_roles = {FFN_UP, FFN_GATE, FFN_DOWN};
static const struct ffn_roles shared_roles = {SHARED_UP, SHARED_GATE, SHARED_DOWN};

static tensor gated(struct builder *b, tensor gate, tensor up)
{
	return graph_op(b->g, 0, bytes_of(b, up), gate, up);
}

static tensor dense(struct builder *b, const struct ffn_roles *roles, tensor x)
{
	tensor y = matmul(b, roles->up, x);

	if (has(b, roles->gate))
		y = gated(b, matmul(b, roles->gate, x), y);
	else if (dims_of(b, roles->up)[1] == 2 * dims_of(b, roles->down)[0])
		y = graph_op(b->g, 0, bytes_of(b, y) / 2, y); /* one matrix holds both halves */
	else
		y = elementwise(b, y, 0);
	return matmul(b, roles->down, y);
}

/* The experts that each token goes to, and how much each counts. */
struct routing {
	tensor chosen, weights;
	uint64_t tokens;
};

static struct routing route(struct builder *b, tensor logits)
{
	const uint64_t tokens = bytes_of(b, logits) / F32 / dims_of(b, ROUTER)[1];
	const uint64_t bytes = times(tokens, b->model->experts_used * F32);
	const bool raw = b->model->traits & ARCH_RAW_ROUTER;
	const tensor odds = raw ? logits : elementwise(b, logits, 0);
	const tensor ranked = b->model->traits & ARCH_WEIGH_FIRST ? logits : odds;
	struct routing r = {.tokens = tokens};

	r.chosen = reshape(b, fresh(b, apply(b, ROUTER_BIAS, PART_BIAS, ranked)));
	r.weights = reshape(b, graph_op(b->g, 0, bytes, reshape(b, odds), r.chosen));
	if (b->model->routing_norm) {
		const tensor sum = raw ? 0 : graph_op(b->g, 0, tokens * F32, r.weights);

		r.weights = reshape(b, elementwise(b, r.weights, sum));
	}
	if (b->model->routing_scale)
		r.weights = fresh(b, r.weights);
	graph_expand(b->g, r.weights);
	return r;
}

static tensor expert_matmul(struct builder *b, enum role role, tensor x, const struct routing *r)
{
	const uint32_t *parts = b->layer->weights[role];
	const struct gguf_tensor *weight = b->model->weights.items[parts[PART_WEIGHT]].tensor;
	const uint64_t rows = times(r->tokens, b->model->experts_used);
	const uint64_t bytes = times(times(rows, dims_of(b, role)[1]), F32);
	tensor y = graph_op(b->g, 0, bytes, x, r->chosen);

	matrix_first(b, with_weight(b, y, role, PART_WEIGHT, r->tokens));
	product_scratch(b, y, weight->type, weight->dims[0], rows);
	/* For cuBLAS the rows are sorted by expert first, as f32. */
	if (graph_at(b->g, y)->flags & TENSOR_CUBLAS)
		graph_at(b->g, y)->scratch *= 3;
	if (parts[PART_BIAS])
		y = with_weight(b, elementwise(b, y, r->chosen), role, PART_BIAS, rows);
	if (parts[PART_SCALE]) {
		const unsigned home = b->c->weight_devices[parts[PART_SCALE]];
		const tensor scales = graph_resident(b->g, 0, b->model->experts * F32, home);
		const tensor all = graph_op(b->g, 0, times(r->tokens, bytes_of(b, scales)), scales);

		y = elementwise(b, y, graph_op(b->g, 0, rows * F32, all, r->chosen));
	}
	return y;
}

static tensor run_experts(struct builder *b, tensor x, const struct routing *r)
{
	tensor y;

	if (has(b, EXPERT_GATE_UP)) {
		const tensor both = expert_matmul(b, EXPERT_GATE_UP, x, r);
		const uint64_t half = bytes_of(b, both) / 2;

		y = gated(b, graph_view(b->g, both, half), graph_view(b->g, both, half));
	} else if (has(b, EXPERT_GATE)) {
		y = gated(b, expert_matmul(b, EXPERT_GATE, x, r),
			  expert_matmul(b, EXPERT_UP, x, r));
	} else {
		y = elementwise(b, expert_matmul(b, EXPERT_UP, x, r), 0);
	}
	return expert_matmul(b, EXPERT_DOWN, y, r);
}

static tensor experts(struct builder *b, tensor x, tensor logits)
{
	const uint32_t used = b->model->experts_used;
	const struct routing r = route(b, logits);
	tensor all, sum;

	x = reshape(b, x);
	if (b->model->traits & ARCH_WEIGH_FIRST) {
		x = elementwise(b, graph_op(b->g, 0, times(bytes_of(b, x), used), x), r.weights);
		all = run_experts(b, x, &r);
	} else {
		all = elementwise(b, run_experts(b, x, &r), r.weights);
	}
	/* The experts are added up in place: the first and the last addition stand for them all. */
	all = reshape(b, all);
	sum = graph_op(b->g, 0, bytes_of(b, all) / used, all);
	sum = elementwise(b, sum, all);
	graph_expand(b->g, sum);
	return sum;
}

static bool has_experts(const struct builder *b)
{
	return b->model->experts_used && has(b, EXPERT_DOWN) &&
	       (has(b, EXPERT_UP) || has(b, EXPERT_GATE_UP));
}

/* A dense block and experts side by side, each with norms of its own. */
static tensor dense_and_experts(struct builder *b, tensor x, tensor residual)
{
	const tensor beside = norm(b, FFN_POST_NORM_1, dense(b, &dense_roles, x));
	const tensor routed = apply(b, ROUTER, PART_SCALE, elementwise(b, residual, 0));
	const tensor y = experts(b, norm(b, FFN_PRE_NORM_2, residual), matmul(b, ROUTER, routed));

	return elementwise(b, beside, norm(b, FFN_POST_NORM_2, y));
}

tensor feed_forward_block(struct builder *b, tensor x, tensor residual)
{
	tensor y, shared;

	if (!has_experts(b))
		return dense(b, &dense_roles, x);
	if (has(b, FFN_UP))
		return dense_and_experts(b, x, residual);
	y = matmul(b, LATENT_UP, experts(b, matmul(b, LATENT_DOWN, x), matmul(b, ROUTER, x)));
	if (!has(b, SHARED_UP))
		return y;
	shared = dense(b, &shared_roles, x);
	if (has(b, SHARED_ROUTER))
		shared = elementwise(b, shared, elementwise(b, matmul(b, SHARED_ROUTER, x), 0));
	return elementwise(b, y, shared);
}
