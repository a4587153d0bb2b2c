/* The journal's functions, loaded at first use: linking libsystemd costs every run most of 1 ms. */
#pragma once

#include <systemd/sd-journal.h>

#include "base/dynlib.h"

#define LIBSYSTEMD_FUNCTIONS(X)               \
	X(journal_add_disjunction)            \
	X(journal_add_match)                  \
	X(journal_close)                      \
	X(journal_enumerate_available_unique) \
	X(journal_flush_matches)              \
	X(journal_get_cursor)                 \
	X(journal_get_data)                   \
	X(journal_get_fd)                     \
	X(journal_get_realtime_usec)          \
	X(journal_next)                       \
	X(journal_open)                       \
	X(journal_open_directory)             \
	X(journal_open_files)                 \
	X(journal_previous)                   \
	X(journal_previous_skip)              \
	X(journal_process)                    \
	X(journal_query_unique)               \
	X(journal_seek_cursor)                \
	X(journal_seek_head)                  \
	X(journal_seek_realtime_usec)         \
	X(journal_seek_tail)                  \
	X(journal_test_cursor)

/* After libsystemd_load(), sd.journal_next() is sd_journal_next(), and so on. */
extern struct libsystemd {
#define X(name) __typeof__(sd_##name) *(name);
	LIBSYSTEMD_FUNCTIONS(X)
#undef X
} sd;

int libsystemd_load(struct error *err);
