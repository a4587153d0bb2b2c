/* The header of a model on the hub, read through range requests. */
#pragma once

#include "gguf/gguf.h"
#include "hub/repo.h"

/*
 * Reads the headers of all the quant's shards. With a sibling, another quant of the model, the
 * vocabulary is not fetched again. Any thread may call it.
 */
int header_fetch(const struct hub *hub, const struct quant *quant, const struct gguf *sibling,
		 struct gguf **ret, struct error *err);
