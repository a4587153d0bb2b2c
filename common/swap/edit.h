/*
 * A change to llama-swap's config as a unified diff against the file as it is written. The edited
 * text is resolved again, and a diff is returned only if it has the effect asked for.
 * Each function returns an allocated diff, or NULL if there is nothing to change or no such edit.
 */
#pragma once

#include "swap/config.h"

/*
 * Gives a model's llama-server the flags `args` (without the program's name). Other models change
 * with it only as a last resort, which the diff then says: when a flag must leave a shared macro.
 */
char *swap_diff_args(const struct swap_config *config, const struct swap_model *model,
		     char *const *args);

/* Sets a key to a plain scalar: in `model`'s entry, or at the top level if that is NULL. */
char *swap_diff_key(const struct swap_config *config, const struct swap_model *model,
		    const char *key, const char *value);
