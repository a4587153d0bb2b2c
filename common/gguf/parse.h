/* The parts of a header, in the order in which gguf_add_shard() reads them. Private. */
#pragma once

#include "gguf/cursor.h"

/* Both append to `file` and return the cursor's failure. */
int gguf_parse_keys(struct cursor *c, struct gguf *file, uint64_t count);
int gguf_parse_tensors(struct cursor *c, struct gguf *file, uint64_t count,
		       struct gguf_shard *shard);

/* Frees what a model holds. */
void gguf_done(struct gguf *model);

/* A name that two of `count` records share, or NULL. Each record starts with a `char *`. */
const char *gguf_repeated_name(const void *records, size_t count, size_t size);
