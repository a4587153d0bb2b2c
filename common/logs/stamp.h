/* The clock times that journalctl, syslog, Docker, nginx and Go put before a line. */
#pragma once

#include "logs/span.h"

/* What a stamp may leave out. */
struct calendar {
	usec_t reference; /* a stamp without a year is taken to be at most a month after this */
	/* The last stamp, in which the next mostly differs only from the minutes to the fraction.
	 */
	char last[48];
	size_t minutes_at, zone_at, last_len;
	usec_t last_hour;
};

/* Takes a stamp and the space after it. Seconds since boot come out as a time in 1970. */
bool stamp_take(struct calendar *c, struct span *s, usec_t *ret);

/* The time as it may be shown: 0 for one that only counts from boot. */
static inline usec_t wall_time(usec_t time)
{
	return time > 20 * (365 * DAY) ? time : 0;
}
