/* Every name that llama-swap answers to, with those that /v1/models leaves out. */
#pragma once

#include "swap/swap.h"

struct swap_name {
	char *id;
	char *alias_of; /* NULL if it is a model's own id */
};

struct swap_roster {
	VEC(struct swap_name) names; /* one may stand twice */
	bool complete;		     /* if not, unlisted models and aliases may be missing */
};

/* From the config; without one, from the running llama-swap, as far as it tells. */
void swap_roster_read(const struct swap *swap, struct swap_roster *ret);
void swap_roster_done(struct swap_roster *roster);
