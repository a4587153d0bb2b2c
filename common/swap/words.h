/* A `cmd` split into words as llama-swap splits it. No shell is involved. */
#pragma once

#include "base/str.h"

/* A copy without the lines whose first visible character is '#'. */
char *swap_strip_comments(const char *cmd);

/* Appends the words. Nothing can fail: an unclosed quote runs to the end. */
void swap_split(const char *cmd, struct strv *words);

/* The value of the last -name or --name, after it or after "="; NULL if there is none. */
const char *swap_option(char *const *argv, const char *name);
