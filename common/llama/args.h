/*
 * A llama-server command line, read as the server reads it: LLAMA_ARG_* variables first, then the
 * flags, the last of a repeated one winning. No file is opened here.
 */
#pragma once

#include "base/str.h"

#define LLAMA_AUTO (-1)		/* a setting left to the server */
#define LLAMA_ALL_LAYERS 999999 /* what "-ngl all" reads as */

enum llama_split {
	LLAMA_SPLIT_NONE,
	LLAMA_SPLIT_LAYER,
	LLAMA_SPLIT_ROW,
	LLAMA_SPLIT_TENSOR,
};

/* One rule of -ot. The first that matches a tensor places it. */
struct llama_override {
	char *pattern; /* searched for in the tensor's name */
	char *device;  /* "CPU", "CUDA1" */
};

/* The settings that the main model and a draft model each have. */
struct llama_model_args {
	const char *path;    /* -m */
	const char *hf_repo; /* -hf USER/REPO[:QUANT] */
	const char *hf_file;
	const char *url;     /* -mu or -dr */
	const char *devices; /* -dev, as written */
	const char *cache_k; /* never NULL */
	const char *cache_v;
	int gpu_layers; /* or LLAMA_AUTO */
	int ctx;	/* or LLAMA_AUTO; 0 asks for the training context, and --fit keeps it */
	int cpu_moe;	/* the experts of blocks below this number stay on the host */
	size_t cpu_moe_rank; /* how many overrides come before that rule */
	VEC(struct llama_override) overrides;
};

struct llama_args {
	struct strv argv; /* a copy of the flags; the strings below point into it */
	struct strv env;  /* a copy of the variables */
	unsigned build;	  /* whose defaults apply */
	bool build_known; /* else `build` is LLAMA_BUILD_ASSUMED */

	struct llama_model_args main;
	struct llama_model_args draft;
	const char *mmproj;
	bool mmproj_auto; /* -hf brings its projector along */
	bool mmproj_offload;
	int image_max_tokens;
	bool mtp; /* --spec-type asks for multi-token prediction */
	int draft_max;
	struct strv keys;     /* --override-kv's KEY=int:N */
	struct strv adapters; /* --lora's paths */

	int batch;
	int ubatch;
	int parallel; /* slots, with the build's default filled in */
	bool kv_unified;
	int flash_attn; /* 0, 1 or LLAMA_AUTO */
	bool kv_offload;
	bool op_offload;
	bool swa_full;
	bool embedding;

	int split_mode; /* enum llama_split */
	const char *tensor_split;
	int main_gpu;
	const char *rpc;

	bool fit;
	const char *fit_target; /* MiB to leave free, for all cards or for each */
	int fit_ctx;

	bool mmap;
	bool mlock;
	int cache_ram; /* MiB; -1 is no limit */
	int checkpoints;

	const char *host; /* NULL unless given */
	int port;	  /* 8080 unless given */
	const char *alias;

	struct strv unknown; /* flags that no known build has, or whose memory is not modelled */
	char *rejected;	     /* why the server would refuse this command line, or NULL */
};

/*
 * Reads the flags (without the program's name) and the server's environment (NAME=value strings,
 * or NULL), for a build number or 0. This cannot fail: see `unknown` and `rejected`.
 */
void llama_args_parse(char *const *argv, char *const *env, unsigned build, struct llama_args *ret);
void llama_args_done(struct llama_args *args);

/*
 * Gives `flag`, under any of its aliases, a value. A flag that is there keeps its place and
 * spelling; a new one goes last. A switch has the value NULL, and replaces its opposite.
 */
void llama_argv_set(struct strv *argv, const char *flag, const char *value);
/* Removes `flag`, under any of its aliases, with its value. Returns whether it was there. */
bool llama_argv_drop(struct strv *argv, const char *flag);

/* Whether two spellings are one flag, or a switch and its opposite. */
bool llama_flag_same(const char *a, const char *b);
/* How many values a flag takes; -1 if no known build has it. */
int llama_flag_values(const char *flag);
