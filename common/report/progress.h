/* A progress line for long work on a file, on a terminal only. */
#pragma once

#include <stdint.h>

/* "fetching NAME  42%  2.9 of 6.9 GiB  48.0 MiB/s  1 min 25 s left". Done clears the line. */
void show_progress(const char *verb, const char *path, int64_t done, int64_t total);
