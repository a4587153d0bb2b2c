/*
 * A download in progress. NAME.llamavet.part takes the bytes at their final offsets, and
 * NAME.llamavet.json says which file they are of and which are still missing.
 */
#pragma once

#include "hub/remote.h"

/* Bytes that are missing. An empty gap is a free slot. */
struct gap {
	int64_t from, to;
	bool taken; /* by a connection */
};

struct partial {
	char *path, *data_path, *state_path;
	int data_fd, state_fd;
	const char *identity;
	char boot[40];
	int64_t size;
	int64_t synced; /* so many bytes at the start would outlast a power cut */
	struct gap gaps[HUB_MAX_CONNECTIONS + 1];
};

/* How much more of the disk a download of `size` bytes to `path` would take. */
int64_t partial_space_needed(const char *path, int64_t size);

/*
 * Locks the download to `path`, and continues it if what is there is of this very file. With
 * `adopt`, the file at `path` is the start of it. -EBUSY if another process is at work on it.
 */
int partial_open(const char *path, const struct remote *remote, bool adopt, struct partial **ret,
		 struct error *err);
/* Leaves the files for a later run, unless they hold nothing. */
void partial_free(struct partial *partial);
DEFINE_CLEANUP(struct partial *, partial_free)

int64_t partial_missing(const struct partial *partial);
/* The offset of the first missing byte. */
int64_t partial_prefix(const struct partial *partial);
/* Forgets all the bytes. */
void partial_reset(struct partial *partial);

/* Records the gaps. Cheap enough to call many times a second. */
int partial_save(const struct partial *partial, struct error *err);

/* Waits until the whole file is on the disk, and then gives it its final name. */
int partial_finish(struct partial *partial, const struct digest *digest, struct error *err);
