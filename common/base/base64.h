/* Base64. libcrypto has it too, but linking that would add a millisecond to every start. */
#pragma once

#include "base/str.h"

void base64_encode(struct strbuf *b, const void *data, size_t len);

/* Appends the bytes, and returns whether all of s was base64. */
bool base64_decode(struct strbuf *b, const char *s);
