/*
 * A llama-server as it would be started: its settings and the shapes of the files that they name.
 * Opening one reads GGUF headers; every estimate after that is arithmetic.
 */
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "llama/args.h"

struct gguf;
struct llama_model;

/* The models read so far, so that each file is read once. Starts zeroed; outlives its servers. */
struct llama_shelf {
	VEC(struct llama_model *) models;
};

void llama_shelf_done(struct llama_shelf *shelf);

struct llama_command {
	char *const *argv; /* the flags, without the program's name */
	char *const *env;  /* the server's environment, or NULL */
	unsigned build;	   /* 0 if unknown: see llama_build_detect() */
	/* Optional: where a path of the server's is on this machine, allocated; NULL if nowhere. */
	char *(*host_path)(void *context, const char *path);
	void *context;
	/* Optional: headers to use in place of the files that the flags name. */
	const struct gguf *header, *projector_header;
};

struct llama_server {
	struct llama_args args;
	const struct llama_model *model;
	const struct llama_model *draft;	 /* or NULL */
	const struct llama_model *projector;	 /* or NULL */
	uint16_t *overridden, *draft_overridden; /* the -ot rule that each weight falls under */
	uint64_t adapter_bytes;			 /* of all LoRA files */
};

/*
 * Fails with -EINVAL if the flags name no model, -EBADMSG if a file is no usable GGUF, -ENODATA if
 * a model is to be downloaded and is not in the cache yet, else with the system's error.
 */
int llama_server_open(const struct llama_command *command, struct llama_shelf *shelf,
		      struct llama_server **ret, struct error *err);
void llama_server_free(struct llama_server *server);
DEFINE_CLEANUP(struct llama_server *, llama_server_free)

/* The same files under other flags. */
struct llama_server *llama_server_with(const struct llama_server *server, char *const *argv);

/* Where the main model is on this machine. */
const char *llama_server_model_path(const struct llama_server *server);
