/* Finding how far one numeric flag has to be turned for a server to fit, in few estimates. */
#pragma once

#include "llama/context.h"

enum knob {
	NO_KNOB,
	CONTEXT, /* -c */
	EXPERTS, /* --n-cpu-moe */
	LAYERS,	 /* -ngl */
};

struct search {
	struct graph *g;
	const struct llama_server *server;
	const struct llama_machine *machine;
	const struct llama_estimate *before; /* of the user's own flags: where the knobs stand */
};

static inline bool is_fix(const struct llama_estimate *e)
{
	return e->verdict == LLAMA_FITS && !e->fit_cut_layers;
}

/* Whether the server is a fix as it is; if so, *ret is its estimate. */
bool knob_unneeded(const struct search *s, struct llama_estimate *ret);

/* Finds the value nearest to the user's that makes it one. False if there is none. */
bool knob_turn(const struct search *s, enum knob knob, unsigned *ret_value,
	       struct llama_estimate *ret);
