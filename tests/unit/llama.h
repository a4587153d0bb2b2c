/*
 * Made-up models for the tests and fuzzers of llama/, written as words:
 *
 *	llama .block_count=2 .attention.head_count_kv=8,0 blk.*.attn_q.weight:q8_0:64:64
 *
 * The first is the architecture. KEY=N,… is a number or an array. NAME:TYPE:DIM… is a tensor, and
 * a star in its name stands for each block.
 */
#pragma once

#include "base/str.h"
#include "gguf/gguf.h"
#include "llama/estimate.h"

#define MOST_MADE_UP_BLOCKS 64

static inline void made_up_key(struct gguf *header, const char *word)
{
	CLEANUP(strv_done) struct strv values = {0};
	struct gguf_key *key = vec_push(&header->keys);
	uint64_t *numbers;

	strv_split(&values, strchr(word, '=') + 1, ",");
	numbers = xcalloc(values.n + 1, sizeof(*numbers));
	for (size_t i = 0; i < values.n; i++)
		numbers[i] = strtoull(values.items[i], NULL, 10);
	key->name = xasprintf("%s%.*s", *word == '.' ? header->architecture : "",
			      (int)strcspn(word, "="), word);
	key->type = GGUF_U64;
	key->is_array = values.n > 1;
	key->count = MAX(values.n, 1u);
	key->data = numbers;
}

static inline void made_up_tensor(struct gguf *header, const struct strv *fields, int layer)
{
	const char *name = fields->items[0];
	struct gguf_tensor *t = vec_push(&header->tensors);

	t->name =
		layer < 0 ? xstrdup(name) : xasprintf("blk.%d.%s", layer, name + strlen("blk.*."));
	t->layer = layer;
	t->type = ggml_type_by_name(fields->items[1]);
	t->elements = 1;
	for (size_t i = 0; i < GGUF_MAX_DIMS; i++) {
		const uint64_t dim =
			i + 2 < fields->n ? strtoull(fields->items[i + 2], NULL, 10) : 1;

		/* The reader refuses tensors of more than 2^40 elements. */
		t->dims[i] = MIN(dim, (UINT64_C(1) << 40) / MAX(t->elements, 1u));
		t->elements *= t->dims[i];
	}
	if (t->elements)
		t->bytes = t->elements / t->dims[0] *
			   ggml_row_bytes(t->type ?: ggml_type_by_name("f16"), t->dims[0]);
}

static inline void made_up_tensors(struct gguf *header, const char *word)
{
	CLEANUP(strv_done) struct strv fields = {0};
	const uint64_t blocks = MIN(gguf_uint(header, ".block_count", 0), MOST_MADE_UP_BLOCKS);

	strv_split(&fields, word, ":");
	if (fields.n > 2 && !startswith(fields.items[0], "blk.*."))
		made_up_tensor(header, &fields, -1);
	else if (fields.n > 2)
		for (uint64_t layer = 0; layer < blocks; layer++)
			made_up_tensor(header, &fields, (int)layer);
}

static inline struct gguf *made_up_header(const char *text)
{
	CLEANUP(strv_done) struct strv words = {0};
	struct gguf *header = xcalloc(1, sizeof(*header));
	struct gguf_key *key = vec_push(&header->keys);

	strv_split(&words, text, WHITESPACE);
	*key = (struct gguf_key){.name = xstrdup("general.architecture"),
				 .type = GGUF_STRING,
				 .count = 1,
				 .data = xstrdup(words.n ? words.items[0] : "")};
	header->architecture = key->data;
	for (size_t i = 1; i < words.n; i++)
		if (strchr(words.items[i], '='))
			made_up_key(header, words.items[i]);
		else
			made_up_tensors(header, words.items[i]);
	return header;
}

/* H100s with this many MiB free each, separated by commas. */
struct made_up_cards {
	struct gpu gpus[LLAMA_MAX_GPUS];
	struct gpu_set set;
	struct llama_machine machine;
};

static inline const struct llama_machine *made_up_cards(struct made_up_cards *cards,
							const char *free_mib)
{
	CLEANUP(strv_done) struct strv sizes = {0};

	strv_split(&sizes, free_mib, ",");
	*cards = (struct made_up_cards){
		.set = {.gpus = cards->gpus, .n = MIN(sizes.n, LLAMA_MAX_GPUS)},
		.machine = {.gpus = &cards->set, .margin = LLAMA_DEFAULT_MARGIN},
	};
	for (size_t i = 0; i < cards->set.n; i++)
		cards->gpus[i] =
			(struct gpu){.name = "H100",
				     .total = 80 * GIB,
				     .free = strtoull(sizes.items[i], NULL, 10) % (1 << 20) * MIB,
				     .context = 590 * MIB};
	return &cards->machine;
}
