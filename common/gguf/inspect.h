/* Whether a model on disk is whole, and if not, what is wrong with it. */
#pragma once

#include "gguf/defect.h"
#include "gguf/gguf.h"
#include "report/report.h"

struct gguf_inspection {
	struct gguf *model; /* as much as was read; NULL if not even the first header */
	struct gguf_defect defect;
	bool later_shard; /* the path was not the first shard, which is the one llama.cpp wants */
};

/* Reads the headers of the model that `path` is, or is any shard of, and checks every size. */
void gguf_inspect(const char *path, struct gguf_inspection *ret);
/* The same for that one file, whether or not it is a shard. */
void gguf_inspect_file(const char *path, struct gguf_inspection *ret);
void gguf_inspection_done(struct gguf_inspection *inspection);

/* A defect as a corrupt-gguf or model-file-unreadable finding about `model`, or NULL for none. */
struct finding *gguf_defect_finding(const struct gguf_defect *defect, const char *model);

/*
 * What would keep llama-server from reading the file at `path`, as a finding about `model`, or
 * NULL if nothing. A file that this user may not read is only a possible cause, and a warning,
 * since the server may run as someone else.
 */
struct finding *gguf_check(const char *path, const char *model);
