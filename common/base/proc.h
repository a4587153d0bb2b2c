/* Other processes, as /proc shows them. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/str.h"

struct pids {
	pid_t *items;
	size_t n;
	size_t room;
};

/* Appends the live processes whose name (comm, 15 bytes) begins with prefix. "" finds all. */
void proc_find(const char *prefix, struct pids *pids);
void pids_done(struct pids *pids);

/* Append a process's arguments, or its NAME=value pairs. Return 0 or -errno. */
int proc_argv(pid_t pid, struct strv *argv);
int proc_environ(pid_t pid, struct strv *env);

/* Where /proc/PID/name points, for "cwd" or "exe"; NULL if it cannot be read. */
char *proc_link(pid_t pid, const char *name);

/* 0 if the process is gone. */
pid_t proc_parent(pid_t pid);
usec_t proc_started(pid_t pid);

/* The value of name in a NULL-terminated list of NAME=value; the last one wins. */
const char *env_get(char *const *env, const char *name);
