/* Advice and downloads, as text or as JSON. Both functions print and return the exit code. */
#pragma once

#include "hub/advice.h"
#include "hub/fetch.h"

int advice_show(const struct advice *advice, const struct target *target, const struct site *site,
		struct report *report, bool json);

/* `failure` is what kept files from arriving, or NULL. */
int fetch_show(const struct fetch_result *result, const struct error *failure,
	       struct report *report, bool json);
