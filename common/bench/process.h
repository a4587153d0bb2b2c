/* A llama-server of our own on a loopback port, which cannot outlive this program. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/str.h"

/* All zeroes is one that was never started. */
struct process {
	pid_t pid;   /* 0 once it has ended, and then: */
	int status;  /* as waitpid() gives it */
	pid_t group; /* holds whatever it starts; the leader is our guard */
	int leash;   /* when this closes, for whatever reason, the guard kills the group */
	int log;     /* its output, in memory */
	usec_t started;
	char url[32];
	char key[33]; /* made up for this run, so that other users of the machine cannot use it */
};

/* Starts argv, adding where to listen. In env a later entry wins; cwd may be NULL. */
int process_start(const struct strv *argv, const struct strv *env, const char *cwd,
		  struct process *ret, struct error *err);

/* Waits until it is healthy. Fails with -ECHILD if it ends first, -ETIMEDOUT or -EINTR. */
int process_wait_ready(struct process *process, usec_t timeout);

/* Whether it has ended by itself, or does within the time given. */
bool process_ended(struct process *process, usec_t patience);

/* How it ended, allocated: "exit status 1", "signal 11 (Segmentation fault)". */
char *process_ending(const struct process *process);

/* The last 16 MiB of its output so far, allocated. */
char *process_output(const struct process *process);

/* Asks it to end, kills it and its children if they do not, and waits. Its output stays. */
void process_stop(struct process *process);
void process_done(struct process *process);
