#include "base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/str.h"

#define DURATION_MAX (DAY * 365 * 200)

static usec_t clock_read(clockid_t id)
{
	struct timespec ts;

	clock_gettime(id, &ts);
	return ts.tv_sec * SEC + ts.tv_nsec / 1000;
}

usec_t clock_now(void)
{
	return clock_read(CLOCK_REALTIME);
}

usec_t clock_monotonic(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

void clock_sleep(usec_t duration)
{
	nanosleep(&(struct timespec){duration / SEC, duration % SEC * 1000}, NULL);
}

/* Microseconds in the unit that the first len bytes of name spell, or 0. */
static double duration_unit(const char *name, size_t len)
{
	static const struct {
		const char *name;
		double usec;
	} units[] = {
		{"seconds", SEC}, {"secs", SEC}, {"minutes", MINUTE}, {"mins", MINUTE},
		{"ms", MSEC},	  {"µs", 1},	 {"us", 1},	      {"ns", 0.001},
		{"hours", HOUR},  {"hrs", HOUR}, {"days", DAY},	      {"weeks", 7 * DAY},
	};

	array_foreach(unit, units)
		if (strncasecmp(name, unit->name, len) == 0)
			return unit->usec;
	return 0;
}

int parse_duration(const char *s, usec_t *ret)
{
	double sum = 0;

	do {
		const size_t digits = strspn(s, "0123456789.");
		char *end;
		const double n = strtod(s, &end);

		if (!digits || end != s + digits)
			return -EINVAL;
		s = end + strspn(end, " ");

		const size_t len = strcspn(s, "0123456789. ");
		const double unit = duration_unit(s, len);

		if (unit == 0 || (!len && *s))
			return -EINVAL;
		sum += n * unit;
		s += len + strspn(s + len, " ");
	} while (*s);
	if (sum > (double)DURATION_MAX)
		return -ERANGE;
	*ret = (usec_t)(sum + 0.5);
	return 0;
}

/* Applies the first of the NULL-terminated formats that matches, and moves *s past it. */
static bool take_any(const char **s, const char *const *formats, struct tm *tm)
{
	for (; *formats; formats++) {
		struct tm attempt = *tm;
		const char *end = strptime(*s, *formats, &attempt);

		if (end && attempt.tm_year >= 70) {
			*tm = attempt;
			*s = end + strspn(end, " ,");
			return true;
		}
	}
	return false;
}

static bool take_date(const char **s, struct tm *tm)
{
	static const char *const formats[] = {"%Y-%m-%d",  "%Y/%m/%d", "%d %b %Y",
					      "%b %d, %Y", "%b %d %Y", NULL};
	static const char *const yesterday[] = {"yesterday", NULL};
	static const char *const today[] = {"today", NULL};

	if (take_any(s, yesterday, tm)) {
		tm->tm_mday--;
		return true;
	}
	if (take_any(s, today, tm))
		return true;
	if (!take_any(s, formats, tm))
		return false;

	/* strptime() lets 31 February through. */
	struct tm normalised = *tm;

	timegm(&normalised);
	return normalised.tm_mday == tm->tm_mday;
}

static bool parse_calendar(const char *s, usec_t now, usec_t *ret)
{
	static const char *const clocks[] = {"%H:%M:%S", "t%H:%M:%S", "%H:%M", "t%H:%M", NULL};
	static const char *const zones[] = {"%z", "z", "utc", NULL};
	const char *start = s;
	const time_t seconds = now / SEC;
	struct tm tm;

	localtime_r(&seconds, &tm);
	tm = (struct tm){
		.tm_year = tm.tm_year, .tm_mon = tm.tm_mon, .tm_mday = tm.tm_mday, .tm_isdst = -1};

	const bool dated = take_date(&s, &tm);

	if ((!dated && s != start) || (!take_any(&s, clocks, &tm) && !dated))
		return false;
	if (*s == '.')
		s += 1 + strspn(s + 1, "0123456789");

	const bool zoned = take_any(&s, zones, &tm);
	const long offset = tm.tm_gmtoff;

	*ret = (zoned ? timegm(&tm) - offset : mktime(&tm)) * SEC;
	return !*s;
}

int parse_time(const char *s, usec_t now, usec_t *ret, struct error *err)
{
	AUTOFREE char *copy = xstrdup(s);
	char *text = strip(copy);
	usec_t value = 0;

	for (char *p = text; *p; p++)
		*p = (char)tolower((unsigned char)*p);
	if (endswith(text, " ago"))
		text[strlen(text) - strlen(" ago")] = '\0';

	if (streq(text, "now"))
		*ret = now;
	else if (*text == '@' ? parse_duration(text + 1, &value) == 0
			      : parse_calendar(text, now, &value))
		*ret = value;
	else if (text[strspn(text, "-0123456789")] && /* a bare number could be a year */
		 parse_duration(text + (*text == '-'), &value) == 0)
		*ret = now - value;
	else
		return error_set(err, -EINVAL,
				 "'%s' is not a time; write 2026-06-27 14:00, yesterday or 2h", s);
	return 0;
}

const char *format_time(char buf[static FMT_SIZE], usec_t time, const char *format, bool utc)
{
	const time_t seconds = time / SEC;
	struct tm tm;

	if (!time || !(utc ? gmtime_r : localtime_r)(&seconds, &tm))
		return "-";
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the FMT_ macros pass literals */
	strftime(buf, FMT_SIZE, format, &tm);
#pragma GCC diagnostic pop
	return buf;
}

const char *format_duration(char buf[static FMT_SIZE], usec_t duration)
{
	static const struct {
		usec_t usec;
		const char *name;
	} units[] = {{DAY, "d"}, {HOUR, "h"}, {MINUTE, "min"}, {SEC, "s"}};

	for (size_t i = 0; i + 1 < ARRAY_SIZE(units); i++) {
		const usec_t whole = duration / units[i].usec;
		const usec_t rest = duration % units[i].usec / units[i + 1].usec;

		if (whole <= 0)
			continue;
		if (rest)
			snprintf(buf, FMT_SIZE, "%" PRId64 " %s %" PRId64 " %s", whole,
				 units[i].name, rest, units[i + 1].name);
		else
			snprintf(buf, FMT_SIZE, "%" PRId64 " %s", whole, units[i].name);
		return buf;
	}
	if (duration >= SEC)
		snprintf(buf, FMT_SIZE, "%.*f s", duration % SEC != 0, (double)duration / SEC);
	else
		snprintf(buf, FMT_SIZE, "%.*f ms", duration < 10 * MSEC, (double)duration / MSEC);
	return buf;
}
