/* One command line estimated over the values of a flag. */
#pragma once

#include "base/json.h"
#include "llama/estimate.h"

struct llama_sweep_row {
	char *value;
	struct llama_server *server; /* with that value */
	struct llama_estimate estimate;
};

struct llama_sweep {
	char *flag; /* with its dashes */
	VEC(struct llama_sweep_row) rows;
};

/*
 * `spec` is a flag, with or without its dashes, and optionally "=" and its values, separated by
 * commas. Without values, the usual ones for this model are taken. A switch is off and then on.
 */
int llama_sweep(const struct llama_server *server, const struct llama_machine *machine,
		const char *spec, struct llama_sweep *ret, struct error *err);
void llama_sweep_done(struct llama_sweep *sweep);

/* Adds the member sweep. */
void llama_sweep_json(cJSON *object, const struct llama_sweep *sweep);
void llama_sweep_show(const struct llama_sweep *sweep);
