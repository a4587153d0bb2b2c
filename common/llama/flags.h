/* The table of llama-server's flags, and a walk over a command line by it. */
#pragma once

#include "llama/args.h"

enum flag_kind {
	FLAG_SWITCH, /* takes no value */
	FLAG_ALL_EXPERTS,
	FLAG_TEXT,
	FLAG_NUMBER,
	FLAG_COUNT,    /* a number from 0 */
	FLAG_NUMBERS,  /* one for each card, kept as text */
	FLAG_BOOLEAN,  /* on or off */
	FLAG_TRISTATE, /* or auto; the oldest builds take no value */
	FLAG_LAYERS,
	FLAG_SPLIT,
	FLAG_EXPERTS,
	FLAG_OVERRIDES,
	FLAG_KEYS,
	FLAG_ADAPTERS,
	FLAG_SPECULATION,
	FLAG_UNMODELLED,
	FLAG_IDLE,
};

struct flag {
	const char *names, *opposites, *variables;
	enum flag_kind kind;
	unsigned values;
	size_t member; /* its offset in struct llama_args */
};

extern const struct flag flag_table[];
extern const size_t flag_table_size;

/* One flag of a command line, with its values. */
struct flag_use {
	const struct flag *flag; /* NULL if unknown */
	bool opposite;
	const char *value; /* the first; NULL if it has none */
	bool joined;	   /* written --flag=value, which the server refuses */
	size_t words;	   /* that it takes up */
};

/* Reads the flag that `argv`, which ends in NULL, starts with. */
struct flag_use flag_next(char *const *argv);

/* 1 or 0 for the server's spellings of on and off, LLAMA_AUTO for auto, else -EINVAL. */
int flag_tristate(const char *value);
