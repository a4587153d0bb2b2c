/* llamavet-vram without a command line: this machine's cards, and llama-swap's models on them. */
#pragma once

#include "fleet/fleet.h"
#include "llama/sweep.h"

struct fleet_query {
	char *const *models; /* NULL-terminated; NULL is all */
	const char *sweep;   /* as llama_sweep() takes it, for the first of those models; or NULL */
	char *const *logs;   /* NULL-terminated files with the sizes that servers logged, or NULL */
	uint64_t host_free;  /* in place of this host's, unless 0 */
};

/* All zeroes is an empty one. */
struct fleet_view {
	struct swap swap;
	struct fleet fleet;
	struct llama_sweep sweep;
	struct report report;
};

/* Fails if there is nothing at all to show. */
int fleet_view_open(const struct settings *settings, const struct fleet_query *query,
		    struct fleet_view *view, struct error *err);
void fleet_view_done(struct fleet_view *view);
