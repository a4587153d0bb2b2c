/*
 * Keeps secrets out of the output. Whoever reads a key registers it here; the text and JSON
 * printers then mask it wherever it turns up, along with anything that has a secret's shape.
 */
#pragma once

#include "base/macro.h"

#define SECRET_MASK "***"

/* Remembers a secret for the life of the process. NULL and placeholders like "none" are skipped. */
void secret_register(const char *secret);

/* Registers the values of flags such as --api-key, and of words such as HF_TOKEN=…, in a list. */
void secret_register_words(char *const *words);

/* Whether the word is a flag whose value is a secret. */
bool secret_is_flag(const char *word);
/* Whether a variable or a field of that name holds a secret. */
bool secret_is_name(const char *name);

/*
 * A copy of s without the registered secrets, the values of --api-key and of NAME_KEY=, bearer
 * tokens, passwords and tokens in URLs, and keys that begin with sk- or hf_.
 */
char *secret_mask(const char *s);
