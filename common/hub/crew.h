/* Connections, a thread each, that fill the gaps of a partial download between them. */
#pragma once

#include "hub/partial.h"

struct crew;

/* From now until crew_stop(), the partial's gaps are the crew's: see crew_watch(). */
struct crew *crew_start(const struct hub *hub, const struct remote *remote,
			struct partial *partial);

/*
 * Waits up to `patience` for the unbroken start of the file to reach `prefix` or for the work to
 * end, then copies the partial as it stands. False once the work has ended, well or badly.
 */
bool crew_watch(struct crew *crew, int64_t prefix, usec_t patience, struct partial *ret_copy);

/*
 * Ends the threads and frees the crew. Returns what made it give up, if anything did: -ESTALE for
 * a file that changed, and -ERESTART for a break in one that cannot be continued.
 */
int crew_stop(struct crew *crew, struct error *err);
