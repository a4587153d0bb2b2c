/* The names of the gauges, for Prometheus and as performance data. */
#pragma once

#include "check/watch.h"

struct gauge_info {
	const char *metric;
	const char *label; /* the name of its one label, or NULL */
	const char *help;
	const char *short_name; /* in performance data, before the label; NULL leaves it out */
	const char *unit;
};

extern const struct gauge_info gauge_table[GAUGE_COUNT];
