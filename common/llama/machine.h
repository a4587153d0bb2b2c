/* What the settings and this machine say about where a server runs. */
#pragma once

#include "base/settings.h"
#include "llama/estimate.h"

/* The settings margin and build; unset, they are LLAMA_DEFAULT_MARGIN and 0. */
int llama_settings_read(const struct settings *settings, uint64_t *ret_margin, unsigned *ret_build,
			struct error *err);

/* One card of unknown kind and size, to estimate for where there is none and none is named. */
const struct gpu_set *llama_any_card(void);

/* A llama-server that has the same model file loaded on the GPUs now. */
struct llama_running {
	pid_t pid;		     /* 0 if there is none */
	uint64_t bytes;		     /* on all cards */
	struct llama_server *server; /* by its own command line; the caller frees it */
};

/* Finds it, and counts what it holds as free, since a new start would replace it. */
void llama_running_find(const struct llama_server *server, struct gpu_set *gpus,
			struct llama_running *ret);
