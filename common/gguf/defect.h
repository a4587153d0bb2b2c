/* What can be wrong with a file that was meant to be a model. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum gguf_defect_kind {
	GGUF_SOUND,
	GGUF_UNREADABLE, /* the system or the network refused: nothing is known of the contents */
	GGUF_DIRECTORY,
	GGUF_HTML,
	GGUF_LFS_POINTER,
	GGUF_OTHER_FORMAT,
	GGUF_UNSUPPORTED, /* a version or byte order that llama.cpp does not load */
	GGUF_MALFORMED,
	GGUF_CUT_HEADER,
	GGUF_CUT_WEIGHTS,
	GGUF_MISSING_SHARD,
	GGUF_WRONG_HASH,
};

struct gguf_defect {
	enum gguf_defect_kind kind;
	int code;	  /* negative errno; -EBADMSG unless a file could not be read */
	uint64_t missing; /* bytes known to be absent */
	struct error why; /* one sentence that starts with the file's name */
};

/* Records a defect of a file's contents, and returns -EBADMSG. */
int gguf_defect_set(struct gguf_defect *defect, enum gguf_defect_kind kind, const char *format, ...)
	PRINTF(3, 4);

/* Records that `name` could not be read, and returns `code`, a negative errno. */
int gguf_defect_unreadable(struct gguf_defect *defect, const char *name, int code);

/* Says what a file is whose first bytes, `head`, are not a GGUF's. Returns -EBADMSG. */
int gguf_defect_identify(struct gguf_defect *defect, const char *name, const void *head,
			 size_t len);
