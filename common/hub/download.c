/* While the crew fetches, this thread hashes behind it, records the state and tells the user. */
#include "hub/download.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "hub/crew.h"

/* What a kill can cost. */
#define SAVE_INTERVAL (50 * MSEC)
/* What a power cut can cost, besides the pieces under way. */
#define SYNC_INTERVAL (10 * SEC)
#define MIN_HASH_STEP MIB
#define MAX_HASH_STEP (16 * MIB)

struct follower {
	struct sha256 hash;
	struct partial now; /* as the crew last showed it */
	int64_t synced;
	usec_t synced_at, saved_at;
	progress_fn *progress;
};

static void follower_done(struct follower *f)
{
	sha256_done(&f->hash);
}

/* Hashes the next stretch that has arrived. */
static int digest_step(struct follower *f, struct error *err)
{
	const int64_t to = MIN(partial_prefix(&f->now), f->hash.done + MAX_HASH_STEP);

	return sha256_extend(&f->hash, f->now.data_fd, f->now.data_path, to, err);
}

static int checkpoint(struct follower *f, struct error *err)
{
	const int64_t size = f->now.size, missing = partial_missing(&f->now);

	if (clock_monotonic() - f->synced_at >= SYNC_INTERVAL) {
		if (fdatasync(f->now.data_fd) < 0)
			return error_errno(err, "cannot write %s", f->now.data_path);
		f->synced = partial_prefix(&f->now);
		f->synced_at = clock_monotonic();
	}
	if (f->progress)
		f->progress(missing ? "fetching" : "hashing", f->now.path,
			    missing ? size - missing : f->hash.done, size);
	f->now.synced = f->synced;
	f->saved_at = clock_monotonic();
	return partial_save(&f->now, err);
}

/* Keeps up with the crew until the file is hashed or the crew gives up. */
static int follow(struct crew *crew, struct follower *f, struct error *err)
{
	int r = 0;

	while (r == 0 && f->hash.done < f->now.size) {
		if (!crew_watch(crew, f->hash.done + MIN_HASH_STEP, SAVE_INTERVAL, &f->now) &&
		    partial_missing(&f->now))
			break;
		r = interrupted() ? error_set(err, -EINTR, "interrupted") : digest_step(f, err);
		if (r == 0 && clock_monotonic() - f->saved_at >= SAVE_INTERVAL)
			r = checkpoint(f, err);
	}
	return r;
}

static int fill(const struct hub *hub, struct download *download, struct partial *partial,
		progress_fn *progress, struct error *err)
{
	CLEANUP(follower_done)
	struct follower f = {.now = *partial,
			     .synced = partial->synced,
			     .synced_at = clock_monotonic(),
			     .progress = progress};
	const char *expected = download->remote.sha256.hex;
	struct crew *crew = crew_start(hub, &download->remote, partial);
	const int r = follow(crew, &f, err);
	const int stopped = crew_stop(crew, r < 0 ? NULL : err);

	partial->synced = f.synced;
	if (r < 0 || stopped < 0)
		return r < 0 ? r : stopped;
	sha256_finish(&f.hash, &download->sha256);
	if (*expected && !streq(expected, download->sha256.hex))
		return error_set(err, -EILSEQ, "%s arrived with the SHA-256 %s instead of %s",
				 path_name(download->path), download->sha256.hex, expected);
	return 0;
}

int download_run(const struct hub *hub, struct download *download, progress_fn *progress,
		 struct error *err)
{
	CLEANUP(partial_freep) struct partial *partial = NULL;
	int r = partial_open(download->path, &download->remote, download->adopt, &partial, err);

	if (r < 0)
		return r;
	if (download->remote.ranges && !partial->identity)
		hub_notice(hub,
			   "the server names no version of %s, so it must come in one piece; "
			   "--expect SHA256 allows resuming and several connections",
			   path_name(download->path));
	for (int64_t restarts = 0;; restarts++) {
		download->resumed = partial->size - partial_missing(partial);
		r = fill(hub, download, partial, progress, err);
		if (r == 0)
			break;
		if (r == -EILSEQ || !partial->identity)
			partial_reset(partial);
		download->held = partial->size - partial_missing(partial);
		partial_save(partial, NULL);
		/* Bytes from an earlier run may have been damaged since. */
		if (!(r == -EILSEQ && download->resumed) &&
		    !(r == -ERESTART && restarts < hub->retries))
			return r;
		hub_notice(hub, "%s; starting over", err->message);
	}
	r = partial_finish(partial, &download->sha256, err);
	download->done = r == 0;
	return r;
}
