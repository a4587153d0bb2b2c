/* Brings one remote file to its final name, whole and verified, or leaves that name alone. */
#pragma once

#include "hub/remote.h"

struct download {
	struct remote remote;
	char *path;
	bool adopt; /* the file at `path` is the start of it, left by another program */

	bool present;	      /* `path` was this file already */
	bool done;	      /* `path` is this file */
	int64_t resumed;      /* bytes that did not have to be fetched */
	int64_t held;	      /* bytes kept for the next run, if this one failed */
	struct digest sha256; /* of what arrived */
};

/*
 * Fails with -ESTALE if the file changes on the server meanwhile, and with -EILSEQ if what
 * arrived does not have the expected SHA-256; it is then thrown away.
 */
int download_run(const struct hub *hub, struct download *download, progress_fn *progress,
		 struct error *err);
