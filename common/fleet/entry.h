/* From one entry of llama-swap's config to its flags, its model, its estimate and its fixes. */
#pragma once

#include "llama/fixes.h"
#include "swap/launch.h"

/* What entries are estimated against. */
struct fleet_machine {
	/* An entry sees some of these. Without any it gets a card of unknown size, */
	const struct gpu_set *gpus;
	bool cpu_only;	    /* unless this says that there really is none */
	uint64_t host_free; /* 0 leaves the host unjudged */
	uint64_t margin;
	unsigned build; /* of every llama-server; 0 to detect each one's */
};

struct fleet_entry {
	const struct swap_model *model;
	struct swap_launch launch;
	struct gpu_set gpus;	      /* the cards that it sees */
	struct llama_machine machine; /* points to `gpus`: an entry cannot be moved */
	struct llama_server *server;  /* NULL if it is not estimated, and then: */
	int status;		      /* see fleet_entry_open() */
	struct error reason;
	char *last_file; /* the one that was looked for last, as this host sees it; or NULL */
	struct llama_estimate estimate;
	struct llama_fixes fixes; /* empty until the caller runs llama_fixes_find() */
};

/*
 * Reads an entry and estimates it alone on `machine`. Returns ret->status: as llama_server_open(),
 * but -ENOEXEC for another server and -ENODATA also for a file that is out of this host's sight.
 * Either way the caller ends with fleet_entry_done(). The config and the shelf outlive the entry.
 */
int fleet_entry_open(const struct swap_config *config, const struct swap_model *model,
		     const struct fleet_machine *machine, struct llama_shelf *shelf,
		     struct fleet_entry *ret);
void fleet_entry_done(struct fleet_entry *entry);
