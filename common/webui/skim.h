/*
 * Questions about JSON text that are answered without parsing it, since a scan asks them of every
 * reply. They rest on a quote inside a string being escaped, so that "key": can only be a key.
 * A "no" may be wrong about unusual text and sends the caller to the parser; a "yes" is certain.
 */
#pragma once

#include "base/macro.h"

/* Whether a usage, which may be NULL, counts output tokens. */
bool skim_has_count(const char *usage);

/* Whether a reply's content, or its output, holds answer text. Either may be NULL. */
bool skim_content_answers(const char *content);
bool skim_output_answers(const char *output);

/* The object that is the value of key, at any depth in text; NULL if there is none. */
const char *skim_object(const char *text, const char *key, size_t *ret_len);
