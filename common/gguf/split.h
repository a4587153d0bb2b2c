/* The names of a split model's files: PREFIX-00002-of-00005.gguf. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct gguf_split {
	size_t prefix_len;
	unsigned number; /* from 1 */
	unsigned count;
};

/* Whether `path` is named as a shard. If not, *ret describes it as the first of one. */
bool gguf_split_parse(const char *path, struct gguf_split *ret);

/* The path of shard `number` of the model that `path` is a shard of. The caller frees it. */
char *gguf_split_path(const char *path, unsigned number);
