/* The size of a prompt in tokens, as the model's own server counts them. This loads the model. */
#pragma once

#include "replay/hop.h"

/* The request's tokens, with the chat template around them. */
int prompt_count(const struct site *site, const struct request *request, int64_t *ret,
		 struct error *err);

/* "90%" of the context, or "30000" tokens. */
struct fill {
	double share; /* or 0 */
	int64_t tokens;
	int64_t context; /* of one slot */
};

int fill_parse(const char *text, struct fill *ret, struct error *err);

/*
 * Puts filler before the last user message's text until the prompt has that size. On return fill
 * has the tokens that were reached, and the context.
 */
int prompt_fill(const struct site *site, struct request *request, struct fill *fill,
		struct error *err);
