#include "logs/stamp.h"

#include <time.h>

struct civil {
	int64_t year; /* 0 if the stamp has none */
	int64_t month, day, hour, minute, second, usec;
	bool zoned;
	const char *minutes_at, *zone_at;
	int64_t offset; /* minutes east of UTC */
};

/* journalctl names the month in the user's language. */
static int month_number(struct span word)
{
	static const char *const prefixes[] = {
		"jan jän ene gen sty янв",
		"feb fév fev lut фев",
		"mar mär mrz mrt maa мар",
		"apr avr abr kwi апр",
		"may mai mag mei maj ма",
		"jun juin giu cze июн",
		"jul juil lug lip июл",
		"aug aoû ago sie авг",
		"sep set wrz сен",
		"oct okt ott out paź окт",
		"nov lis ноя",
		"dec dez déc dic gru дек",
	};

	if (span_has(word, "月") || span_has(word, "월"))
		return (int)span_number(word);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		for (struct span rest = SPAN(prefixes[i]); rest.len;) {
			const struct span p = take_until(&rest, ' ');

			if (word.len >= p.len && strncasecmp(word.at, p.at, p.len) == 0)
				return (int)i + 1;
		}
	return 0;
}

static inline bool take_two(struct span *s, int64_t *ret)
{
	if (s->len < 2 || !is_digit(s->at[0]) || !is_digit(s->at[1]))
		return false;
	*ret = (s->at[0] - '0') * 10 + (s->at[1] - '0');
	take_bytes(s, 2);
	return true;
}

static inline __attribute__((always_inline)) bool take_minutes(struct span *s, struct civil *t)
{
	t->minutes_at = s->at;
	if (!take_two(s, &t->minute) || (take(s, ":") && !take_two(s, &t->second)))
		return false;
	t->usec = take_fraction(s);
	t->zone_at = s->at;
	return true;
}

static inline usec_t past_the_hour(const struct civil *t)
{
	return t->minute * MINUTE + t->second * SEC + t->usec;
}

static bool take_clock(struct span *s, struct civil *t)
{
	return take_two(s, &t->hour) && take(s, ":") && take_minutes(s, t);
}

/* "Z", "+0200", "+02:00" or "-03" */
static bool take_offset(struct span *s, struct civil *t)
{
	struct span rest = *s;
	int64_t hours = 0, minutes = 0;
	const bool west = take(&rest, "-");

	if (west || take(&rest, "+")) {
		if (!take_two(&rest, &hours))
			return false;
		take(&rest, ":");
		take_two(&rest, &minutes);
	} else if (!take(&rest, "Z")) {
		return false;
	}
	t->zoned = true;
	t->offset = (west ? -1 : 1) * (hours * 60 + minutes);
	*s = rest;
	return true;
}

/* " CEST" or " +0200". This machine's own names win, since "CST" and "IST" are ambiguous. */
static void take_zone(struct span *s, struct civil *t)
{
	static const struct {
		const char *name;
		int minutes;
	} zones[] = {
		{"UTC", 0},    {"GMT", 0},    {"WET", 0},    {"WEST", 60},  {"BST", 60},
		{"CET", 60},   {"CEST", 120}, {"EET", 120},  {"EEST", 180}, {"MSK", 180},
		{"IST", 330},  {"HKT", 480},  {"AWST", 480}, {"JST", 540},  {"KST", 540},
		{"AEST", 600}, {"AEDT", 660}, {"NZST", 720}, {"NZDT", 780}, {"EDT", -240},
		{"EST", -300}, {"CDT", -300}, {"CST", -360}, {"MDT", -360}, {"MST", -420},
		{"PDT", -420}, {"PST", -480},
	};
	struct span rest = *s;
	size_t len = 0;

	if (!take(&rest, " "))
		return;
	while (len < rest.len && is_upper(rest.at[len]))
		len++;

	const struct span name = take_bytes(&rest, len);

	if (len ? len < 3 || len > 5 : !take_offset(&rest, t))
		return;
	*s = rest;
	if (span_is(name, tzname[0]) || span_is(name, tzname[1]))
		return;
	array_foreach(zone, zones)
		if (span_is(name, zone->name)) {
			t->zoned = true;
			t->offset = zone->minutes;
		}
}

/* "2026-06-27T14:02:11.5+02:00" or "2026/06/27 14:02:11" */
static bool take_numeric(struct span *s, struct civil *t)
{
	if (take_digits(s, 4, &t->year) != 4 || !(take(s, "-") || take(s, "/")) ||
	    !take_two(s, &t->month) || !(take(s, "-") || take(s, "/")) || !take_two(s, &t->day) ||
	    !(take(s, "T") || take(s, " ")) || !take_clock(s, t))
		return false;
	take_offset(s, t);
	return true;
}

/* "Jun 27 14:02:11" */
static bool take_month_first(struct span *s, struct civil *t)
{
	const struct span word = take_until(s, ' ');

	take_spaces(s);
	if (!take_digits(s, 2, &t->day) || !take(s, " ") || !take_clock(s, t))
		return false;
	t->month = month_number(word);
	return true;
}

/* "27 Jun 26 14:02 CEST", "27 Jun 2026 14:02:11 +0200" or "27-Jun-26 14:02:11 CEST" */
static bool take_day_first(struct span *s, struct civil *t)
{
	if (!take_two(s, &t->day) || s->len < 5 || (*s->at != ' ' && *s->at != '-'))
		return false;
	t->month = month_number((struct span){take_bytes(s, 5).at + 1, 3});
	if (take_digits(s, 4, &t->year) == 2)
		t->year += 2000;
	if (!take(s, " ") || !take_clock(s, t))
		return false;
	take_zone(s, t);
	return true;
}

/* The forms that may follow the name of a weekday. */
static bool take_after_weekday(struct span *s, struct civil *t)
{
	const struct span weekday = take_until(s, ' ');

	if (weekday.len < 2 || weekday.len > 10 || !is_upper(*weekday.at) || s->len < 15)
		return false;
	if (is_digit(s->at[0]) && !is_digit(s->at[2]))
		return take_day_first(s, t);

	const bool numeric = is_digit(s->at[0]);

	if (!(numeric ? take_numeric(s, t) : take_month_first(s, t)))
		return false;
	take_zone(s, t);
	return numeric || (take(s, " ") && take_digits(s, 4, &t->year) == 4);
}

static usec_t convert_hour(const struct civil *t, int64_t year)
{
	struct tm tm = {
		.tm_year = (int)year - 1900,
		.tm_mon = (int)t->month - 1,
		.tm_mday = (int)t->day,
		.tm_hour = (int)t->hour,
		.tm_isdst = -1,
	};

	return (t->zoned ? timegm(&tm) : mktime(&tm)) * SEC;
}

static usec_t hour_start(const struct calendar *c, const struct civil *t)
{
	const usec_t latest = c->reference + 31 * DAY;
	const time_t seconds = latest / SEC;
	struct tm tm;

	if (t->year || !gmtime_r(&seconds, &tm))
		return convert_hour(t, t->year);

	const usec_t this_year = convert_hour(t, tm.tm_year + 1900);

	return this_year <= latest ? this_year : convert_hour(t, tm.tm_year + 1899);
}

static bool convert(const struct calendar *c, const struct civil *t, usec_t *ret)
{
	if (t->month < 1 || t->month > 12 || t->day > 31 || t->hour > 23)
		return false;
	*ret = hour_start(c, t) - t->offset * MINUTE + past_the_hour(t);
	return *ret > 0;
}

/* "1782568931.123456", or in brackets the seconds since boot and perhaps a delta. */
static bool take_seconds(struct span *s, usec_t *ret)
{
	const bool bracket = take(s, "[");
	int64_t seconds;

	take_spaces(s);

	const size_t digits = take_digits(s, 10, &seconds);

	if (span_peek(*s) != '.' || (bracket ? !digits : digits != 10))
		return false;
	*ret = seconds * SEC + take_fraction(s) ?: 1;
	return !bracket || take(s, "]") || (take(s, " <") && take_past(s, "]"));
}

static bool take_civil(struct span *s, struct civil *t)
{
	const struct span line = *s;

	if (line.at[4] == '-' || line.at[4] == '/')
		return take_numeric(s, t);
	if (is_digit(line.at[0]) && line.at[2] == ' ')
		return take_day_first(s, t);
	if (!memchr(line.at, ':', MIN(line.len, 28U)))
		return false;
	if (take_month_first(s, t))
		return true;
	*s = line;
	*t = (struct civil){0};
	return take_after_weekday(s, t);
}

static __attribute__((noinline)) bool take_new_stamp(struct calendar *c, struct span *s,
						     usec_t *ret)
{
	struct span rest = *s;
	struct civil t = {0};
	usec_t time;

	if (rest.at[0] == '[' ||
			    (rest.at[10] == '.' && is_digit(rest.at[4]) && is_digit(rest.at[8]))
		    ? !take_seconds(&rest, &time)
		    : !take_civil(&rest, &t) || !convert(c, &t, &time))
		return false;
	/* With its space, the stamp cannot be mistaken for the front of a longer one. */
	if (take(&rest, " ") && t.minutes_at && s->len - rest.len <= sizeof(c->last)) {
		c->last_len = s->len - rest.len;
		c->minutes_at = (size_t)(t.minutes_at - s->at);
		c->zone_at = (size_t)(t.zone_at - s->at);
		c->last_hour = time - past_the_hour(&t);
		memcpy(c->last, s->at, c->last_len);
	}
	*s = rest;
	*ret = time;
	return true;
}

/* Whether the stamp differs from the last one in its minutes, seconds and fraction at most. */
static inline bool is_like_last(const struct calendar *c, struct span s)
{
	const size_t rest = c->last_len - c->zone_at;

	return c->last_len && s.len >= c->last_len && same_bytes(s.at, c->last, c->minutes_at) &&
	       (rest == 1 ? s.at[c->zone_at] == ' '
			  : same_bytes(s.at + c->zone_at, c->last + c->zone_at, rest));
}

bool stamp_take(struct calendar *c, struct span *s, usec_t *ret)
{
	if (s->len < 12)
		return false;
	if (!is_like_last(c, *s))
		return take_new_stamp(c, s, ret);

	struct span clock = {s->at + c->minutes_at, c->zone_at - c->minutes_at};
	struct civil t;

	t.second = 0;
	if (!take_minutes(&clock, &t) || clock.len)
		return take_new_stamp(c, s, ret);
	take_bytes(s, c->last_len);
	*ret = c->last_hour + past_the_hour(&t);
	return true;
}
