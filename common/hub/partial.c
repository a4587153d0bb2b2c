/*
 * The files of a download in progress. The state is one page, rewritten in place, so a kill
 * leaves the old one or the new. It may be ahead of the disk: after a reboot only the bytes that
 * were synced are believed.
 */
#include "hub/partial.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"

#define FORMAT_VERSION 1
#define STATE_BYTES 4096
#define DATA_NAME "%s.llamavet.part"
#define STATE_NAME "%s.llamavet.json"
#define OPEN_FLAGS (O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW)

int64_t partial_space_needed(const char *path, int64_t size)
{
	AUTOFREE char *data_path = xasprintf(DATA_NAME, path);
	struct stat st;

	return lstat(data_path, &st) < 0 ? size : MAX(size - st.st_blocks * DEV_BSIZE, 0);
}

int64_t partial_missing(const struct partial *partial)
{
	int64_t missing = 0;

	array_foreach(gap, partial->gaps)
		missing += gap->to - gap->from;
	return missing;
}

int64_t partial_prefix(const struct partial *partial)
{
	int64_t prefix = partial->size;

	array_foreach(gap, partial->gaps)
		if (gap->from < gap->to)
			prefix = MIN(prefix, gap->from);
	return prefix;
}

static void keep_only(struct partial *partial, int64_t prefix)
{
	memset(partial->gaps, 0, sizeof(partial->gaps));
	partial->gaps[0] = (struct gap){prefix, partial->size};
	partial->synced = prefix;
}

void partial_reset(struct partial *partial)
{
	keep_only(partial, 0);
}

int partial_save(const struct partial *partial, struct error *err)
{
	AUTOJSON cJSON *state = must_exist(cJSON_CreateObject());
	cJSON *gaps;

	json_add_int(state, "version", FORMAT_VERSION);
	json_add_string(state, "identity", partial->identity);
	json_add_int(state, "size", partial->size);
	json_add_string(state, "boot", partial->boot);
	json_add_int(state, "synced", partial->synced);
	gaps = json_add_array(state, "missing");
	array_foreach(gap, partial->gaps)
		if (gap->from < gap->to) {
			cJSON *item = json_add_object(gaps, NULL);

			json_add_int(item, "from", gap->from);
			json_add_int(item, "to", gap->to);
		}

	AUTOFREE char *text = json_format(state, false);
	AUTOFREE char *page = xasprintf("%-*s\n", STATE_BYTES - 1, text);

	if (TEMP_FAILURE_RETRY(pwrite(partial->state_fd, page, STATE_BYTES, 0)) != STATE_BYTES)
		return error_errno(err, "cannot write %s", partial->state_path);
	return 0;
}

/* False unless the gaps lie apart in the file, and the data reaches as far as they imply. */
static bool restore_gaps(struct partial *partial, const cJSON *list, int64_t data_size)
{
	struct gap *gap = partial->gaps;
	int64_t held_end = partial->size;

	memset(partial->gaps, 0, sizeof(partial->gaps));
	json_foreach(item, list) {
		if (gap == partial->gaps + ARRAY_SIZE(partial->gaps))
			return false;
		*gap = (struct gap){json_int(item, "from", -1), json_int(item, "to", -1)};
		if (gap->from < partial->synced || gap->to <= gap->from || gap->to > partial->size)
			return false;
		for (const struct gap *other = partial->gaps; other < gap; other++)
			if (other->from < gap->to && gap->from < other->to)
				return false;
		held_end = gap->to == partial->size ? gap->from : held_end;
		gap++;
	}
	return cJSON_IsArray(list) && data_size >= held_end;
}

/* Takes over what an earlier run has left, as far as it can be believed. */
static int restore(struct partial *partial, struct error *err)
{
	char page[STATE_BYTES];
	const ssize_t len = pread(partial->state_fd, page, sizeof(page), 0);
	AUTOJSON cJSON *state = NULL;
	struct stat st;

	if (len > 0 && json_parse(page, (size_t)len, &state, NULL) == 0 &&
	    json_int(state, "version", 0) > FORMAT_VERSION)
		return error_set(err, -ENOTSUP,
				 "%s is from a newer llamavet; use that, or remove it",
				 partial->state_path);
	partial->synced = json_int(state, "synced", -1);
	if (!partial->identity || !streq(json_string(state, "identity"), partial->identity) ||
	    json_int(state, "size", 0) != partial->size || partial->synced < 0 ||
	    partial->synced > partial->size || lstat(partial->data_path, &st) < 0 ||
	    !restore_gaps(partial, json_get(state, "missing"), st.st_size))
		partial_reset(partial);
	else if (!streq(json_string(state, "boot"), partial->boot))
		keep_only(partial, partial->synced);
	return 0;
}

static int lock_state(struct partial *partial, struct error *err)
{
	const int fd = open(partial->state_path, OPEN_FLAGS, 0666);
	struct stat st;

	if (fd < 0)
		return error_errno(err, "cannot create %s", partial->state_path);
	/* No links: the process that held the lock has just finished. */
	if ((flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) ||
	    (fstat(fd, &st) == 0 && st.st_nlink == 0)) {
		close(fd);
		return error_set(err, -EBUSY, "another llamavet-fetch is downloading %s",
				 partial->path);
	}
	partial->state_fd = fd;
	return 0;
}

/* Makes the file at the final name the data, unless there is more of that already. */
static int adopt_file(struct partial *partial, struct error *err)
{
	struct stat st;
	int r;

	if (stat(partial->path, &st) < 0 || st.st_size <= partial->size - partial_missing(partial))
		return 0;
	keep_only(partial, MIN(st.st_size, partial->size));
	if (unlink(partial->data_path) < 0 && errno != ENOENT)
		return error_errno(err, "cannot remove %s", partial->data_path);
	r = partial_save(partial, err);
	if (r == 0 && rename(partial->path, partial->data_path) < 0)
		return error_errno(err, "cannot rename %s", partial->path);
	return r;
}

static int open_data(struct partial *partial, struct error *err)
{
	const int r = partial_save(partial, err);

	if (r < 0)
		return r;
	partial->data_fd = open(partial->data_path, OPEN_FLAGS, 0666);
	if (partial->data_fd < 0 || ftruncate(partial->data_fd, partial->size) < 0)
		return error_errno(err, "cannot create %s", partial->data_path);
	/* Takes the space now and in one piece, on file systems that can. */
	if (fallocate(partial->data_fd, 0, 0, partial->size) < 0 &&
	    (errno == ENOSPC || errno == EDQUOT))
		return error_errno(err, "no room for %s", partial->data_path);
	return 0;
}

int partial_open(const char *path, const struct remote *remote, bool adopt, struct partial **ret,
		 struct error *err)
{
	CLEANUP(partial_freep) struct partial *partial = xmalloc(sizeof(*partial));
	AUTOFREE char *boot = NULL;
	int r;

	*partial = (struct partial){
		.path = xstrdup(path),
		.data_path = xasprintf(DATA_NAME, path),
		.state_path = xasprintf(STATE_NAME, path),
		.data_fd = -1,
		.state_fd = -1,
		.identity = remote_identity(remote),
		.size = remote->size,
	};
	if (file_read_text("/proc/sys/kernel/random/boot_id", KIB, &boot, NULL) == 0)
		snprintf(partial->boot, sizeof(partial->boot), "%s", strip(boot));
	r = lock_state(partial, err);
	if (r == 0)
		r = restore(partial, err);
	if (r == 0 && adopt)
		r = adopt_file(partial, err);
	if (r == 0)
		r = open_data(partial, err);
	if (r == 0)
		*ret = TAKE(partial);
	return r;
}

void partial_free(struct partial *partial)
{
	if (!partial)
		return;
	if (partial->state_fd >= 0 && partial_missing(partial) == partial->size) {
		unlink(partial->data_path);
		unlink(partial->state_path);
	}
	closep(&partial->data_fd);
	closep(&partial->state_fd);
	free(partial->path);
	free(partial->data_path);
	free(partial->state_path);
	free(partial);
}

int partial_finish(struct partial *partial, const struct digest *digest, struct error *err)
{
	digest_remember(partial->data_fd, digest);
	/* After a power cut, the name must not be on a file of the right size that holds zeros. */
	if (fsync(partial->data_fd) < 0)
		return error_errno(err, "cannot write %s", partial->data_path);
	if (rename(partial->data_path, partial->path) < 0)
		return error_errno(err, "cannot rename %s", partial->data_path);
	unlink(partial->state_path);
	return 0;
}
