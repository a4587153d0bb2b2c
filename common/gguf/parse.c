/* Parses one file's header and merges it into a model. */
#include "gguf/parse.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/macro.h"

#define MAGIC "GGUF"
#define MAGIC_BYTES 4
#define MAX_MODEL_TENSORS 131072

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *gguf_repeated_name(const void *records, size_t count, size_t size)
{
	const char **names = xcalloc(count + 1, sizeof(*names));
	const char *repeated = NULL;

	for (size_t i = 0; i < count; i++)
		memcpy(&names[i], (const char *)records + i * size, sizeof(*names));
	qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 1; i < count && !repeated; i++)
		if (strcmp(names[i - 1], names[i]) == 0)
			repeated = names[i];
	free(names);
	return repeated;
}

static int read_magic(struct cursor *c)
{
	const char *name = c->source->name;
	size_t len = MIN(c->source->size, (uint64_t)MAGIC_BYTES);
	char magic[MAGIC_BYTES];

	if (len == 0)
		return gguf_defect_set(c->defect, GGUF_CUT_HEADER, "%s is empty", name);
	cursor_read(c, magic, len);
	if (!c->failure && memcmp(magic, MAGIC, len) != 0)
		return gguf_defect_identify(c->defect, name, c->window,
					    c->window_end - c->window_start);
	cursor_skip(c, MAGIC_BYTES - len);
	return c->failure;
}

static int read_version(struct cursor *c, struct gguf *file)
{
	const char *name = c->source->name;

	file->version = cursor_u32(c);
	if (c->failure || file->version == 2 || file->version == 3)
		return c->failure;
	if (file->version != 0 && (file->version & 0xffff) == 0)
		return gguf_defect_set(c->defect, GGUF_UNSUPPORTED,
				       "%s was written for a big-endian machine", name);
	return gguf_defect_set(c->defect, GGUF_UNSUPPORTED,
			       "%s has GGUF version %" PRIu32 "; llama.cpp reads versions 2 and 3",
			       name, file->version);
}

static int read_header(struct cursor *c, struct gguf *file, struct gguf_shard *shard)
{
	uint64_t n_tensors, n_keys;

	if (read_magic(c) < 0 || read_version(c, file) < 0)
		return c->defect->code;
	n_tensors = cursor_u64(c);
	n_keys = cursor_u64(c);
	if (gguf_parse_keys(c, file, n_keys) < 0)
		return c->failure;
	file->architecture = gguf_string(file, "general.architecture") ?: "";
	return gguf_parse_tensors(c, file, n_tensors, shard);
}

/* Moves the tensors of a later shard into the model. */
static int merge(struct cursor *c, struct gguf *model, struct gguf *file)
{
	uint64_t number = gguf_uint(file, "split.no", 0);

	if (number != model->shards.n)
		return cursor_malformed(c, "it is shard %" PRIu64 ", where its name says %zu",
					number + 1, model->shards.n + 1);
	if (model->tensors.n + file->tensors.n > MAX_MODEL_TENSORS)
		return cursor_malformed(c, "the shards have more than the limit of %d tensors",
					MAX_MODEL_TENSORS);
	vec_foreach(t, &file->tensors) {
		t->shard = (unsigned)model->shards.n;
		*vec_push(&model->tensors) = *t;
	}
	file->tensors.n = 0;
	return 0;
}

int gguf_add_shard(struct gguf *model, const struct gguf_source *source, struct gguf_defect *defect)
{
	CLEANUP(gguf_done) struct gguf file = {.architecture = ""};
	CLEANUP(cursor_done) struct cursor c;
	struct gguf_shard shard = {.size = source->size};

	cursor_init(&c, source, defect);
	if (read_header(&c, &file, &shard) < 0)
		return defect->code;
	if (model->shards.n == 0)
		*model = TAKE(file);
	else if (merge(&c, model, &file) < 0)
		return defect->code;
	shard.path = xstrdup(source->name);
	*vec_push(&model->shards) = shard;
	return 0;
}

void gguf_done(struct gguf *model)
{
	vec_foreach(key, &model->keys) {
		free(key->name);
		free(key->data);
	}
	vec_foreach(tensor, &model->tensors)
		free(tensor->name);
	vec_foreach(shard, &model->shards)
		free(shard->path);
	vec_done(&model->keys);
	vec_done(&model->tensors);
	vec_done(&model->shards);
}

void gguf_free(struct gguf *model)
{
	if (model)
		gguf_done(model);
	free(model);
}

uint64_t gguf_missing_bytes(const struct gguf *model)
{
	uint64_t missing = 0;

	vec_foreach(shard, &model->shards)
		if (shard->whole_size > shard->size)
			missing += shard->whole_size - shard->size;
	return missing;
}

bool gguf_has_all_tensors(const struct gguf *model)
{
	vec_foreach(shard, &model->shards)
		if (shard->data_end > shard->size)
			return false;
	return true;
}
