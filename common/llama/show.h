/* Views of one estimate: its findings, its JSON members and its text. */
#pragma once

#include "llama/fixes.h"
#include "report/report.h"

/* What a real server took, to be shown beside the prediction. A figure of 0 is not known. */
struct llama_measured {
	struct llama_memory gpu, host;
};

/* Adds the findings that an estimate calls for; returns the worst, or NULL for a healthy one. */
struct finding *llama_report(struct report *report, const char *model_id,
			     const struct llama_server *server,
			     const struct llama_estimate *estimate,
			     const struct llama_fixes *fixes);

/* The cause that a verdict stands for; CAUSE_NONE for a server that fits, however tightly. */
enum cause llama_cause(const struct llama_estimate *estimate);

/*
 * The buffer that fails is only the last straw. This names the largest that flags can shrink, to
 * follow a total in MiB, and is allocated: "4,096 of them are KV cache for -c 131072".
 */
char *llama_culprit(const struct llama_estimate *estimate);

/* The arithmetic, allocated: "6,212 weights + 4,096 KV + … = 11,660 MiB; 11,000 free". */
char *llama_sum(const struct llama_estimate *estimate);

/* Adds the members estimate, fits, fixes and assumptions to an object. `fixes` may be NULL. */
void llama_json(cJSON *object, const struct llama_server *server,
		const struct llama_estimate *estimate, const struct llama_fixes *fixes);
/* Adds the member measured. */
void llama_measured_json(cJSON *object, const struct llama_measured *measured);

/* The verdict in a few words, for a table. */
const char *llama_verdict_text(const struct llama_estimate *estimate);

/* A stacked bar, allocated, in which `columns` stand for `size`; what exceeds it is marked. */
char *llama_bar(const struct llama_memory *use, uint64_t size, unsigned columns);
/* What the bar's marks mean. */
const char *llama_bar_legend(void);

/* The first lines of the text: the report's findings in brief, or that all is well. */
void llama_show_verdict(struct report *report, const struct llama_estimate *estimate);
/* Its other sections: settings, sums and bars (`measured` may be NULL); fixes; assumptions. */
void llama_show_estimate(const struct llama_server *server, const struct llama_estimate *estimate,
			 const struct llama_measured *measured);
void llama_show_fixes(const struct llama_fixes *fixes);
void llama_show_assumptions(const struct llama_server *server,
			    const struct llama_estimate *estimate);
