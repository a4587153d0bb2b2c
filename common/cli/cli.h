/*
 * Command lines. One table of options gives a program its parser and its --help, from which the
 * shell completions are made. Only tools/ uses this: it prints, and it exits.
 */
#pragma once

#include "base/clock.h"
#include "base/settings.h"
#include "base/str.h"

/* What an option's value is, and the type of the variable that receives it. */
enum option_kind {
	OPTION_FLAG,	 /* bool */
	OPTION_TEXT,	 /* const char * */
	OPTION_LIST,	 /* struct strv, for an option that may be repeated; the caller frees it */
	OPTION_COUNT,	 /* int64_t, 0 or more */
	OPTION_MIB,	 /* int64_t, in bytes */
	OPTION_DURATION, /* usec_t */
	OPTION_TIME,	 /* usec_t */
};

struct cli_option {
	const char *name; /* NULL ends the table */
	char letter;	  /* or 0 */
	enum option_kind kind;
	void *to;	   /* keeps its default unless the option is given */
	const char *value; /* for --help; FILE, PATH and DIR make shells complete file names */
	const char *help;
};

struct cli_command {
	const char *usage; /* what follows the program's name, one form a line */
	const char *about;
	const struct cli_option *options; /* besides --json, --help and --version */
	uint64_t uses;			  /* the settings that it takes as flags: USES(DB) | … */
	const char *examples;		  /* one a line */
	bool passes_on;			  /* words after "--" are another program's, in rest */
};

struct cli {
	struct settings settings;
	bool json;
	struct strv args; /* the words that are not options */
	struct strv rest;
};

/* Starts the program: sets up output, parses argv and loads the settings, or exits. */
void cli_parse(const struct cli_command *command, int argc, char **argv, struct cli *ret);
void cli_done(struct cli *cli);

/* Reports wrong usage and returns the exit code. */
int cli_misuse(const struct cli *cli, const char *format, ...) PRINTF(2, 3);
