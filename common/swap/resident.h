/* Which models llama-swap keeps loaded together, by its groups or its matrix. */
#pragma once

#include <stdint.h>

#include "swap/config.h"

/* Whether `other` stays loaded when `model` is requested. */
bool swap_keeps(const struct swap_config *config, const struct swap_model *model,
		const struct swap_model *other);

/*
 * The heaviest company that `model` can find when it loads. `weights` and `ret` have one element
 * for each of config->models. Marks the others that may be resident, and returns their weight.
 */
uint64_t swap_company(const struct swap_config *config, const struct swap_model *model,
		      const uint64_t *weights, bool *ret);
