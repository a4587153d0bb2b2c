/* The logs of the installation that runs on this machine, or that the settings name. */
#pragma once

#include "base/settings.h"
#include "logs/logs.h"

/*
 * logs_scan() on the journal and on llama-server's output from llama-swap's log endpoint. Where
 * there is no journal, llama-swap's own lines come from that endpoint too. The query names no
 * input.
 */
int logs_scan_live(const struct settings *settings, const struct logs_query *query,
		   struct logs_result *ret, struct error *err);

/* The unit that the settings name or that runs llama-swap here, as a new string; or NULL. */
char *logs_find_unit(const struct settings *settings);
