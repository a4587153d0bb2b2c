/* Building a graph, and giving each of its steps a device by the rules of ggml's scheduler. */
#include "llama/graph.h"

void graph_reset(struct graph *g)
{
	g->tensors.n = 0;
	g->steps.n = 0;
	graph_resident(g, 0, 0, HOST);
}

void graph_done(struct graph *g)
{
	vec_done(&g->tensors);
	vec_done(&g->steps);
}

static tensor leaf(struct graph *g, unsigned flags, uint64_t bytes, unsigned device)
{
	const tensor t = graph_add(g, flags | TENSOR_LEAF, bytes, NULL, 0);

	graph_at(g, t)->device = (uint8_t)device;
	return t;
}

tensor graph_input(struct graph *g, uint64_t bytes)
{
	return leaf(g, 0, bytes, HOST);
}

tensor graph_resident(struct graph *g, unsigned flags, uint64_t bytes, unsigned device)
{
	return leaf(g, flags | TENSOR_RESIDENT, bytes, device);
}

tensor graph_view(struct graph *g, tensor of, uint64_t bytes)
{
	const tensor t = graph_op(g, TENSOR_VIEW, bytes, of);

	graph_at(g, t)->root = graph_at(g, of)->root;
	return t;
}

tensor graph_store(struct graph *g, tensor target, tensor a, tensor b)
{
	const tensor t = graph_op(g, 0, graph_at(g, target)->bytes, target, a, b);
	const tensor root = graph_at(g, target)->root;

	graph_at(g, t)->root = root;
	if (graph_at(g, root)->flags & TENSOR_RESIDENT)
		graph_at(g, t)->device = graph_at(g, root)->device;
	return t;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded by the limit on layers */
void graph_expand(struct graph *g, tensor t)
{
	struct graph_tensor *node = graph_at(g, t);

	if (node->flags & TENSOR_VISITED)
		return;
	node->flags |= TENSOR_VISITED;
	for (unsigned i = 0; i < node->n_sources; i++)
		graph_expand(g, node->sources[i]);
	if (!(node->flags & (TENSOR_LEAF | TENSOR_VIEW)))
		graph_append(g, t);
}

/*
 * Carries each placed step's device on to the unplaced ones after it, or before it. Returns whether
 * any are left.
 */
static bool spread(struct graph *g, bool backwards, bool host_too)
{
	unsigned device = NOWHERE;
	bool left = false;

	for (size_t i = 0; i < g->steps.n; i++) {
		struct graph_tensor *step =
			graph_at(g, g->steps.items[backwards ? g->steps.n - 1 - i : i]);

		if (step->device != NOWHERE)
			device = step->device == HOST && !host_too ? NOWHERE : step->device;
		else if (device == HOST || (device != NOWHERE && !(step->flags & TENSOR_HOST_ONLY)))
			step->device = (uint8_t)device;
		else
			left = true;
	}
	return left;
}

/* Steps with weights or caches are placed already. The GPUs claim their neighbours first. */
void graph_assign(struct graph *g)
{
	if (spread(g, false, false) && spread(g, true, false) && spread(g, false, true) &&
	    spread(g, true, true))
		vec_foreach(step, &g->steps)
			if (graph_at(g, *step)->device == NOWHERE)
				graph_at(g, *step)->device = HOST;
}
