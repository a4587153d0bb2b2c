/* The buffer sizes that a server logged, to be shown beside an estimate. */
#pragma once

#include "llama/show.h"
#include "logs/logs.h"

/*
 * Fills in the buffers of the last process in `result` that logged any and ran this server's model,
 * which is told by its `id` in llama-swap or by the file's name; without an id, also by being the
 * only model there.
 * Returns false, and changes nothing, if there is none.
 */
bool logs_measured(const struct logs_result *result, const char *id,
		   const struct llama_server *server, struct llama_measured *measured);
