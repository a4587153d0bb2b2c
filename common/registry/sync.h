/* Compares Open WebUI's model registry with llama-swap, brings it in step, and takes that back. */
#pragma once

#include "base/settings.h"
#include "registry/plan.h"
#include "report/report.h"
#include "swap/swap.h"

/* What a run found and did. All zeroes is an empty one. */
struct sync_result {
	char *webui; /* the database or URL */
	char *swap_url;
	char *connection; /* the one taken for llama-swap, in words */
	bool guessed;	  /* for want of any other, so that nothing is retired unasked */
	size_t models;	  /* that llama-swap lists */

	struct plan plan; /* what is to do; after an apply or an undo, what still is */
	struct changes done;
	char *undo_file;
	char *ledger_error; /* why this run will not be remembered, or NULL */
	bool undoing;
	bool has_grant;
	const char *restart; /* why Open WebUI must be restarted, or NULL */
	struct report report;
};

/* Changes nothing in Open WebUI. The models that llama-swap lists are noted in the ledger. */
int sync_plan(const struct settings *settings, const struct wishes *wishes,
	      struct sync_result *result, struct error *err);

/* Plans, writes an undo file, carries the plan out, and plans again to see what is left. */
int sync_apply(const struct settings *settings, const struct wishes *wishes,
	       struct sync_result *result, struct error *err);

/* Takes back the apply that wrote the file or, with NULL, the latest one on this Open WebUI. */
int sync_undo(const struct settings *settings, const char *file, struct sync_result *result,
	      struct error *err);

void sync_result_done(struct sync_result *result);

/* Adds a finding to the report for each kind of drift, and writes nothing. */
int registry_check(const struct settings *settings, const struct swap *swap, struct report *report,
		   struct error *err);
