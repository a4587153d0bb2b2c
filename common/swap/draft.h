/* A config file with changes to some of its lines, which yields its new text and their diff. */
#pragma once

#include "swap/config.h"

struct draft {
	const struct swap_config *config;
	const struct swap_file *file;
	struct strv before; /* the lines as written, without their newlines */
	char **after;	    /* what each has become: several lines, one, or NULL for none */
};

/* Starts a draft of the file that has this path, which is one of the config's own. */
void draft_open(const struct swap_config *config, const char *path, struct draft *ret);
void draft_done(struct draft *draft);

/* The present text of a line, counted from 1, to read or replace; NULL if there is no such. */
char **draft_line(const struct draft *draft, int line);

/* The config that the draft would give; NULL if llama-swap would reject it. */
struct swap_config *draft_resolve(const struct draft *draft);

/* The unified diff, with `label` on each hunk; NULL if nothing has changed. */
char *draft_diff(const struct draft *draft, const char *label);
