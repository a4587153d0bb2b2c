/*
 * A model of ggml's graphs that keeps only what decides memory: each tensor's size, its sources
 * and its device. Scheduling and allocating it the way ggml does gives the compute buffers, holes
 * included, which no sum of terms can.
 */
#pragma once

#include "llama/estimate.h"

/* Devices are the GPUs, from 0, and then these. */
#define HOST LLAMA_MAX_GPUS
#define NOWHERE (HOST + 1)
#define N_DEVICES (HOST + 1)

#define GRAPH_MAX_SOURCES 7
#define MOST_BYTES (UINT64_C(1) << 44) /* far above any memory, and far enough below overflow */

/* An index into a graph's tensors. 0 is none, and is skipped among sources. */
typedef uint32_t tensor;

enum tensor_flag {
	TENSOR_LEAF = 1 << 0,	  /* computed by nothing */
	TENSOR_RESIDENT = 1 << 1, /* has memory elsewhere: a weight or a cache */
	TENSOR_WEIGHT = 1 << 2,
	TENSOR_VIEW = 1 << 3,	   /* a window on `root`; no step of its own */
	TENSOR_IN_PLACE = 1 << 4,  /* may take over the memory of a source */
	TENSOR_KEPT = 1 << 5,	   /* an output, never released */
	TENSOR_HOST_ONLY = 1 << 6, /* the GPU has no kernel for it */
	TENSOR_CUBLAS = 1 << 7,	   /* a GPU runs it through cuBLAS */
	TENSOR_VISITED = 1 << 8,
	TENSOR_ALLOCATED = 1 << 9,
};

struct graph_tensor {
	uint64_t bytes;
	uint64_t scratch;   /* what its kernel takes from a GPU's pool */
	uint64_t gpu_extra; /* what it takes behind its result, in a GPU's compute buffer */
	uint64_t offset;    /* in its device's compute buffer */
	tensor sources[GRAPH_MAX_SOURCES];
	tensor root;   /* the owner of its memory: itself, unless it is a view or a store */
	tensor copy;   /* its first copy on another device; in a copy, the next one */
	uint32_t uses; /* steps that have yet to read it or a view of it */
	uint16_t flags;
	uint8_t n_sources;
	uint8_t device;
};

struct graph {
	VEC(struct graph_tensor) tensors;
	VEC(tensor) steps; /* in the order of execution */
};

/* What running a graph takes on one device. */
struct graph_use {
	uint64_t buffer;
	uint64_t pool;
	bool cublas;
};

/* Empties a graph, which starts zeroed, and keeps its memory for the next. */
void graph_reset(struct graph *g);
void graph_done(struct graph *g);

/* The pointer is good until the next tensor is added. */
static inline struct graph_tensor *graph_at(const struct graph *g, tensor t)
{
	return &g->tensors.items[t];
}

/* A product of sizes that stops at MOST_BYTES rather than wrap. */
static inline uint64_t times(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) || product > MOST_BYTES ? MOST_BYTES
									      : product;
}

/* An operation with a result of `bytes`; the sources follow, in ggml's order. */
#define graph_op(g, flags, bytes, ...)                            \
	graph_add(g, flags, bytes, (const tensor[]){__VA_ARGS__}, \
		  sizeof((const tensor[]){__VA_ARGS__}) / sizeof(tensor))

/* This and the next run thousands of times for an estimate, so they call out only to grow. */
static inline tensor graph_add(struct graph *g, unsigned flags, uint64_t bytes,
			       const tensor *sources, size_t n)
{
	const tensor self = (tensor)g->tensors.n;
	struct graph_tensor *t =
		self < g->tensors.room ? &g->tensors.items[g->tensors.n++] : vec_push(&g->tensors);
	uint8_t n_sources = 0;

	for (size_t i = 0; i < n; i++)
		if (sources[i])
			t->sources[n_sources++] = sources[i];
	t->n_sources = n_sources;
	t->bytes = bytes;
	t->scratch = t->gpu_extra = 0;
	t->root = self;
	t->copy = t->uses = 0;
	t->flags = (uint16_t)flags;
	t->device = NOWHERE;
	return self;
}

static inline void graph_append(struct graph *g, tensor step)
{
	*(g->steps.n < g->steps.room ? &g->steps.items[g->steps.n++] : vec_push(&g->steps)) = step;
}

/* What the program fills in before each batch, on the host. */
tensor graph_input(struct graph *g, uint64_t bytes);
/* A cache, or with TENSOR_WEIGHT a weight. */
tensor graph_resident(struct graph *g, unsigned flags, uint64_t bytes, unsigned device);
/* A reshaping or slice of `of`, which spans `bytes` of it. */
tensor graph_view(struct graph *g, tensor of, uint64_t bytes);
/* An operation that writes `a` and `b` into `target`, and stands for the result. */
tensor graph_store(struct graph *g, tensor target, tensor a, tensor b);

/* Appends the steps that `t` needs and the graph lacks, depth first. */
void graph_expand(struct graph *g, tensor t);

/* Gives each step that has no device one. */
void graph_assign(struct graph *g);

/*
 * Adds the copies between devices to an assigned graph and lays out each device's buffer. A
 * `pipelined` graph keeps several copies of whatever crosses devices, for good.
 */
void graph_allocate(struct graph *g, bool pipelined, struct graph_use use[N_DEVICES]);
