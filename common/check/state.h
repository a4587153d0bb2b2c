/*
 * What one run leaves for the next. It is replaced only after the run has spoken, so that whatever
 * goes wrong in between, an alert is repeated rather than lost.
 */
#pragma once

#include "base/json.h"
#include "base/settings.h"

struct check_state {
	char *path;	      /* NULL if there is no folder to keep it in */
	int lock;	      /* a descriptor, or -1 */
	cJSON *data;	      /* never NULL */
	usec_t lost;	      /* if the file was damaged: when it was written; else 0 */
	struct error trouble; /* why it is damaged or cannot be kept; else empty */
};

/* Waits for another run until `deadline`, and fails only if that one is still going then. */
int check_state_open(const struct settings *settings, const char *name, usec_t deadline,
		     struct check_state *ret, struct error *err);
/* Writes the data beside the file, which shows whether it can be kept. */
int check_state_stage(const struct check_state *state, struct error *err);
/* Stages the data again and puts it in the file's place. */
int check_state_commit(const struct check_state *state, struct error *err);
void check_state_done(struct check_state *state);
