/* Finding what -hf names in llama.cpp's download cache. Nothing is downloaded. */
#pragma once

#include "llama/server.h"

/* A path of the server's as it is on this machine, allocated; NULL if it is nowhere. */
char *command_path(const struct llama_command *command, const char *path);

/*
 * Sets *ret_model to the file that the server would pick, and *ret_projector to the projector that
 * comes with it or NULL; both are paths on this machine. -ENODATA if the model is not cached.
 */
int hf_find(const struct llama_command *command, const struct llama_model_args *model,
	    char **ret_model, char **ret_projector, struct error *err);
