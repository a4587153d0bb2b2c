/* The server behind an entry's `cmd`, once wrappers such as env, numactl and docker are off. */
#pragma once

#include "swap/config.h"

struct swap_mount {
	char *host; /* NULL for a volume that cannot be found from here */
	char *inside;
};

struct swap_launch {
	struct strv argv; /* the server's own, program first; paths as the server sees them */
	struct strv env;  /* its whole environment, where a later entry wins */
	char *not_llama;  /* NULL for a llama-server; else why this is none: "runs vllm" */
	char *image;	  /* the container's, or NULL */
	char *cwd;	  /* as the server sees it, or NULL */
	VEC(struct swap_mount) mounts;
	struct strv published; /* a container's -p values */
	bool host_network;
	bool renamed;  /* only its flags make it a llama-server; it may be a script with more */
	bool scripted; /* a shell is involved, which may expand what we do not */
	const struct swap_context *context;
};

void swap_launch_read(const struct swap_config *config, const struct swap_model *model,
		      struct swap_launch *ret);
void swap_launch_done(struct swap_launch *launch);

/* Where a path of the server's is on this host, allocated; NULL if it lies inside an image. */
char *swap_launch_path(const struct swap_launch *launch, const char *path);

/* The server's program on this host, allocated; NULL if it is missing or inside an image. */
char *swap_launch_program(const struct swap_launch *launch);

/* Whether llama-swap can execute the first word of `cmd`. True when that cannot be known. */
bool swap_command_exists(const struct swap_config *config, const struct swap_model *model);

/* The host's port that leads to the server's `port`, or 0 if none does. */
int swap_launch_port(const struct swap_launch *launch, int port);
