/* What llama-swap and the logs say right after a request has failed. */
#pragma once

#include "replay/exchange.h"
#include "replay/hop.h"

/*
 * The finding for a failed exchange: the answer's own, sharpened by the logs of those seconds.
 * log_files, unless NULL, stands in for the journal. Sources that cannot be read go into report.
 */
struct finding *aftermath_finding(const struct site *site, enum hop_kind hop,
				  const struct exchange *x, const char *model,
				  char *const *log_files, struct report *report);

/* Adds the last lines of a server's output for a person to read, unless f already quotes it. */
void aftermath_quote(struct finding *f, const char *output);
