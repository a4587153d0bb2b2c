/* Whole files and paths. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/error.h"
#include "base/str.h"

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Opens a file for reading; "-" is standard input. Returns the descriptor. */
int file_open(const char *path, struct error *err);

/* Appends the file's bytes to b. More than limit bytes is -EFBIG. */
int file_read(const char *path, int64_t limit, struct strbuf *b, struct error *err);

/* A text file as a new string, without a UTF-8 BOM and with CRLF as LF. A NUL is an error. */
int file_read_text(const char *path, int64_t limit, char **ret, struct error *err);

/* Writes all of data, whatever signals and short writes come between. Returns 0 or -errno. */
int write_all(int fd, const void *data, size_t len);

/* Replaces the file in one step: after any crash it holds the old or the new bytes, whole. */
int file_replace(const char *path, const void *data, size_t len, mode_t mode, struct error *err);

/* Like mkdir -p. */
int mkdir_parents(const char *path, mode_t mode, struct error *err);

/* dir/name, or name alone if that is absolute or dir is NULL. */
char *path_join(const char *dir, const char *name);
/* What follows the last slash. */
const char *path_name(const char *path);
/* What precedes the last slash, or "." */
char *path_dir(const char *path);
/* name under the folder that an XDG variable names, or else under $HOME/fallback. */
char *path_in_xdg(const char *variable, const char *fallback, const char *name);
