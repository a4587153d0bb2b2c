/* The shape of a model, as far as memory depends on it, worked out once from its header. */
#pragma once

#include "base/str.h"
#include "gguf/gguf.h"

#define MAX_LAYERS 512 /* as in llama.cpp */

enum arch_trait {
	ARCH_GLOBAL_FIRST = 1 << 0, /* the whole-context layer opens each period */
	ARCH_FIXED_WINDOW = 1 << 1, /* the table's window, unless the header says 0 */
	ARCH_SCALED_INPUT = 1 << 2,
	ARCH_NO_ROPE = 1 << 3,
	ARCH_NO_FLASH = 1 << 4,
	ARCH_NORMED_V = 1 << 5,
	ARCH_RAW_ROUTER = 1 << 6,   /* experts are chosen before the softmax */
	ARCH_WEIGH_FIRST = 1 << 7,  /* the experts' inputs are weighed, not their outputs */
	ARCH_MTP = 1 << 8,	    /* its prediction layers are loaded, not skipped */
	ARCH_KEEPS_HIDDEN = 1 << 9, /* the last layer's result for every token is an output */
	ARCH_NO_CACHE = 1 << 10,
	ARCH_NO_LOGITS = 1 << 11,
	ARCH_IDLE_OUTPUT = 1 << 12, /* loads an output matrix that it never uses */
	ARCH_APPROXIMATE = 1 << 13, /* has blocks that the graph only imitates */
	ARCH_UNKNOWN = 1 << 14,
	ARCH_TWENTY_CACHES = 1 << 15, /* the later layers share them, whatever the header says */
	/* These only change which buffer a step reuses. */
	ARCH_WINDOW_ROPE = 1 << 16,   /* positions matter only in the sliding layers */
	ARCH_ADDS_MIX_LAST = 1 << 17, /* the residual is the first term of the sum */
	ARCH_ADDS_FFN_LAST = 1 << 18,
	ARCH_RESHAPED_GATE = 1 << 19,
	ARCH_SCALED_QUERY = 1 << 20, /* in the layers without rope */
};

enum role {
#define ROLE(id, name) id,
#include "llama/roles.def"
#undef ROLE
	N_ROLES,
};

/* A role's tensors: NAME.weight, NAME.bias and NAME.scale. */
enum part {
	PART_WEIGHT,
	PART_BIAS,
	PART_SCALE,
	N_PARTS,
};

/* The places of the tensors that belong to no block. */
enum {
	PLACE_INPUT = -1,   /* always on the host */
	PLACE_OUTPUT = -2,  /* counts as the last layer */
	PLACE_SKIPPED = -3, /* never loaded */
};

/* The matrices of a feed-forward block, in the order in which --fit keeps them on a GPU. */
enum ffn_matrix {
	MATRIX_OTHER,
	MATRIX_UP,
	MATRIX_GATE,
	MATRIX_DOWN,
};

struct llama_weight {
	const struct gguf_tensor *tensor;
	uint64_t gpu_bytes; /* with CUDA's padding */
	int place;	    /* a block, or PLACE_* */
	enum ffn_matrix matrix;
	bool expert;
	bool tied; /* a second copy of the token embeddings, as the output matrix */
};

struct llama_layer {
	uint32_t weights[N_ROLES][N_PARTS]; /* indices into the model's; 0 is none */
	uint32_t heads, kv_heads;
	uint32_t key_length, value_length;
	uint32_t cache_layer; /* whose cache it reads: its own, or an earlier layer's */
	bool attends;
	bool slides;
	bool recurrent;
};

struct llama_model {
	char *path;	    /* NULL if the header was lent */
	struct gguf *owned; /* the header, unless it was lent */
	const struct gguf *header;
	struct strv overrides; /* of its keys, as KEY=int:N */
	unsigned traits;

	unsigned n_layers;	    /* with the prediction layers, which come last */
	unsigned n_main_layers;	    /* without them */
	struct llama_layer *layers; /* and one more, for the tensors outside the blocks */
	VEC(struct llama_weight) weights;
	uint64_t bytes; /* of them all */
	bool unknown_types;

	uint32_t train_ctx, embedding, vocabulary;
	uint32_t input_width; /* of an image's embedding; at least `embedding` */
	uint32_t window;
	uint32_t widest_v; /* of all layers' heads together */
	uint32_t experts, experts_used;
	bool mla; /* the cache holds one latent head, of which V is a part */
	bool layer_norm;
	bool embedding_scale, residual_scale;
	bool routing_norm, routing_scale; /* steps that the experts' weights go through */
	uint64_t rope_factors; /* bytes of that tensor, which each device has a copy of */
	bool capped_logits;

	uint32_t ssm_inner, ssm_state, ssm_groups, ssm_heads;
	uint64_t conv_state, recurrent_state; /* elements, for one slot and layer */
};

/*
 * The header must outlive the model. That of a projector gives only its weights. `overrides` are
 * --override-kv's, or NULL.
 */
int llama_model_new(const struct gguf *header, char *const *overrides, struct llama_model **ret,
		    struct error *err);
void llama_model_free(struct llama_model *model);
DEFINE_CLEANUP(struct llama_model *, llama_model_free)

/* CUDA's kernels read quantised rows in whole tiles: the bytes that follow a tensor's last row. */
uint64_t gpu_padding(const struct ggml_type *type, uint64_t row_length);

static inline bool llama_layer_has_cache(const struct llama_model *model, unsigned layer)
{
	return model->layers[layer].attends && model->layers[layer].cache_layer == layer &&
	       !(model->traits & ARCH_NO_CACHE);
}
