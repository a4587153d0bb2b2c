/* What the user asks of a benchmark. */
#pragma once

#include "base/clock.h"
#include "base/settings.h"

#define BENCH_MAX_ROUNDS 100

struct bench_request {
	const struct settings *settings;
	const char *target; /* a GGUF, a llama-swap model, or NULL if the flags name the model */
	char *const *flags; /* for llama-server, or NULL */
	const char *name;   /* for the results; NULL takes the target's */

	const char *sweep; /* "FLAG" or "FLAG=VALUE,…"; or NULL */
	bool by_prompt;	   /* the sweep is won on prompt speed */
	bool served;	   /* measure through llama-swap, and start nothing */
	bool unload;
	bool force; /* start even what is not predicted to fit */
	bool no_history;
	const char *save_log; /* or NULL */

	unsigned build; /* of llama-server; 0 to detect it */
	uint64_t margin;
	int64_t rounds; /* of a short and a long run */
	usec_t load_timeout, run_timeout;
	void (*progress)(const char *text);
};
