/* The memory that a llama-server takes on each GPU and on the host, and whether it fits. */
#pragma once

#include "gpu/gpu.h"
#include "llama/server.h"

#define LLAMA_MAX_GPUS 16
#define LLAMA_DEFAULT_MARGIN (UINT64_C(256) << 20)

/* What there is before the server starts. Sizes are in bytes, here and below. */
struct llama_machine {
	/* As the server sees them. None: it runs on the CPU. A `total` of 0: size unknown. */
	const struct gpu_set *gpus;
	uint64_t host_free; /* 0 leaves the host unjudged */
	uint64_t margin;    /* less headroom than this is tight; fixes leave this much */
};

struct llama_memory {
	uint64_t model;
	uint64_t kv;
	uint64_t rs;
	uint64_t compute;
	/* GPU: the driver's context and kernels. Host: the program and its output buffer. */
	uint64_t context;
	/* Taken after the load. GPU: the scratch pool. Host: saved prompts and checkpoints. */
	uint64_t pool;
	uint64_t total; /* all of the above */
};

struct llama_device {
	char name[96];
	struct llama_memory use;
	uint64_t stored;  /* of that, the main model's weights and caches */
	uint64_t free;	  /* before the server starts; 0 with `unjudged` */
	int64_t headroom; /* at a full context; negative if it does not fit */
	bool unjudged;	  /* its size is unknown */
};

/* In the order in which a start meets them; the two healthy ones come first. */
enum llama_verdict {
	LLAMA_FITS,
	LLAMA_TIGHT,   /* fits, with less than the margin to spare */
	LLAMA_REFUSED, /* the server rejects these settings: see `refusal` */
	LLAMA_OOM_WEIGHTS,
	LLAMA_OOM_KV, /* or the recurrent state */
	LLAMA_OOM_COMPUTE,
	LLAMA_OOM_WARMUP,  /* every buffer is granted, and the first kernels are not */
	LLAMA_OOM_RUNTIME, /* loads, and aborts in a chat */
	LLAMA_OOM_HOST,
};

/* Why the server would not start, or would not run as its operator expects. */
enum llama_refusal {
	LLAMA_ACCEPTED,
	LLAMA_BAD_FLAG,
	LLAMA_MISSPELT_CACHE_TYPE, /* Q8_0, as in a file's name */
	LLAMA_BAD_CACHE_TYPE,
	LLAMA_NEEDS_FLASH_ATTN,
	LLAMA_NEEDS_ALL_QUANTS, /* only some builds run these cache types on the GPU; no failure */
};

struct llama_estimate {
	enum llama_verdict verdict;
	enum llama_refusal refusal;

	struct llama_memory gpu; /* summed over the devices */
	struct llama_memory host;
	struct llama_device devices[LLAMA_MAX_GPUS]; /* one for each of the machine's GPUs */
	unsigned n_devices;
	unsigned tightest;     /* the device that fails first, or has the least headroom */
	int64_t headroom;      /* of that device */
	bool unjudged;	       /* a card's size is unknown, so LLAMA_FITS says nothing */
	int64_t host_headroom; /* if the machine's host_free is known */
	uint64_t gpu_least;    /* the total if every assumption turns out for the best */

	/* The settings as the server resolves them, after --fit. */
	unsigned ctx;	    /* cells in all streams */
	unsigned asked_ctx; /* the -c that comes to that */
	unsigned slot_ctx;  /* the longest chat */
	unsigned slots;
	unsigned ubatch;
	unsigned layers; /* blocks, plus one for the output */
	unsigned gpu_layers;
	unsigned cpu_expert_layers; /* blocks whose experts are on the host */
	bool flash_attn;
	bool fit_cut_ctx;    /* --fit lowered the context */
	bool fit_cut_layers; /* --fit left whole layers on the host */
	bool fit_cut_experts;

	unsigned safe_tokens;  /* with LLAMA_OOM_RUNTIME: about where a chat aborts */
	uint64_t kv_per_token; /* in the layers that keep the whole context */
	uint64_t checkpoints;  /* the part of the host's pool that is not saved prompts */
	uint64_t gpu_read;     /* weights read for each generated token */
	uint64_t host_read;
	unsigned assumed; /* a set of assumptions: see llama_assumptions() */
};

/* Predicts. The result owns nothing. */
void llama_estimate(const struct llama_server *server, const struct llama_machine *machine,
		    struct llama_estimate *ret);

/* The driver's context before any kernel has run. */
static inline uint64_t llama_bare_context(const struct gpu *gpu)
{
	return gpu->context - gpu->context / 9;
}

/* Whether the server starts and a chat can fill its context. */
static inline bool llama_fits(const struct llama_estimate *estimate)
{
	return estimate->verdict <= LLAMA_TIGHT;
}

/* Appends what had to be assumed, a sentence each. */
void llama_assumptions(const struct llama_server *server, const struct llama_estimate *estimate,
		       struct strv *list);
