/* Times and durations, both in microseconds. A time of 0 means unknown. */
#pragma once

#include "base/number.h"

typedef int64_t usec_t;

#define MSEC INT64_C(1000)
#define SEC (1000 * MSEC)
#define MINUTE (60 * SEC)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Since the epoch. */
usec_t clock_now(void);
/* For measuring and for deadlines; never jumps. */
usec_t clock_monotonic(void);
/* Returns early when a signal is caught. */
void clock_sleep(usec_t duration);

/* "90" (seconds), "1.5h", "2 days", "1h 30min", or Go's "5m0.33s" and "68.6µs". */
int parse_duration(const char *s, usec_t *ret);

/*
 * A time as people give it to --since: "2026-06-27 14:02", RFC 3339, "27 Jun 2026", "14:02",
 * "today", "yesterday", "now", "@1782568931", or a duration back from now ("2h", "-2h", "2h ago").
 * It is local time unless it names an offset.
 */
int parse_time(const char *s, usec_t now, usec_t *ret, struct error *err);

const char *format_time(char buf[static FMT_SIZE], usec_t time, const char *format, bool utc);
const char *format_duration(char buf[static FMT_SIZE], usec_t duration);

/* For JSON: "2026-06-27T14:02:11Z" */
#define FMT_ISO(time) format_time((char[FMT_SIZE]){0}, time, "%FT%TZ", true)
/* For people, in local time: "2026-06-27 16:02:11", "2026-06-27", "16:02:11" */
#define FMT_TIME(time) format_time((char[FMT_SIZE]){0}, time, "%F %T", false)
#define FMT_DATE(time) format_time((char[FMT_SIZE]){0}, time, "%F", false)
#define FMT_CLOCK(time) format_time((char[FMT_SIZE]){0}, time, "%T", false)
/* "45 ms", "12.3 s", "5 min", "5 min 12 s", "3 h 4 min", "2 d 1 h" */
#define FMT_DURATION(duration) format_duration((char[FMT_SIZE]){0}, duration)
