/* Opens a model's files on disk, and holds their sizes against their headers. */
#include "gguf/inspect.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/number.h"
#include "gguf/source.h"
#include "gguf/split.h"

#define LISTED_SHARDS 5

static ssize_t read_file(void *context, void *buffer, size_t len, uint64_t offset)
{
	ssize_t n = TEMP_FAILURE_RETRY(pread(*(int *)context, buffer, len, (off_t)offset));

	return n < 0 ? -errno : n;
}

static int add_file(struct gguf *model, const char *path, struct gguf_defect *defect)
{
	/* Without O_NONBLOCK, a named pipe would keep us waiting for a writer. */
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct gguf_source source = {.name = path, .read = read_file, .context = &fd};
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return gguf_defect_unreadable(defect, path, -errno);
	if (S_ISDIR(st.st_mode))
		return gguf_defect_set(defect, GGUF_DIRECTORY, "%s is a directory, not a model",
				       path);
	if (!S_ISREG(st.st_mode)) {
		gguf_defect_unreadable(defect, path, -ESPIPE);
		return error_set(&defect->why, -ESPIPE, "%s is not a regular file", path);
	}
	source.size = (uint64_t)st.st_size;
	return gguf_add_shard(model, &source, defect);
}

/* Names all the absent shards at once, so that one more download is enough. */
static int check_shards_exist(const char *path, unsigned count, struct gguf_defect *defect)
{
	CLEANUP(strbuf_done) struct strbuf names = {0};
	unsigned absent = 0;

	for (unsigned number = 1; number <= count; number++) {
		AUTOFREE char *shard = gguf_split_path(path, number);

		if (access(shard, F_OK) == 0 || errno != ENOENT || ++absent > LISTED_SHARDS)
			continue;
		strbuf_separate(&names, ", ");
		strbuf_puts(&names, path_name(shard));
	}
	if (!absent)
		return 0;
	gguf_defect_set(defect, GGUF_MISSING_SHARD, "%s has %u of its %u shards missing: %s%s",
			path, absent, count, names.data, absent > LISTED_SHARDS ? ", ..." : "");
	return defect->code = -ENOENT;
}

/* `*model` holds the one shard at `path`; on success it holds them all. */
static int add_other_shards(struct gguf **model, const char *path, struct gguf_defect *defect)
{
	uint64_t count = gguf_uint(*model, "split.count", 1);
	uint64_t number = gguf_uint(*model, "split.no", 0) + 1;
	struct gguf_split split;

	if (!gguf_split_parse(path, &split) || split.count != count || split.number != number)
		return gguf_defect_set(defect, GGUF_MISSING_SHARD,
				       "%s is shard %" PRIu64 " of %" PRIu64
				       ", but the others can be found only if its name ends in "
				       "-%05" PRIu64 "-of-%05" PRIu64 ".gguf",
				       path, number, count, number, count);
	if (check_shards_exist(path, split.count, defect) < 0)
		return defect->code;
	if (number != 1) {
		gguf_free(*model);
		*model = xcalloc(1, sizeof(**model));
	}
	while ((*model)->shards.n < count) {
		AUTOFREE char *shard = gguf_split_path(path, (unsigned)(*model)->shards.n + 1);

		if (add_file(*model, shard, defect) < 0)
			return defect->code;
	}
	if (gguf_uint(*model, "split.tensors.count", (*model)->tensors.n) != (*model)->tensors.n)
		return gguf_defect_set(
			defect, GGUF_MALFORMED,
			"%s and its other shards are not of one model: they hold %zu "
			"tensors instead of %" PRIu64,
			path, (*model)->tensors.n, gguf_uint(*model, "split.tensors.count", 0));
	return 0;
}

static void check_sizes(const struct gguf *model, struct gguf_defect *defect)
{
	const struct gguf_shard *first = NULL;
	bool at_least = false;
	size_t cut = 0;

	vec_foreach(shard, &model->shards)
		if (shard->size < shard->whole_size) {
			first = first ?: shard;
			at_least |= shard->end_unknown;
			cut++;
		}
	if (!first)
		return;
	defect->missing = gguf_missing_bytes(model);
	gguf_defect_set(defect, GGUF_CUT_WEIGHTS,
			"%s is truncated%s: %s%s byte%s missing (the file has %s of %s)%s",
			first->path, cut > 1 ? ", and so is a later shard" : "",
			at_least ? "at least " : "", FMT_INT(defect->missing),
			defect->missing == 1 ? " is" : "s are", FMT_INT(first->size),
			FMT_INT(first->whole_size),
			gguf_has_all_tensors(model) && !at_least
				? ", all of it padding after the last tensor"
				: "");
}

static void inspect(const char *path, bool with_shards, struct gguf_inspection *ret)
{
	int r;

	*ret = (struct gguf_inspection){.model = xcalloc(1, sizeof(*ret->model))};
	r = add_file(ret->model, path, &ret->defect);
	if (r == 0 && with_shards && gguf_uint(ret->model, "split.count", 1) > 1) {
		ret->later_shard = gguf_uint(ret->model, "split.no", 0) > 0;
		r = add_other_shards(&ret->model, path, &ret->defect);
	}
	if (r == 0)
		check_sizes(ret->model, &ret->defect);
	if (ret->model->shards.n == 0)
		gguf_free(TAKE(ret->model));
}

void gguf_inspect(const char *path, struct gguf_inspection *ret)
{
	inspect(path, true, ret);
}

void gguf_inspect_file(const char *path, struct gguf_inspection *ret)
{
	inspect(path, false, ret);
}

void gguf_inspection_done(struct gguf_inspection *inspection)
{
	gguf_free(inspection->model);
}

int gguf_open(const char *path, struct gguf **ret, struct error *err)
{
	CLEANUP(gguf_inspection_done) struct gguf_inspection found;

	gguf_inspect(path, &found);
	if (found.defect.kind != GGUF_SOUND && found.defect.kind != GGUF_CUT_WEIGHTS)
		return error_set(err, found.defect.code, "%s", found.defect.why.message);
	*ret = TAKE(found.model);
	return 0;
}
