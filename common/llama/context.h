/*
 * One model with one llama context, which is what the server makes for its main model and again
 * for a draft: where each layer and weight goes, and how large the caches and batches are.
 */
#pragma once

#include "llama/build.h"
#include "llama/graph.h"
#include "llama/model.h"

/* What had to be assumed; the sentences are in assumptions.c. */
enum assumption {
	ASSUMED_BUILD = 1 << 0,
	ASSUMED_OLD_BUILD = 1 << 1,
	ASSUMED_NEW_BUILD = 1 << 2,
	ASSUMED_CARD = 1 << 3,
	ASSUMED_BACK_END = 1 << 4,
	ASSUMED_ARCHITECTURE = 1 << 5,
	ASSUMED_GRAPH = 1 << 6,
	ASSUMED_WEIGHT_TYPE = 1 << 7,
	ASSUMED_CACHE_TYPE = 1 << 8,
	ASSUMED_TURBO_KEYS = 1 << 9,
	ASSUMED_FLAGS = 1 << 10,
	ASSUMED_DEVICE = 1 << 11,
	ASSUMED_SPLIT = 1 << 12,
	ASSUMED_RPC = 1 << 13,
	ASSUMED_PROJECTOR = 1 << 14,
	ASSUMED_SAVED_PROMPTS = 1 << 15,

	/* Those that make the estimate a range. */
	ASSUMED_WIDELY = ASSUMED_CARD | ASSUMED_ARCHITECTURE | ASSUMED_GRAPH | ASSUMED_CACHE_TYPE |
			 ASSUMED_TURBO_KEYS | ASSUMED_FLAGS,
};

/* What --fit chose: for each of a context's GPUs, in their order, a run of layers. */
struct fitted {
	struct {
		unsigned layers;
		unsigned partial; /* the last of them, whose experts stay on the host */
		/* The first partial layer instead keeps these matrices, and passes on the rest. */
		bool cut;
		enum ffn_matrix kept;
	} gpus[LLAMA_MAX_GPUS];
};

enum context_kind {
	CONTEXT_MAIN,
	CONTEXT_DRAFT,
	CONTEXT_MTP, /* only the prediction layers */
};

/* What to lay out. The solver varies `args` by value, so nothing here is derived from them. */
struct context_request {
	enum context_kind kind;
	const struct llama_model *model;
	const struct llama_args *args;
	const struct llama_model_args *own;
	const uint16_t *overridden; /* for each weight, 1 + the first -ot rule to match, or 0 */
	const struct gpu_set *gpus;
	const struct fitted *fitted; /* or NULL */
	unsigned ctx;		     /* cells asked for; 0 for the training context */
	unsigned slots;
	bool shares_weights; /* with a context that has loaded them */
	bool hopeful;	     /* resolve what is unknown for the best, not the worst */
	bool no_pipeline;    /* as after the server's first attempt has failed */
};

struct cache_types {
	const struct ggml_type *k, *v;
};

struct context {
	struct context_request request;
	const struct llama_model *model;
	unsigned build;
	unsigned first_layer, end_layer; /* that its graph runs */

	unsigned n_gpus;
	uint8_t gpus[LLAMA_MAX_GPUS]; /* the machine's devices that it uses, in order */
	float shares[LLAMA_MAX_GPUS]; /* of the layers; they add up to 1 */
	unsigned gpu_layers;
	uint8_t layer_devices[MAX_LAYERS + 1]; /* the output layer is last */
	uint8_t *weight_devices;
	bool all_on_gpu; /* by -ngl, whatever the overrides */
	bool pipelined;

	uint32_t cells, window_cells; /* in each stream */
	uint32_t chat_cells;	      /* of those, the ones that are used */
	uint32_t streams, slots, ubatch;
	uint32_t outputs;   /* the most tokens of a batch that logits are reserved for */
	uint32_t snapshots; /* recurrent states that a slot keeps, to take back drafted tokens */
	struct cache_types types;
	int turbo_mode;	   /* the fork's TURBO_LAYER_ADAPTIVE */
	bool v_transposed; /* flash attention was off when the cache was made */
	bool flash_attn;
	bool all_quants;  /* the build is taken to have kernels for every pair of cache types */
	bool flash_types; /* the GPU has kernels for its pair */
	bool fused_steps, fused_batches; /* the delta-net kernel is used for one token; for many */

	enum llama_refusal refusal;
	unsigned assumed;
};

/* What a context takes on each device, and whether it brings in cuBLAS there. */
struct context_use {
	struct llama_memory devices[N_DEVICES];
	bool cublas[N_DEVICES];
	bool rotates; /* its quantised cache is rotated, by further kernels */
};

static inline uint64_t buffer_bytes(const struct llama_memory *use)
{
	return use->model + use->kv + use->rs + use->compute;
}

static inline void memory_add(struct llama_memory *sum, const struct llama_memory *more)
{
	sum->model += more->model;
	sum->kv += more->kv;
	sum->rs += more->rs;
	sum->compute += more->compute;
	sum->context += more->context;
	sum->pool += more->pool;
	sum->total += more->total;
}

/* The last whole number before a slack that is linear between two points turns negative. */
static inline unsigned interpolate(unsigned low, unsigned high, int64_t low_slack,
				   int64_t high_slack)
{
	const double share = low_slack > 0 && high_slack < 0
				     ? (double)low_slack / ((double)low_slack - (double)high_slack)
				     : 0;

	return MIN(low + MAX((unsigned)(share * (high - low)), 1u), high - 1);
}

/* placement.c: fills in the devices. */
void context_place(struct context *c);

static inline bool type_is_quantised(const struct ggml_type *type)
{
	return type->block_length > 1;
}

static inline bool context_v_is_in_k(const struct context *c)
{
	return c->model->mla && c->build >= LLAMA_BUILD_NO_V_CACHE;
}

/* cache.c */
void context_size_caches(struct context *c);
unsigned context_cache_device(const struct context *c, unsigned layer);
uint32_t context_layer_cells(const struct context *c, unsigned layer);
struct cache_types context_layer_types(const struct context *c, unsigned layer);
/* Bytes of one cell of a layer's K and of its V; V may have none. */
void context_cell_bytes(const struct context *c, unsigned i, uint64_t *ret_k, uint64_t *ret_v);
/* Bytes of one recurrent layer's state for one slot. */
uint64_t context_state_bytes(const struct context *c);
/* Whether a GPU has flash attention for a layer's heads; and a usual build, for the cache types. */
bool context_gpu_has_flash(const struct context *c, unsigned i);
bool context_usual_types(const struct context *c);
/* Whether what goes into a cache of this type is rotated first. */
bool context_rotates(const struct context *c, const struct ggml_type *type, unsigned layer);

/* blocks.c: settles flash attention and the fused kernels, then sizes the compute buffers. */
void context_run_graph(struct context *c, struct graph *g, struct graph_use use[N_DEVICES]);

/* context.c: all of the above. `g` is working space; without it there is no compute buffer. */
void context_open(const struct context_request *request, struct graph *g, struct context *ret,
		  struct context_use *ret_use);
void context_done(struct context *c);

/* fit.c: whether the user has left anything for the server's --fit to change. */
bool fit_has_a_say(const struct llama_args *args);
/*
 * Lowers the request's context, or points it to `fitted`, as the server's --fit would.
 * `reserved` is what it leaves free on each device beyond its target. Without a GPU it fits the
 * context to `host_free`, if that is known.
 */
void context_fit(struct context_request *request, uint64_t host_free,
		 const uint64_t reserved[N_DEVICES], struct graph *g, struct fitted *fitted);

/* describe.c: fills in the settings and the rates, and returns how far the host's use can grow. */
uint64_t context_describe(const struct context *c, struct llama_estimate *e);

/* projector.c */
struct llama_memory projector_use(const struct llama_model *projector,
				  const struct llama_args *args);

/* estimate.c: the server's main context, before --fit. */
struct context_request main_request(const struct llama_server *server, const struct gpu_set *gpus);
/* llama_estimate() in the working space `g`; without `range`, gpu_least is the total. */
void estimate_in(struct graph *g, const struct llama_server *server,
		 const struct llama_machine *machine, bool range, struct llama_estimate *ret);
