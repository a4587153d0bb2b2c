/* A GGUF file's start, through the reader and everything that describes it. */
#include "fuzz.h"

#include "gguf/source.h"
#include "survey/facts.h"

struct input {
	const uint8_t *data;
	size_t size;
};

static ssize_t read_input(void *context, void *buffer, size_t len, uint64_t offset)
{
	const struct input *input = context;

	if (offset >= input->size)
		return -EAGAIN;
	/* Short reads, so that small inputs cross the edge of the window too. */
	len = MIN(MIN(len, input->size - offset), 16 + input->size % 256);
	memcpy(buffer, input->data + offset, len);
	return (ssize_t)len;
}

static void describe(const struct gguf *model)
{
	CLEANUP(facts_done) struct facts facts;

	vec_foreach(tensor, &model->tensors)
		if (tensor->offset + tensor->bytes > model->shards.items[0].whole_size)
			abort();
	facts_gather(model, &facts);
	free(facts_summary(&facts));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(gguf_freep) struct gguf *model = xcalloc(1, sizeof(*model));
	CLEANUP(gguf_freep) struct gguf *remote = xcalloc(1, sizeof(*remote));
	struct input input = {data, size};
	struct gguf_source source = {"input", size, read_input, &input};
	struct gguf_defect defect = {0};

	if (gguf_add_shard(model, &source, &defect) == 0) {
		describe(model);
		source.sibling = model;
		gguf_add_shard(model, &source, &defect);
	}
	/* The same bytes as the start of a large file. */
	source.size = (uint64_t)1 << 36;
	gguf_add_shard(remote, &source, &defect);
	return 0;
}
