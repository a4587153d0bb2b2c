/* From a file's defect to its cause and its fix. */
#include "gguf/inspect.h"
#include "gguf/split.h"

#define FETCH "llamavet fetch ORG/REPO:QUANT"

static const struct {
	enum cause cause;
	const char *fix; /* NULL for the cause's own */
} remedies[] = {
	[GGUF_UNREADABLE] = {CAUSE_MODEL_FILE_UNREADABLE, NULL},
	[GGUF_DIRECTORY] = {CAUSE_CORRUPT_GGUF, "Give the path of the .gguf file in it."},
	[GGUF_HTML] = {CAUSE_CORRUPT_GGUF,
		       "Download the file's /resolve/ link, not its /blob/ page, or run " FETCH
		       "."},
	[GGUF_LFS_POINTER] = {CAUSE_CORRUPT_GGUF,
			      "Run git lfs pull in that clone, or run " FETCH "."},
	[GGUF_OTHER_FORMAT] = {CAUSE_CORRUPT_GGUF, "Get a GGUF file of the model: " FETCH "."},
	[GGUF_UNSUPPORTED] = {CAUSE_CORRUPT_GGUF, "Get a current conversion of the model."},
	[GGUF_MALFORMED] = {CAUSE_CORRUPT_GGUF, "Download it again: " FETCH " --force."},
	[GGUF_CUT_HEADER] = {CAUSE_CORRUPT_GGUF, "Download it again: " FETCH "."},
	[GGUF_CUT_WEIGHTS] = {CAUSE_CORRUPT_GGUF,
			      "Finish the download: run " FETCH
			      " in its folder, which goes on from what is there."},
	[GGUF_MISSING_SHARD] = {CAUSE_MODEL_FILE_UNREADABLE,
				"Keep all shards in one folder, under their own names. " FETCH
				" downloads the absent ones."},
	[GGUF_WRONG_HASH] = {CAUSE_CORRUPT_GGUF, "Download it again: " FETCH " --force."},
};

struct finding *gguf_defect_finding(const struct gguf_defect *defect, const char *model)
{
	struct finding *f;

	if (defect->kind == GGUF_SOUND)
		return NULL;
	f = finding_new(remedies[defect->kind].cause, CONFIDENCE_PROVED, model);
	finding_summary(f, "%s.", defect->why.message);
	f->fix = xstrdup(remedies[defect->kind].fix);
	return f;
}

struct finding *gguf_check(const char *path, const char *model)
{
	CLEANUP(gguf_inspection_done) struct gguf_inspection found;
	struct finding *f;

	gguf_inspect(path, &found);
	f = found.defect.kind == GGUF_CUT_WEIGHTS && gguf_has_all_tensors(found.model)
		    ? NULL
		    : gguf_defect_finding(&found.defect, model);
	if (f && (found.defect.code == -EACCES || found.defect.code == -EPERM)) {
		f->confidence = CONFIDENCE_POSSIBLE;
		f->severity = STATUS_WARNING;
	} else if (!f && found.later_shard) {
		AUTOFREE char *first = gguf_split_path(path, 1);

		f = finding_new(CAUSE_MODEL_FILE_UNREADABLE, CONFIDENCE_PROVED, model);
		finding_summary(f, "%s is not the model's first shard, which llama.cpp needs.",
				path);
		finding_fix(f, "Use %s.", first);
	}
	return f;
}
