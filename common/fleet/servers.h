/* Which of this machine's processes are llama-swap's models, and what they hold. */
#pragma once

#include "gpu/gpu.h"
#include "swap/swap.h"

struct fleet_server {
	pid_t pid;
	char *model;  /* NULL if llama-swap started it, but not as any entry that we know */
	uint64_t gpu; /* bytes on all cards */
	uint64_t ram; /* bytes that are not a file's cache */
};

struct fleet_servers {
	VEC(struct fleet_server) list;
};

/*
 * Looks at the holders of the live cards and at every llama-server. It goes by command lines and
 * parents, and asks llama-swap only about a holder that those leave open.
 */
void fleet_servers_find(const struct swap *swap, const struct gpu_set *gpus,
			struct fleet_servers *ret);
void fleet_servers_done(struct fleet_servers *servers);

/* NULL for a process that is not llama-swap's. */
const struct fleet_server *fleet_server_of(const struct fleet_servers *servers, pid_t pid);

/* Raises each card's `free` to what it is once llama-swap's models are out of the way. */
void fleet_servers_release(const struct fleet_servers *servers, struct gpu_set *gpus);
