/* Changes to a command line that make it fit, ranked by what they cost the user. */
#pragma once

#include "llama/estimate.h"

struct llama_fix {
	struct strv args; /* the whole argument list, without the program's name */
	char *changes;	  /* the flags that differ: "-ctk q8_0 -ctv q8_0" */
	char *cost;	  /* what the user gives up: "a little less precision" */
	double points;	  /* that cost, on the scale by which fixes are ranked */
	struct llama_estimate estimate;
};

struct llama_fixes {
	VEC(struct llama_fix) list; /* cheapest first */
};

/*
 * Finds the changes that fit with the machine's margin to spare. The list is empty if `estimate`,
 * the server's own, needs none, or if nothing helps.
 */
void llama_fixes_find(const struct llama_server *server, const struct llama_machine *machine,
		      const struct llama_estimate *estimate, struct llama_fixes *ret);
void llama_fixes_done(struct llama_fixes *fixes);

/* The best few as a sentence, allocated: "Use -np 1 (its cost), or -c 32768 (its cost)." */
char *llama_fixes_sentence(const struct llama_fixes *fixes);
