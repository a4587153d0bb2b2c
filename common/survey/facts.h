/* What a model is, in the terms in which people choose one. */
#pragma once

#include "base/json.h"
#include "gguf/gguf.h"

/* The tensors of one type. */
struct share {
	const struct ggml_type *type; /* NULL if unknown */
	uint32_t type_id;
	size_t tensors;
	uint64_t bytes;
};

/* The strings belong to the header, and may be NULL. A figure of 0 is unknown or does not apply. */
struct facts {
	const char *kind; /* "dense", "moe", "projector", "adapter", "imatrix" or "vocabulary" */
	const char *architecture;
	const char *name;
	const char *quant; /* what the file calls itself */
	const char *chat_template;
	bool tools, thinking; /* the template mentions them */

	uint64_t parameters;
	uint64_t active_parameters; /* less the experts that a token passes by */
	uint64_t weight_bytes;
	VEC(struct share) mix; /* largest first */

	unsigned layers;
	unsigned cache_layers;	    /* with a KV cache for the whole context */
	unsigned window_layers;	    /* with one for the last `window` tokens */
	unsigned recurrent_layers;  /* with a state of fixed size */
	unsigned prediction_layers; /* for multi-token prediction; not among `layers` */
	unsigned experts, experts_used;
	uint64_t context, window, vocabulary;
	uint64_t kv_per_token; /* bytes, with an f16 cache */
};

void facts_gather(const struct gguf *header, struct facts *ret);
void facts_done(struct facts *facts);

double facts_bits_per_weight(const struct facts *facts);

/* Adds them as members of an object. */
void facts_json(cJSON *object, const struct facts *facts);

/* "30.5B", "135M" */
const char *format_parameters(char buf[static FMT_SIZE], uint64_t count);
#define FMT_PARAMETERS(count) format_parameters((char[FMT_SIZE]){0}, count)

/* "MoE, 30.5B parameters, 3.4B active", allocated. */
char *facts_summary(const struct facts *facts);
