#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/str.h"

int parse_int(const char *s, int64_t *ret)
{
	char *end;

	errno = 0;
	const int64_t n = strtoll(s, &end, 10);

	if (end == s || *end)
		return -EINVAL;
	if (errno)
		return -ERANGE;
	*ret = n;
	return 0;
}

int parse_double(const char *s, double *ret)
{
	char *end;
	const double n = strtod(s, &end);

	if (end == s || *end)
		return -EINVAL;
	if (!isfinite(n))
		return -ERANGE;
	*ret = n;
	return 0;
}

int parse_mib(const char *s, int64_t *ret_bytes, struct error *err)
{
	static const struct {
		const char *name;
		int64_t bytes;
	} units[] = {
		{"", MIB},  {"M", MIB},	 {"MB", MIB},  {"MiB", MIB},
		{"G", GIB}, {"GB", GIB}, {"GiB", GIB},
	};
	CLEANUP(strbuf_done) struct strbuf digits = {0};
	const char *p = s;
	double n;

	/* A comma is a thousands separator only before exactly three digits. */
	for (; isdigit((unsigned char)*p) || *p == '.' || *p == ','; p++)
		if (*p != ',' || strspn(p + 1, "0123456789") != 3)
			strbuf_putc(&digits, *p);
	p += strspn(p, " ");
	if (parse_double(strbuf_str(&digits), &n) == 0 && n < 1e9) {
		array_foreach(unit, units) {
			if (strcaseeq(p, unit->name)) {
				*ret_bytes = (int64_t)(n * (double)unit->bytes);
				return 0;
			}
		}
	}
	return error_set(err, -EINVAL, "'%s' is not a size; write 11000 (MiB) or 24G", s);
}

const char *format_int(char buf[static FMT_SIZE], int64_t n)
{
	char digits[24];
	const int len = snprintf(digits, sizeof(digits), "%" PRId64, n);
	char *p = buf;

	for (int i = 0; i < len; i++) {
		*p++ = digits[i];
		if (digits[i] != '-' && i + 1 < len && (len - i) % 3 == 1)
			*p++ = ',';
	}
	*p = '\0';
	return buf;
}

const char *format_bytes(char buf[static FMT_SIZE], int64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	double n = (double)bytes;
	size_t unit = 0;

	for (; fabs(n) >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		n /= 1024;
	snprintf(buf, FMT_SIZE, "%.*f %s", unit && fabs(n) < 100 ? 1 : 0, n, units[unit]);
	return buf;
}
