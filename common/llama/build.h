/* Which build of llama.cpp a program is, and the builds at which its use of memory changed. */
#pragma once

/* A build's number is its count of commits. Each of these is the first with the behaviour. */
enum llama_build {
	LLAMA_BUILD_ALL_LAYERS = 6325,	    /* offloads everything; -fa takes a value */
	LLAMA_BUILD_PROMPT_CACHE = 6723,    /* --cache-ram */
	LLAMA_BUILD_FOUR_SLOTS = 6925,	    /* four slots on one cache by default */
	LLAMA_BUILD_FIT = 7407,		    /* --fit, and no -c 4096 */
	LLAMA_BUILD_OUTPUT_FIRST = 7467,    /* -ngl counts from the output layer */
	LLAMA_BUILD_MEASURED_FIRST = 7700,  /* the oldest that was compared with a real GPU */
	LLAMA_BUILD_MLA_ANY_HEADS = 7803,   /* flash attention for MLA with any head count */
	LLAMA_BUILD_EMBEDDING_INPUT = 7819, /* the graph has an input for embeddings too */
	LLAMA_BUILD_NO_V_CACHE = 7832,	    /* MLA keeps no V */
	LLAMA_BUILD_HYBRID_STREAMS = 8025,  /* before, each stream of a hybrid had all cells */
	LLAMA_BUILD_MORE_CHECKPOINTS = 8218,
	LLAMA_BUILD_FUSED_DELTA_NET = 8299,
	LLAMA_BUILD_BF16_ATTENTION = 8470,
	LLAMA_BUILD_HEAD_512 = 8609,	    /* flash attention for heads of 512 */
	LLAMA_BUILD_ROTATED_CACHE = 8619,   /* quantised caches are rotated first */
	LLAMA_BUILD_HEAD_192 = 9085,	    /* flash attention for heads of 192 and 320 */
	LLAMA_BUILD_SHARED_DRAFT = 9109,    /* one draft context for all slots */
	LLAMA_BUILD_MTP = 9180,		    /* multi-token prediction */
	LLAMA_BUILD_SHORT_DRAFTS = 9235,    /* 3 tokens rather than 16 */
	LLAMA_BUILD_FIT_COUNTS_ALL = 9304,  /* --fit leaves room for drafts and projectors */
	LLAMA_BUILD_ROTATION_KERNEL = 9329, /* rotating no longer brings in cuBLAS */
	LLAMA_BUILD_F16_MASK = 9410,
	LLAMA_BUILD_FEW_LOGITS = 9460,	     /* logits for the slots, not for a whole batch */
	LLAMA_BUILD_RESERVED_SCRATCH = 9489, /* a quantised cache's f16 copy leaves the pool */
	LLAMA_BUILD_IDLE_CACHES = 9523, /* prediction layers that are skipped still get a cache */
	LLAMA_BUILD_MEASURED_LAST = 10018, /* the newest that was compared with a real GPU */

	/* Later builds mostly take less, so for a recent install this errs on the safe side. */
	LLAMA_BUILD_ASSUMED = 9222,
};

/*
 * The build of a llama-server program (a path, a name on PATH, or a container image), or 0 if it
 * cannot be told. The program is read, never run.
 */
unsigned llama_build_detect(const char *program);
