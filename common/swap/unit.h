/* What a systemd unit would start, read from its files: for a llama-swap that is not running. */
#pragma once

#include <sys/types.h>

#include "base/str.h"

struct swap_unit {
	struct strv argv;
	struct strv env; /* as far as its files are open to us */
	char *cwd;
	bool of_user;
};

/* False if the unit has no file in systemd's folders, or in those of $SYSTEMD_UNIT_PATH. */
bool swap_unit_read(const char *name, struct swap_unit *ret);
void swap_unit_done(struct swap_unit *unit);

/* Appends the NAME=value lines of a file, if it can be read. */
void swap_read_env_file(const char *path, struct strv *env);

/* Appends the HOME and USER that a login as this user would have. */
void swap_add_login_env(const char *user, uid_t uid, struct strv *env);
