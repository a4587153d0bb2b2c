/* Walks folders, inspects each model once, and hashes it if asked to. */
#include "survey/survey.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "base/file.h"
#include "gguf/split.h"

static void PRINTF(3, 4) unread(struct survey *survey, const char *path, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	AUTOFREE char *reason = xvasprintf(format, ap);
	va_end(ap);
	report_unread(&survey->report, path, "%s", reason);
	survey->report.undecided = true;
}

/* Downloaders that use several connections make a file of the full size and fill it in. */
static bool has_holes(const struct gguf_shard *shard)
{
	CLEANUP(closep) int fd = open(shard->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat st;

	/* Few blocks alone may be compression. */
	return fd >= 0 && fstat(fd, &st) == 0 && st.st_blocks * DEV_BSIZE < st.st_size &&
	       (uint64_t)lseek(fd, 0, SEEK_HOLE) < shard->size;
}

static void hash_shard(struct survey *survey, struct survey_model *model, const char *path,
		       bool named)
{
	struct contents *contents = vec_push(&model->contents);
	struct gguf_defect *defect = &model->found.defect;
	struct error err;
	const int r = sha256_file(path, survey->progress, &contents->actual, &err);

	if (named && *survey->expected.hex) {
		contents->expected = survey->expected;
		contents->expected_from = "--expect";
	} else {
		contents->expected_from = digest_recall(path, &contents->expected);
	}
	if (defect->kind != GGUF_SOUND)
		return;
	if (r < 0)
		*defect = (struct gguf_defect){.kind = GGUF_UNREADABLE, .code = r, .why = err};
	else if (contents->expected_from && !streq(contents->actual.hex, contents->expected.hex))
		gguf_defect_set(defect, GGUF_WRONG_HASH,
				"%s has the SHA-256 %s, but %s says that it should be %s", path,
				contents->actual.hex, contents->expected_from,
				contents->expected.hex);
}

static void examine(struct survey *survey, struct survey_model *model, const char *path)
{
	const struct gguf_defect *defect = &model->found.defect;

	gguf_inspect(path, &model->found);
	if (model->found.model) {
		const bool hash = survey->hash && defect->kind == GGUF_SOUND;

		facts_gather(model->found.model, &model->facts);
		vec_foreach(shard, &model->found.model->shards) {
			model->size += shard->size;
			model->surplus += shard->size - MIN(shard->whole_size, shard->size);
			model->has_holes |= has_holes(shard);
			if (hash)
				hash_shard(survey, model, shard->path, streq(shard->path, path));
		}
	}
	if (defect->kind == GGUF_UNREADABLE)
		unread(survey, path, "%s", defect->why.message);
	else if (defect->kind != GGUF_SOUND)
		report_take(&survey->report, gguf_defect_finding(defect, NULL));
}

/* A file may be named like a shard and be a model of its own. */
static bool stands_alone(const struct gguf_inspection *found)
{
	return found->model && gguf_uint(found->model, "split.count", 1) <= 1;
}

static void add_file(struct survey *survey, const char *path, bool named)
{
	AUTOFREE char *first_shard = gguf_split_path(path, 1);
	struct survey_model **last = vec_last(&survey->models);
	/* Shards come one after another, from a folder as from a shell's pattern. */
	const bool known =
		last && !stands_alone(&(*last)->found) && streq((*last)->first_shard, first_shard);

	if (!known) {
		last = vec_push(&survey->models);
		*last = xcalloc(1, sizeof(**last));
		(*last)->first_shard = TAKE(first_shard);
		examine(survey, *last, path);
		if (stands_alone(&(*last)->found))
			str_set(&(*last)->first_shard, xstrdup(path));
	}
	if (!known || named)
		*vec_push(&survey->files) = (struct survey_file){xstrdup(path), *last};
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Links to files are followed, as the hub's cache needs; links to folders are not. */
static void add_folder(struct survey *survey, const char *path)
{
	AUTOFREE char *root = xstrdup(path);
	FTS *walk = must_exist(fts_open((char *[]){root, NULL},
					FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name));
	const size_t before = survey->files.n + survey->report.unread.n;

	for (const FTSENT *entry; (entry = fts_read(walk));) {
		const char *suffix = strrchr(entry->fts_name, '.');

		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
			unread(survey, entry->fts_path, "%s cannot be read: %s", entry->fts_path,
			       strerror(entry->fts_errno));
		/* macOS leaves a ._NAME beside each file that it copies. */
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
			 strcaseeq(suffix, ".gguf") && !startswith(entry->fts_name, "._"))
			add_file(survey, entry->fts_path, false);
	}
	fts_close(walk);
	if (survey->files.n + survey->report.unread.n == before)
		unread(survey, path, "%s is a directory with no .gguf file in it", path);
}

void survey_add(struct survey *survey, const char *path)
{
	struct stat st;

	if (stat(path, &st) < 0 || !S_ISDIR(st.st_mode))
		add_file(survey, path, true);
	else if (*survey->expected.hex)
		unread(survey, path, "%s is a directory, and --expect takes one file", path);
	else
		add_folder(survey, path);
}

void survey_done(struct survey *survey)
{
	vec_foreach(file, &survey->files)
		free(file->path);
	vec_foreach(item, &survey->models) {
		struct survey_model *model = *item;

		free(model->first_shard);
		gguf_inspection_done(&model->found);
		facts_done(&model->facts);
		vec_done(&model->contents);
		free(model);
	}
	vec_done(&survey->files);
	vec_done(&survey->models);
	report_done(&survey->report);
}
