/* ggml's element types: how many bytes a row of weights or of cache takes. */
#pragma once

#include <stdint.h>

struct ggml_type {
	const char *name; /* as llama.cpp spells it: "q4_K", "f16", "turbo4" */
	int id;		  /* in a GGUF's tensor table; -1 for a type that only caches use */
	uint16_t block_length;
	uint16_t block_bytes;
	uint16_t row_extra; /* bytes of scales ahead of each row's blocks */
	const char *fork;   /* the project that has it; NULL for llama.cpp itself */
};

/* Both return NULL for a type that is not in the table. Names match in any letter case. */
const struct ggml_type *ggml_type_by_id(uint32_t id);
const struct ggml_type *ggml_type_by_name(const char *name);

/* Bytes of a row of `length` elements; a last, partial block counts as a whole one. */
uint64_t ggml_row_bytes(const struct ggml_type *type, uint64_t length);

/* The name of a `general.file_type` ("Q4_K_M"), or NULL. */
const char *ggml_file_type_name(uint64_t file_type);
