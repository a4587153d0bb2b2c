/*
 * The header of a GGUF model: its metadata and its table of tensors. Weights are never read, and
 * of a long array, such as the vocabulary, only the length is kept. The files of a split model
 * are merged into one `struct gguf`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"
#include "gguf/types.h"

#define GGUF_MAX_DIMS 4

/* The numbers are the format's. */
enum gguf_value_type {
	GGUF_U8,
	GGUF_I8,
	GGUF_U16,
	GGUF_I16,
	GGUF_U32,
	GGUF_I32,
	GGUF_F32,
	GGUF_BOOL,
	GGUF_STRING,
	GGUF_ARRAY,
	GGUF_U64,
	GGUF_I64,
	GGUF_F64,
};

struct gguf_key {
	char *name;
	enum gguf_value_type type; /* of the value, or of an array's elements */
	bool is_array;
	uint64_t count; /* 1 unless an array */
	uint64_t span;	/* bytes that an array's elements take in the file */
	void *data;	/* a string or the numbers; NULL for arrays of strings and long arrays */
};

struct gguf_tensor {
	char *name;
	const struct ggml_type *type; /* NULL if unknown: `bytes` then comes from the offsets */
	uint32_t type_id;
	int layer; /* the N of "blk.N."; -1 for the others */
	unsigned shard;
	unsigned n_dims;
	uint64_t dims[GGUF_MAX_DIMS]; /* row length first; 1 beyond n_dims */
	uint64_t elements;
	uint64_t bytes;
	uint64_t offset; /* from the start of its shard's file */
};

struct gguf_shard {
	char *path;
	uint64_t size;	     /* of the file */
	uint64_t data_end;   /* of the last tensor */
	uint64_t whole_size; /* with the padding after that; above `size` in a file cut short */
	bool end_unknown;    /* the last tensor's type is unknown, so `whole_size` is a minimum */
};

struct gguf {
	uint32_t version;
	const char *architecture; /* "" if the file names none */
	VEC(struct gguf_key) keys;
	VEC(struct gguf_tensor) tensors; /* in file order, shard after shard */
	VEC(struct gguf_shard) shards;	 /* one, unless the model is split */
};

/*
 * Reads the header of the model at `path`, and those of its other shards. A file whose header is
 * complete opens even if its weights are cut short: see gguf_missing_bytes() and gguf/inspect.h.
 * Returns -EBADMSG for what is no GGUF or has a damaged header, else the system's error.
 */
int gguf_open(const char *path, struct gguf **ret, struct error *err);
void gguf_free(struct gguf *model);
DEFINE_CLEANUP(struct gguf *, gguf_free)

/* Bytes that the model's files lack. */
uint64_t gguf_missing_bytes(const struct gguf *model);
/* True also if the padding after the last tensor is missing, which llama-server never reads. */
bool gguf_has_all_tensors(const struct gguf *model);

/*
 * Look-ups. A name that starts with a dot belongs to the architecture: ".block_count" is
 * "llama.block_count" in a llama model. A key that is absent, or of another kind, gives the
 * fallback. Booleans read as 0 and 1; a negative number is not an unsigned one.
 */
const struct gguf_key *gguf_key(const struct gguf *model, const char *name);
const char *gguf_string(const struct gguf *model, const char *name); /* or NULL */
uint64_t gguf_uint(const struct gguf *model, const char *name, uint64_t fallback);
/* For a key that is either one number for all layers or an array with one for each. */
uint64_t gguf_layer_uint(const struct gguf *model, const char *name, size_t layer,
			 uint64_t fallback);
/* Elements of an array, stored or not; 0 if there is no such array. */
uint64_t gguf_array_length(const struct gguf *model, const char *name);

const struct gguf_tensor *gguf_tensor(const struct gguf *model, const char *name); /* or NULL */
