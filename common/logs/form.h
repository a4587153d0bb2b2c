/*
 * The forms of a saved log: every output mode of journalctl, Docker's, and bare lines. The form is
 * told line by line, so a paste may begin anywhere and mix them.
 */
#pragma once

#include "logs/lines.h"
#include "logs/source.h"
#include "logs/stamp.h"

/* The fields of an entry that spans lines. */
struct entry {
	struct strbuf message;
	usec_t time;
	char host[72];
	char program[64];
	char unit[128];
	int64_t pid;
	bool has_message;
	bool about_unit; /* unit is what systemd writes about, not the writer */
};

/* A "host program[pid]: " that later lines are likely to repeat. */
struct known_sender {
	char text[128];
	size_t len;
	struct span host, program;
	int64_t pid;
	bool used; /* again, since a new one last looked for a place */
};

struct form {
	struct lines lines;
	struct calendar calendar;
	bool export;
	struct entry entry;
	bool delivered;	    /* entry was returned, and is to be cleared */
	usec_t next_time;   /* from the head of the verbose entry that ended the last one */
	struct strbuf json; /* an indented object that is not closed yet */

	struct known_sender senders[4];
	struct known_sender *last_sender;
	usec_t last_time;
};

/* Returns 1, 0 if there is no record for now, or a negative errno. */
int form_next(struct form *f, struct record *ret);
void form_done(struct form *f);

/* The time that a line of any form carries, or 0. */
usec_t form_line_time(struct form *f, struct span line);
