/* The search for the shortest history that still fails. */
#pragma once

#include "replay/request.h"

/* Sends a candidate. Returns 1 if it fails as the whole request did, 0 if not, or an error. */
typedef int shrink_test(const struct request *candidate, void *context);

struct shrunk {
	struct request failing; /* the smallest that was seen to fail */
	struct request passing; /* the last that did not, which is a step smaller; or none */
	size_t first, last;	/* the messages kept besides the system's, counting from 1 */
	bool shortened;		/* the longest of them has lost its beginning */
	int tries;
};

/*
 * Bisects a request that is known to fail: it drops the oldest turns, then the newest, then the
 * beginning of a long message. System messages stay, and a history always begins with a user's
 * message, so tool calls keep their results. If test() gives an error the search stops and returns
 * it, and ret still has the best so far.
 */
int shrink(const struct request *request, shrink_test *test, void *context, struct shrunk *ret);
void shrunk_done(struct shrunk *shrunk);
