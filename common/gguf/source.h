/* Reading a header from wherever its bytes are: a file, a buffer, or ranges of a remote file. */
#pragma once

#include <sys/types.h>

#include "gguf/defect.h"
#include "gguf/gguf.h"

struct gguf_source {
	const char *name;
	uint64_t size; /* of the whole file */
	/*
	 * As pread(), but fails with a negative errno, which the parser passes on: a source that
	 * holds only the start of a file can answer -EAGAIN to learn that more is needed. Offsets
	 * never go back.
	 */
	ssize_t (*read)(void *context, void *buffer, size_t len, uint64_t offset);
	void *context;
	/*
	 * Another quant of the same model, or NULL. Its vocabulary is taken to be as long as this
	 * one's, which then is stepped over unread. If that was wrong, the header is malformed.
	 */
	const struct gguf *sibling;
};

/*
 * Adds one file to `model`, which starts out zeroed: the first gives the metadata, and each its
 * tensors. Weights that are cut short are no failure. After one, `model` is as it was.
 */
int gguf_add_shard(struct gguf *model, const struct gguf_source *source,
		   struct gguf_defect *defect);
