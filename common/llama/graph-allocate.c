/*
 * Laying a graph out in the devices' compute buffers as ggml does: cut it into runs on one device,
 * copy in what each run reads from elsewhere, then give every result the best-fitting hole and
 * take it back after its last reader. A buffer's size is the highest address ever used.
 */

#include "llama/graph.h"

#define GPU_ALIGNMENT 128
#define HOST_ALIGNMENT 32
#define MAX_HOLES 256 /* as in ggml */
#define MAX_COPIES_A_RUN 30
#define PIPELINE_COPIES 4

struct hole {
	uint64_t start, end;
};

struct arena {
	unsigned n_holes;
	struct hole holes[MAX_HOLES]; /* by address; the last has no end */
};

static void remove_hole(struct arena *arena, unsigned i)
{
	arena->n_holes--;
	memmove(&arena->holes[i], &arena->holes[i + 1], (arena->n_holes - i) * sizeof(struct hole));
}

/* The smallest hole that is large enough, the highest among equals; else the last. */
static uint64_t arena_take(struct arena *arena, uint64_t bytes)
{
	uint64_t best_size = UINT64_MAX, start;
	unsigned best = arena->n_holes - 1;

	for (unsigned i = 0; i + 1 < arena->n_holes; i++) {
		const uint64_t size = arena->holes[i].end - arena->holes[i].start;

		if (size >= bytes && size <= best_size) {
			best = i;
			best_size = size;
		}
	}
	start = arena->holes[best].start;
	arena->holes[best].start += bytes;
	if (best_size == bytes)
		remove_hole(arena, best);
	return start;
}

/*
 * Joins the range to the first hole that it touches, and that hole to its next neighbour. An empty
 * tensor leaves an empty hole, which can keep two others apart for good, and put the list out of
 * order; it does so in ggml too, where a new hole goes before the first that is not lower.
 */
static void arena_give(struct arena *arena, uint64_t start, uint64_t end)
{
	struct hole *holes = arena->holes;
	unsigned i, place = 0;

	for (i = 0; i < arena->n_holes && holes[i].end != start && holes[i].start != end; i++)
		place += place == i && holes[i].start < start;
	if (i == arena->n_holes) {
		if (arena->n_holes == MAX_HOLES)
			return;
		memmove(&holes[place + 1], &holes[place],
			(arena->n_holes++ - place) * sizeof(*holes));
		holes[place] = (struct hole){start, end};
	} else if (holes[i].end == start) {
		holes[i].end = end;
		if (i + 1 < arena->n_holes && holes[i + 1].start == end) {
			holes[i].end = holes[i + 1].end;
			remove_hole(arena, i + 1);
		}
	} else {
		holes[i].start = start;
	}
}

struct allocation {
	struct graph *g;
	struct graph_use *use;
	struct arena arenas[N_DEVICES];
};

static uint64_t footprint(const struct graph_tensor *t)
{
	if (t->device == HOST)
		return roundup(t->bytes, HOST_ALIGNMENT);
	return roundup(t->bytes + t->gpu_extra, GPU_ALIGNMENT);
}

static void take(struct allocation *a, struct graph_tensor *t)
{
	struct arena *arena = &a->arenas[t->device];

	t->flags |= TENSOR_ALLOCATED;
	t->offset = arena_take(arena, footprint(t));
	a->use[t->device].buffer = MAX(a->use[t->device].buffer, t->offset + footprint(t));
}

static bool releasable(const struct graph_tensor *t)
{
	return (t->flags & (TENSOR_ALLOCATED | TENSOR_KEPT)) == TENSOR_ALLOCATED;
}

/* An element-wise step overwrites a source of its own size that nothing else will read. */
static bool take_over(struct graph *g, struct graph_tensor *step)
{
	if (!(step->flags & TENSOR_IN_PLACE))
		return false;
	for (unsigned i = 0; i < step->n_sources; i++) {
		struct graph_tensor *source = graph_at(g, step->sources[i]);

		if (releasable(source) && source->uses == 1 && source->bytes == step->bytes) {
			source->flags &= ~TENSOR_ALLOCATED;
			step->flags |= TENSOR_ALLOCATED;
			step->offset = source->offset;
			return true;
		}
	}
	return false;
}

static void run_step(struct allocation *a, tensor t)
{
	struct graph_tensor *step = graph_at(a->g, t);
	struct graph_use *use = &a->use[step->device];

	if (step->root == t && !(step->flags & TENSOR_ALLOCATED) && !take_over(a->g, step))
		take(a, step);
	use->pool = MAX(use->pool, step->scratch);
	use->cublas |= step->flags & TENSOR_CUBLAS;
	for (unsigned i = 0; i < step->n_sources; i++) {
		struct graph_tensor *owner = graph_at(a->g, graph_at(a->g, step->sources[i])->root);

		if (--owner->uses == 0 && releasable(owner))
			arena_give(&a->arenas[owner->device], owner->offset,
				   owner->offset + footprint(owner));
	}
}

static unsigned device_of(const struct graph *g, tensor t)
{
	const struct graph_tensor *node = graph_at(g, t);

	return node->flags & TENSOR_VIEW ? graph_at(g, node->root)->device : node->device;
}

static tensor find_copy(const struct graph *g, tensor t, unsigned device)
{
	tensor copy = graph_at(g, t)->copy;

	while (copy && graph_at(g, copy)->device != device)
		copy = graph_at(g, copy)->copy;
	return copy;
}

/* A tensor is copied to a device once, by a step ahead of the run that first needs it. */
static tensor add_copy(struct graph *g, tensor t, unsigned device)
{
	const tensor copy = graph_op(g, 0, graph_at(g, t)->bytes, t);

	graph_at(g, copy)->device = (uint8_t)device;
	graph_at(g, copy)->copy = graph_at(g, t)->copy;
	graph_at(g, t)->copy = copy;
	graph_at(g, graph_at(g, t)->root)->uses++;
	graph_append(g, copy);
	return copy;
}

/* A run with copies ends at a further weight, so that the last one's room can be used again. */
static bool ends_run(const struct graph *g, const struct graph_tensor *step, size_t copies)
{
	for (unsigned i = 0; copies && i < step->n_sources; i++) {
		const tensor source = step->sources[i];

		if (device_of(g, source) != step->device &&
		    ((graph_at(g, source)->flags & TENSOR_WEIGHT) ||
		     (copies >= MAX_COPIES_A_RUN && !find_copy(g, source, step->device))))
			return true;
	}
	return false;
}

/* Appends the copies for the run that starts at step `first`, and returns where that run ends. */
static size_t cut_run(struct graph *g, size_t first, size_t n)
{
	const unsigned device = graph_at(g, g->steps.items[first])->device;
	const size_t before = g->steps.n;
	size_t i;

	for (i = first; i < n; i++) {
		const tensor t = g->steps.items[i];

		if (graph_at(g, t)->device != device ||
		    ends_run(g, graph_at(g, t), g->steps.n - before))
			break;
		for (unsigned j = 0; j < graph_at(g, t)->n_sources; j++) {
			tensor source = graph_at(g, t)->sources[j];

			if (device_of(g, source) != device) {
				source =
					find_copy(g, source, device) ?: add_copy(g, source, device);
				graph_at(g, t)->sources[j] = source;
			}
			graph_at(g, graph_at(g, source)->root)->uses++;
		}
	}
	return i;
}

/* Inputs are there from the start; in a pipeline so are the copies, and all several times over. */
static void take_inputs(struct allocation *a, tensor first_copy, bool pipelined)
{
	const unsigned kind = TENSOR_LEAF | TENSOR_RESIDENT | TENSOR_VISITED;

	for (tensor t = 1; t < a->g->tensors.n; t++) {
		struct graph_tensor *node = graph_at(a->g, t);
		const bool input = (node->flags & kind) == (TENSOR_LEAF | TENSOR_VISITED);

		if (pipelined && node->uses && (input || t >= first_copy)) {
			node->flags |= TENSOR_KEPT;
			for (unsigned i = 0; i < PIPELINE_COPIES; i++)
				take(a, node);
		} else if (input) {
			take(a, node);
		}
	}
}

void graph_allocate(struct graph *g, bool pipelined, struct graph_use use[N_DEVICES])
{
	const tensor first_copy = (tensor)g->tensors.n;
	const size_t n = g->steps.n;
	struct allocation a;

	/* The steps are appended a second time, with the copies among them. */
	for (size_t first = 0; first < n;)
		for (const size_t end = cut_run(g, first, n); first < end; first++)
			graph_append(g, g->steps.items[first]);

	a.g = g;
	a.use = use;
	for (unsigned d = 0; d < N_DEVICES; d++) {
		a.arenas[d].n_holes = 1;
		a.arenas[d].holes[0] = (struct hole){0, UINT64_MAX};
		use[d] = (struct graph_use){0};
	}
	take_inputs(&a, first_copy, pipelined);
	for (size_t i = n; i < g->steps.n; i++)
		run_step(&a, g->steps.items[i]);
}
