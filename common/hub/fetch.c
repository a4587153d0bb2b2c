/* From a target to files on disk. Nothing is written before every file has a name and room. */
#include "hub/fetch.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "gguf/inspect.h"
#include "gguf/split.h"
#include "hub/partial.h"
#include "hub/repo.h"

/* How often a model may change on the server before we stop chasing it. */
#define MAX_FRESH_STARTS 2
#define MAX_SHARDS 4096

void fetch_result_done(struct fetch_result *result)
{
	vec_foreach(file, &result->files) {
		remote_done(&file->remote);
		free(file->path);
	}
	vec_done(&result->files);
	*result = (struct fetch_result){0};
}

/* Only the last part of a remote path is used, so every file lands in the folder itself. */
static void add_listed(struct fetch_result *result, const char *dir, const struct repo_file *file)
{
	*vec_push(&result->files) = (struct download){
		.remote = {xstrdup(file->url), file->size, file->sha256},
		.path = path_join(dir, path_name(file->path)),
	};
}

/* The other shards of a plain URL lie beside it, and get the same query. */
static int plan_url(const struct fetch_order *order, struct fetch_result *result, struct error *err)
{
	const char *url = order->target->url;
	AUTOFREE char *address = xstrndup(url, strcspn(url, "?#"));
	struct gguf_split split;

	gguf_split_parse(address, &split);
	if (split.count > MAX_SHARDS)
		return error_set(err, -E2BIG, "%s is over the limit of %d shards", url, MAX_SHARDS);
	for (unsigned number = 1; number <= split.count; number++) {
		AUTOFREE char *shard = gguf_split_path(address, number);
		AUTOFREE char *name = url_file_name(shard);

		if (!path_is_harmless(name))
			return error_set(err, -EINVAL, "%s does not end in a usable file name",
					 url);
		*vec_push(&result->files) = (struct download){
			.remote.url = xasprintf("%s%s", shard, url + strlen(address)),
			.path = path_join(order->dir, name),
		};
	}
	return 0;
}

static int plan_repo(const struct hub *hub, const struct fetch_order *order,
		     struct fetch_result *result, struct error *err)
{
	CLEANUP(repo_done) struct repo repo = {0};
	const struct repo_file *single, *projector;
	const struct quant *quant;
	int r = repo_list(hub, order->target, &repo, err);

	/* A mirror may serve the files and no listing. */
	if (r == -ENOENT && order->target->url)
		return plan_url(order, result, err);
	if (r < 0)
		return r;
	r = repo_quant(&repo, order->target->choice, &quant, err);
	if (r < 0) {
		single = repo_file(&repo, order->target->choice);
		if (single)
			add_listed(result, order->dir, single);
		return single ? 0 : r;
	}
	if (quant->absent)
		return error_set(err, -ENOENT, "%s lacks %u of the shards of %s", repo.name,
				 quant->absent, quant->name);
	vec_foreach(shard, &quant->shards)
		add_listed(result, order->dir, *shard);
	projector = order->without_projector ? NULL : repo_projector(&repo, quant);
	if (projector)
		add_listed(result, order->dir, projector);
	result->has_projector = projector;
	return 0;
}

static int check_same(struct download *file, progress_fn *progress, struct error *err)
{
	const char *expected = file->remote.sha256.hex;
	const int r = *expected ? sha256_file(file->path, progress, &file->sha256, err) : 0;

	file->present = file->done = r == 0 && streq(file->sha256.hex, expected);
	return r;
}

/* Whether this may be the start of a file of that size, which may or may not end in padding. */
static bool is_cut_from(const struct gguf_inspection *found, uint64_t size)
{
	if (found->defect.kind != GGUF_CUT_WEIGHTS)
		return false;

	const struct gguf_shard *shard = found->model->shards.items;

	return shard->size < size && (shard->whole_size == size || shard->data_end == size);
}

/* Decides about a file that has the final name already. One that may be of use is -EEXIST. */
static int check_name(struct download *file, const struct fetch_order *order, struct error *err)
{
	CLEANUP(gguf_inspection_done) struct gguf_inspection found = {0};
	const bool has_digest = *file->remote.sha256.hex;
	struct stat st;

	if (stat(file->path, &st) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "%s", file->path);
	if (!S_ISREG(st.st_mode))
		return error_set(err, -EISDIR, "%s exists and is not a file", file->path);
	if (st.st_size == file->remote.size && (has_digest || !order->force)) {
		const int r = check_same(file, order->progress, err);

		if (r < 0 || file->present)
			return r;
	}
	gguf_inspect_file(file->path, &found);
	if (is_cut_from(&found, (uint64_t)file->remote.size)) {
		/* Only the digest can show that its bytes are of this version. */
		file->adopt = has_digest && lstat(file->path, &st) == 0 && S_ISREG(st.st_mode) &&
			      st.st_nlink == 1 && access(file->path, W_OK) == 0;
		return 0;
	}
	if (order->force || found.defect.kind == GGUF_CUT_HEADER ||
	    found.defect.kind == GGUF_HTML || found.defect.kind == GGUF_LFS_POINTER)
		return 0;
	return error_set(
		err, -EEXIST,
		"%s exists with other contents; --force replaces it, --dir picks another folder",
		file->path);
}

static bool is_projector(const struct fetch_result *result, const struct download *file)
{
	return result->has_projector && file == vec_last(&result->files);
}

static int check_names(const struct fetch_order *order, struct fetch_result *result,
		       struct error *err)
{
	vec_foreach(file, &result->files) {
		struct fetch_order gently = *order;
		const bool projector = is_projector(result, file);
		int r;

		/* Many projectors are called mmproj-F16.gguf: never replace another model's. */
		gently.force = false;
		r = check_name(file, projector ? &gently : order, err);
		if (r == -EEXIST && projector) {
			AUTOFREE char *name = xasprintf("%s-%s", path_name(order->target->repo),
							path_name(file->path));

			str_set(&file->path, path_join(order->dir, name));
			r = check_name(file, order, err);
		}
		if (r < 0)
			return r;
	}
	return 0;
}

static int check_room(const char *dir, const struct fetch_result *result, struct error *err)
{
	int64_t needed = 0, available;
	struct statvfs disk;
	struct stat st;

	vec_foreach(file, &result->files) {
		const int64_t own = file->adopt && stat(file->path, &st) == 0 ? st.st_size : 0;

		if (!file->present)
			needed += partial_space_needed(file->path, file->remote.size - own);
	}
	if (statvfs(dir, &disk) < 0)
		return error_errno(err, "%s", dir);
	available = (int64_t)(disk.f_bavail * disk.f_frsize);
	/* Some network file systems report no size at all. */
	if (disk.f_blocks && needed > available)
		return error_set(err, -ENOSPC, "not enough space in %s: %s are needed, %s are free",
				 dir, FMT_BYTES(needed), FMT_BYTES(available));
	return 0;
}

static int plan(const struct hub *hub, const struct fetch_order *order, struct fetch_result *result,
		struct error *err)
{
	int r = order->target->repo ? plan_repo(hub, order, result, err)
				    : plan_url(order, result, err);

	if (r < 0)
		return r;
	vec_foreach(file, &result->files) {
		r = remote_probe(hub, &file->remote, err);
		if (r < 0)
			return r;
	}

	struct remote *first = &result->files.items[0].remote;

	if (*order->sha256.hex && *first->sha256.hex &&
	    !streq(order->sha256.hex, first->sha256.hex))
		return error_set(err, -EILSEQ, "%s has the SHA-256 %s, not the one given",
				 first->url, first->sha256.hex);
	if (*order->sha256.hex)
		first->sha256 = order->sha256;
	r = mkdir_parents(order->dir ?: ".", 0777, err);
	if (r == 0)
		r = check_names(order, result, err);
	return r < 0 ? r : check_room(order->dir ?: ".", result, err);
}

static int attempt(const struct hub *hub, const struct fetch_order *order,
		   struct fetch_result *result, struct error *err)
{
	int r = plan(hub, order, result, err);
	const usec_t started = clock_monotonic();

	vec_foreach(file, &result->files)
		if (r == 0 && !file->present)
			r = download_run(hub, file, order->progress, err);
	result->elapsed = clock_monotonic() - started;
	return r;
}

/* A publisher can upload a broken file, whose digest then matches all the same. */
static void check_model(const struct download *file, struct report *report)
{
	struct finding *f = endswith(file->path, ".gguf") ? gguf_check(file->path, NULL) : NULL;

	if (!f)
		return;
	finding_fix(f, "The server's own copy is like this. Take another quant or publisher.");
	report_take(report, f);
}

int fetch_model(const struct hub *hub, const struct fetch_order *order, struct fetch_result *result,
		struct report *report, struct error *err)
{
	int r = attempt(hub, order, result, err);

	for (int starts = 0; r == -ESTALE && starts < MAX_FRESH_STARTS; starts++) {
		hub_notice(hub, "%s; starting over", err->message);
		fetch_result_done(result);
		r = attempt(hub, order, result, err);
	}
	if (r == -EILSEQ) {
		finding_summary(
			report_add(report, CAUSE_CHECKSUM_MISMATCH, CONFIDENCE_PROVED, NULL),
			"%s. It was not kept.", err->message);
		return 0;
	}
	if (r < 0)
		return r == -EINTR ? error_set(err, r, "interrupted") : r;
	vec_foreach(file, &result->files)
		if (file == result->files.items || is_projector(result, file))
			check_model(file, report);
	return 0;
}
