/* llamavet-journal's views: the findings, each model's totals, and what a cause means. */
#pragma once

#include "logs/logs.h"

/* The findings, or how much was read without any. */
void logs_show(struct logs_result *result);
/* One verdict line, and a table of the models. */
void logs_show_summary(struct logs_result *result);
cJSON *logs_json(struct logs_result *result, bool with_models);

/* The cause's meaning and fix, and the lines by which it is known. */
void logs_show_cause(enum cause cause);
cJSON *logs_cause_json(enum cause cause);
/* The causes that share a word with the name, as a new and possibly empty list for a message. */
char *logs_similar_causes(const char *name);
