/* Finds Open WebUI's database on this machine. */
#pragma once

#include "base/error.h"
#include "base/proc.h"

struct whereabouts {
	char *database;	 /* a path or a URL, as --db takes them */
	pid_t pid;	 /* of the Open WebUI that uses it, or 0 if none was seen running */
	struct strv env; /* of that process */
};

/* The database that DATABASE_URL, its parts or DATA_DIR name in env; NULL if they name none. */
char *database_from_env(char *const *env);

/*
 * Asks those of the processes that are an Open WebUI, then tries the usual folders below root,
 * which is "" outside tests. -ENOMEDIUM means that there is none, -EACCES that there may be one
 * which is closed to this user.
 */
int discover_database(const struct pids *processes, const char *root, struct whereabouts *ret,
		      struct error *err);
void whereabouts_done(struct whereabouts *where);
