/* Downloads a model with all its files: plans, checks the room, fetches, and checks the result. */
#pragma once

#include "hub/download.h"
#include "hub/target.h"
#include "report/report.h"

struct fetch_order {
	const struct target *target;
	const char *dir;
	struct digest sha256; /* that the first file must have, if the user knows */
	bool without_projector;
	bool force; /* replace other files of the same names */
	progress_fn *progress;
};

struct fetch_result {
	VEC(struct download) files; /* the model's shards in order, then the projector */
	bool has_projector;
	usec_t elapsed;
};

/*
 * What is wrong with the files becomes a finding; what kept them from arriving is the error.
 * Either way the result says how far each got.
 */
int fetch_model(const struct hub *hub, const struct fetch_order *order, struct fetch_result *result,
		struct report *report, struct error *err);
void fetch_result_done(struct fetch_result *result);
