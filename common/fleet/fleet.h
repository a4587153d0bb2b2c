/*
 * Every configured model against this machine: alone, which is beside the programs that llama-swap
 * does not control, and beside the heaviest company that llama-swap may leave loaded.
 */
#pragma once

#include "fleet/entry.h"
#include "fleet/servers.h"
#include "llama/show.h"

#define FLEET_MAX_THREADS 8

struct fleet_member {
	struct fleet_entry entry;
	bool opened; /* false if it is not wanted, and cannot be resident with one that is */
	bool wanted;
	struct llama_measured measured; /* gpu.total is what its running server holds */

	struct strv company; /* if this is not empty, the rest says how it fares beside them */
	struct gpu_set crowded_gpus;
	struct llama_machine crowded_machine;
	struct llama_estimate crowded;
	struct llama_fixes crowded_fixes;
};

struct fleet {
	const struct swap *swap;
	struct gpu_set gpus;	 /* as they are now */
	struct gpu_set vacated;	 /* once llama-swap's models are gone */
	struct host_memory host; /* zeroes if it is not this host that counts */
	struct fleet_servers servers;
	struct fleet_machine machine;

	struct fleet_member *members; /* one for each of the config's models */
	size_t n_members;
	struct llama_shelf shelves[FLEET_MAX_THREADS];
};

static inline bool fleet_is_measured(const struct fleet_member *member)
{
	return member->measured.gpu.total || member->measured.gpu.model ||
	       member->measured.host.model;
}

#define fleet_foreach(member, fleet)                         \
	for (struct fleet_member *member = (fleet)->members; \
	     member && member < (fleet)->members + (fleet)->n_members; member++)

/*
 * Reads the cards, their holders and the host's memory, for which a `host_free` other than 0 stands
 * in. Fails on a bad setting. *ret starts zeroed, cannot be moved, and is outlived by `swap`.
 */
int fleet_open(const struct settings *settings, const struct swap *swap, uint64_t host_free,
	       struct fleet *ret, struct error *err);
void fleet_done(struct fleet *fleet);

/* Estimates the named models, or all, with their fixes. Fails on a name that the config lacks. */
int fleet_survey(struct fleet *fleet, char *const *names, struct error *err);

/* Adds what will not fit, and the model files that cannot be loaded. */
void fleet_report(const struct fleet *fleet, struct report *report);

/* Adds the finding for a config that llama-swap would reject, if that is why there is none. */
void fleet_report_rejection(const struct swap *swap, struct report *report);
/* Adds and returns the finding for something in the config that llama-swap ignores. */
struct finding *fleet_report_ignored(const struct swap_ignored *ignored, struct report *report);
