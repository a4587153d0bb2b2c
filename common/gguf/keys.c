/* A header's metadata: reading it, and looking values up. */
#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/macro.h"
#include "gguf/parse.h"

#define MAX_KEYS 8192
#define MAX_KEY_NAME 1024
#define MAX_ARRAY_LENGTH ((uint64_t)1 << 24)
/* What is kept: values by layer and chat templates, but not vocabularies or embedded files. */
#define KEPT_ARRAY_LENGTH 4096
#define KEPT_STRING_BYTES ((uint64_t)1 << 20)
#define MAX_KEPT_MIB 16

static const struct {
	unsigned char bytes;
	bool is_integer, is_signed;
} value_types[] = {
	[GGUF_U8] = {1, true, false},	[GGUF_I8] = {1, true, true},
	[GGUF_U16] = {2, true, false},	[GGUF_I16] = {2, true, true},
	[GGUF_U32] = {4, true, false},	[GGUF_I32] = {4, true, true},
	[GGUF_U64] = {8, true, false},	[GGUF_I64] = {8, true, true},
	[GGUF_F32] = {4, false, true},	[GGUF_F64] = {8, false, true},
	[GGUF_BOOL] = {1, true, false}, [GGUF_STRING] = {0, false, false},
};

static void skip_string_array(struct cursor *c, const struct gguf_key *key)
{
	const struct gguf *sibling = c->source->sibling;
	const struct gguf_key *twin = sibling ? gguf_key(sibling, key->name) : NULL;

	if (twin && twin->type == GGUF_STRING && twin->count == key->count &&
	    key->count > KEPT_ARRAY_LENGTH)
		cursor_skip(c, twin->span);
	else
		cursor_skip_strings(c, key->count);
}

static void read_value(struct cursor *c, struct gguf_key *key)
{
	uint64_t start = c->offset;

	if (key->type == GGUF_STRING && key->is_array) {
		skip_string_array(c, key);
	} else {
		uint64_t len = key->type == GGUF_STRING ? cursor_u64(c)
							: key->count * value_types[key->type].bytes;

		if (key->count <= KEPT_ARRAY_LENGTH && len <= KEPT_STRING_BYTES)
			key->data = cursor_dup(c, len);
		else
			cursor_skip(c, len);
	}
	key->span = c->offset - start;
}

static int read_key(struct cursor *c, struct gguf_key *key)
{
	uint64_t len = cursor_u64(c);
	uint32_t type;

	if (len == 0 || len > MAX_KEY_NAME)
		return cursor_malformed(c,
					"a key's name is %" PRIu64 " bytes long (the limit is %d)",
					len, MAX_KEY_NAME);
	key->name = cursor_dup(c, len);
	type = cursor_u32(c);
	key->is_array = type == GGUF_ARRAY;
	if (key->is_array)
		type = cursor_u32(c);
	key->count = key->is_array ? cursor_u64(c) : 1;

	if (type == GGUF_ARRAY || type >= ARRAY_SIZE(value_types))
		return cursor_malformed(c, "key %.64s has the invalid type %" PRIu32, key->name,
					type);
	if (key->count > MAX_ARRAY_LENGTH)
		return cursor_malformed(
			c, "key %.64s claims %" PRIu64 " values (the limit is %" PRIu64 ")",
			key->name, key->count, MAX_ARRAY_LENGTH);
	key->type = type;
	read_value(c, key);
	return c->failure;
}

int gguf_parse_keys(struct cursor *c, struct gguf *file, uint64_t count)
{
	const char *repeated;
	uint64_t kept = 0;

	if (count > MAX_KEYS)
		return cursor_malformed(c, "it claims %" PRIu64 " keys (the limit is %d)", count,
					MAX_KEYS);
	for (uint64_t i = 0; i < count; i++) {
		struct gguf_key key = {0};

		read_key(c, &key);
		*vec_push(&file->keys) = key;
		if (c->failure)
			return c->failure;
		kept += key.data ? key.span : 0;
		if (kept > (uint64_t)MAX_KEPT_MIB << 20)
			return cursor_malformed(c, "its metadata is above the limit of %d MiB",
						MAX_KEPT_MIB);
	}
	repeated = gguf_repeated_name(file->keys.items, file->keys.n, sizeof(struct gguf_key));
	return repeated ? cursor_malformed(c, "key %.64s appears twice", repeated) : c->failure;
}

const struct gguf_key *gguf_key(const struct gguf *model, const char *name)
{
	const char *prefix = name[0] == '.' ? model->architecture : "";
	size_t len = strlen(prefix);

	vec_foreach(key, &model->keys)
		if (strncmp(key->name, prefix, len) == 0 && strcmp(key->name + len, name) == 0)
			return key;
	return NULL;
}

const char *gguf_string(const struct gguf *model, const char *name)
{
	const struct gguf_key *key = gguf_key(model, name);

	return key && key->type == GGUF_STRING ? key->data : NULL;
}

static uint64_t element_uint(const struct gguf_key *key, size_t index, uint64_t fallback)
{
	size_t bytes = value_types[key->type].bytes;
	uint64_t value = 0;

	if (!value_types[key->type].is_integer || !key->data || index >= key->count)
		return fallback;
	memcpy(&value, (const char *)key->data + index * bytes, bytes);
	value = le64toh(value);
	return value_types[key->type].is_signed && value >> (8 * bytes - 1) ? fallback : value;
}

uint64_t gguf_uint(const struct gguf *model, const char *name, uint64_t fallback)
{
	const struct gguf_key *key = gguf_key(model, name);

	return key && !key->is_array ? element_uint(key, 0, fallback) : fallback;
}

uint64_t gguf_layer_uint(const struct gguf *model, const char *name, size_t layer,
			 uint64_t fallback)
{
	const struct gguf_key *key = gguf_key(model, name);

	return key ? element_uint(key, key->is_array ? layer : 0, fallback) : fallback;
}

uint64_t gguf_array_length(const struct gguf *model, const char *name)
{
	const struct gguf_key *key = gguf_key(model, name);

	return key && key->is_array ? key->count : 0;
}
