/* One source, read as events: its lines are split, windowed, and kept apart from other programs'. */
#pragma once

#include "logs/rules.h"
#include "logs/source.h"

/* Who writes to a log that many programs share. */
struct senders {
	char last[64]; /* the program of the line before */
	int last_kind;
	struct strv adopted; /* have another name, but have shown themselves to be ours */
	char stranger[64];   /* the first other program */
	char unit[128];	     /* the first that systemd wrote about */
	bool crowded;	     /* there is more than one of either */
	bool named;	     /* a program has llama in its name */
};

struct input {
	struct source *source;
	const struct logs_query *query;
	struct senders senders;
	struct record record;
	struct span rest; /* of the record's lines */
	usec_t clock;	  /* the last time that was read */

	uint64_t lines;	    /* that count */
	usec_t first, last; /* their times */
	uint64_t lines_past_window;
	bool has_lines;
	bool cut_short; /* it goes on past the window */
	bool ours; /* it has shown a line of the stack's */
};

/*
 * Reads up to the next line that means something. Returns 1, 0 if there is none for now or the
 * window has been left by more than the lines given, or a negative errno.
 */
int input_next(struct input *in, struct matcher *matcher, uint64_t overrun, struct event *ret);
void input_done(struct input *in);
