/*
 * A header's table of tensors. llama.cpp insists that each tensor starts where the one before it
 * ends, padded to the alignment. That rule checks the table, sizes the tensors of unknown types,
 * and gives the length of the whole file.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/str.h"
#include "gguf/parse.h"

#define MAX_TENSORS 32768
#define MAX_TENSOR_NAME 255
/* Far above any model, and low enough that no sum of sizes overflows. */
#define MAX_ELEMENTS ((uint64_t)1 << 40)
#define MAX_OFFSET ((uint64_t)1 << 46)
#define DEFAULT_ALIGNMENT 32
/* From this number on, llama.cpp and its forks have given one number to different types. */
#define FIRST_CONTESTED_TYPE 40

static uint64_t row_count(const struct gguf_tensor *t)
{
	return t->dims[0] ? t->elements / t->dims[0] : 0;
}

static int layer_of(const char *name)
{
	const char *digits = startswith(name, "blk.");
	size_t len = digits ? strspn(digits, "0123456789") : 0;

	return len > 0 && len <= 6 && digits[len] == '.' ? (int)strtol(digits, NULL, 10) : -1;
}

static int read_shape(struct cursor *c, struct gguf_tensor *t)
{
	t->n_dims = cursor_u32(c);
	if (t->n_dims > GGUF_MAX_DIMS)
		return cursor_malformed(c, "tensor %.64s has %u dimensions", t->name, t->n_dims);
	t->elements = 1;
	for (unsigned i = 0; i < GGUF_MAX_DIMS; i++) {
		t->dims[i] = i < t->n_dims ? cursor_u64(c) : 1;
		if (t->dims[i] > MAX_ELEMENTS ||
		    __builtin_mul_overflow(t->elements, t->dims[i], &t->elements) ||
		    t->elements > MAX_ELEMENTS)
			return cursor_malformed(c, "tensor %.64s has more than 2^40 elements",
						t->name);
	}
	return c->failure;
}

static int read_tensor(struct cursor *c, struct gguf_tensor *t)
{
	uint64_t len = cursor_u64(c);

	if (len > MAX_TENSOR_NAME)
		return cursor_malformed(
			c, "a tensor's name is %" PRIu64 " bytes long (the limit is %d)", len,
			MAX_TENSOR_NAME);
	t->name = cursor_dup(c, len);
	t->layer = layer_of(t->name);
	if (read_shape(c, t) < 0)
		return c->failure;
	t->type_id = cursor_u32(c);
	t->offset = cursor_u64(c);
	if (t->offset > MAX_OFFSET)
		return cursor_malformed(c, "tensor %.64s starts beyond 64 TiB", t->name);
	t->type = ggml_type_by_id(t->type_id);
	if (t->type)
		t->bytes = ggml_row_bytes(t->type, t->dims[0]) * row_count(t);
	return c->failure;
}

/* Holds each tensor's size against the next one's offset. */
static int check_layout(struct cursor *c, struct gguf *file, uint64_t alignment)
{
	const struct gguf_tensor *first = file->tensors.items;

	vec_foreach(t, &file->tensors) {
		bool last = t == first + file->tensors.n - 1;

		if ((t == first ? t->offset != 0 : t->offset < t[-1].offset) ||
		    t->offset % alignment)
			return cursor_malformed(c, "tensor %.64s is out of place", t->name);
		if (!t->type || (t->dims[0] % t->type->block_length == 0 &&
				 (last || t[1].offset == roundup(t->offset + t->bytes, alignment))))
			continue;
		if (t->type_id < FIRST_CONTESTED_TYPE)
			return cursor_malformed(c,
						"the shape of tensor %.64s does not match its "
						"type and place",
						t->name);
		vec_foreach(same, &file->tensors)
			if (same->type_id == t->type_id)
				same->type = NULL;
	}
	return 0;
}

/*
 * No offset follows the last tensor. If its type is unknown, a tensor with rows of the same kind
 * gives their size, provided that it has enough of them for the padding to round away.
 */
static bool size_by_likeness(const struct gguf *file, struct gguf_tensor *last, uint64_t alignment)
{
	for (const struct gguf_tensor *t = file->tensors.items; t < last; t++)
		if (t->type_id == last->type_id && t->dims[0] == last->dims[0] &&
		    row_count(t) >= alignment &&
		    !__builtin_mul_overflow(t->bytes / row_count(t), row_count(last),
					    &last->bytes) &&
		    last->bytes <= MAX_OFFSET)
			return true;
	return false;
}

/* Makes offsets absolute, sizes what has no known type, and finds where the file must end. */
static void place_tensors(struct gguf *file, struct gguf_shard *shard, uint64_t header_end,
			  uint64_t alignment)
{
	uint64_t data_start = roundup(header_end, alignment), end = header_end;

	vec_foreach(t, &file->tensors) {
		bool last = t == file->tensors.items + file->tensors.n - 1;

		if (!t->type && !last)
			t->bytes = t[1].offset - t->offset;
		t->offset += data_start;
		if (!t->type && last && !size_by_likeness(file, t, alignment)) {
			shard->end_unknown = true;
			t->bytes = shard->size > t->offset
					   ? MIN(shard->size - t->offset, MAX_OFFSET)
					   : 1;
		}
		end = t->offset + t->bytes;
	}
	/* llama.cpp's writers pad the end of every file but that of a vocabulary alone. */
	const bool vocabulary = !file->tensors.n && !gguf_key(file, "split.count");

	shard->data_end = end;
	shard->whole_size = vocabulary && shard->size == end ? end : roundup(end, alignment);
}

int gguf_parse_tensors(struct cursor *c, struct gguf *file, uint64_t count,
		       struct gguf_shard *shard)
{
	uint64_t alignment = gguf_uint(file, "general.alignment", DEFAULT_ALIGNMENT);
	const char *repeated;

	if (alignment == 0 || alignment > UINT32_MAX || !powerof2(alignment))
		return cursor_malformed(c, "its alignment, %" PRIu64 ", is invalid", alignment);
	if (count > MAX_TENSORS)
		return cursor_malformed(c, "it claims %" PRIu64 " tensors (the limit is %d)", count,
					MAX_TENSORS);
	for (uint64_t i = 0; i < count && !c->failure; i++) {
		struct gguf_tensor tensor = {0};

		read_tensor(c, &tensor);
		*vec_push(&file->tensors) = tensor;
	}
	if (c->failure || check_layout(c, file, alignment) < 0)
		return c->failure;
	repeated = gguf_repeated_name(file->tensors.items, file->tensors.n,
				      sizeof(struct gguf_tensor));
	if (repeated)
		return cursor_malformed(c, "tensor %.64s appears twice", repeated);
	place_tensors(file, shard, c->offset, alignment);
	return 0;
}

const struct gguf_tensor *gguf_tensor(const struct gguf *model, const char *name)
{
	vec_foreach(t, &model->tensors)
		if (strcmp(t->name, name) == 0)
			return t;
	return NULL;
}
