/* One source, read as events: those of the stack's own lines, within the window. */
#pragma once

#include "logs/rules.h"
#include "logs/source.h"

enum sender {
	SENDER_UNSTATED,
	SENDER_OURS,
	SENDER_SYSTEM, /* the kernel, or systemd */
	SENDER_FRONT,
	SENDER_STRANGER,
	SENDER_IGNORED,
};

/* Who writes to a log that many programs share. */
struct senders {
	struct program {
		char name[48];
		size_t len;
		enum sender kind;
	} programs[32];
	size_t n_programs;
	bool has_stranger;
	char unit[128];	 /* the first that systemd wrote about */
	bool crowded;	 /* there is more than one stranger or unit */
	bool swap_named; /* llama-swap is there, and its unit is rarely called otherwise */
	bool named;	 /* a program has llama in its name */
};

struct input {
	struct source *source;
	const struct logs_query *query;
	struct senders senders;
	struct record record; /* its text is what is left of it */
	usec_t clock;	      /* the last time that was read */

	uint64_t lines;	    /* that count */
	usec_t first, last; /* their times */
	uint64_t cut_lines; /* llama-swap's, by a pager */
	uint64_t lines_past_window;
	bool has_lines;
	bool cut_short; /* it goes on past the window */
	bool ours;	/* it has shown a line of the stack's */
};

/*
 * Reads up to the next line that means something. Returns 1, 0 if there is none for now or the
 * window has been left by more than the lines given, or a negative errno.
 */
int input_next(struct input *in, struct matcher *matcher, uint64_t overrun, struct event *ret);
