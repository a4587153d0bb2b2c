/* Text from outside, made safe to show. Every function returns a new string. */
#pragma once

#include "base/macro.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Decodes one character of a C string and moves *s past it. A bad byte is U+FFFD. */
uint32_t utf8_next(const char **s);

/* Whether a terminal would act on the character: C0, DEL, C1 and the direction overrides. */
bool is_control(uint32_t c);

/*
 * Masks secrets, drops colour codes, and shows other control characters and invalid UTF-8 as
 * U+FFFD. Newlines and tabs stay.
 */
char *text_clean(const char *s);

/* text_clean() on one line, with white space folded, cut with "..." to fit. 0 is no limit. */
char *text_line(const char *s, size_t columns);

/* The columns that the first len bytes of clean text take. */
size_t text_width(const char *s, size_t len);
