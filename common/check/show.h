/* A run for people and for monitoring systems. */
#pragma once

#include "check/check.h"

/* The status line of the monitoring plugins, with performance data, then the findings. */
void check_show_status(struct check *check);
/* That line for a run that could not begin, since monitoring systems read only standard output. */
void check_show_failure(const struct error *err);

/* The new findings and the recoveries, or nothing. */
void check_show_news(struct check *check);
/* The same in brief, as clean text for a message; "" if there is nothing. */
char *check_news_text(const struct check *check);

cJSON *check_json(struct check *check);
