#include "base/text.h"

#include <wchar.h>

#include "base/secret.h"
#include "base/str.h"

uint32_t utf8_next(const char **s)
{
	static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
	const unsigned char *p = (const unsigned char *)(*s)++;

	if (*p < 0x80)
		return *p;
	if (*p < 0xc0 || *p > 0xf4)
		return REPLACEMENT_CHARACTER;

	const int more = 1 + (*p >= 0xe0) + (*p >= 0xf0);
	uint32_t c = *p & (0x3fU >> more);

	for (int i = 1; i <= more; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return REPLACEMENT_CHARACTER;
		c = c << 6 | (p[i] & 0x3f);
	}
	if (c < smallest[more] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
		return REPLACEMENT_CHARACTER;
	*s += more;
	return c;
}

bool is_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

/* The length of the colour code at s, or 0. */
static size_t colour_code(const char *s)
{
	if (!startswith(s, "\033["))
		return 0;

	const size_t len = 2 + strspn(s + 2, "0123456789;");

	return s[len] == 'm' ? len + 1 : 0;
}

char *text_clean(const char *s)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};

	while (*s) {
		const char *start = s;

		s += colour_code(s) + (startswith(s, "\r\n") != NULL);
		if (s != start)
			continue;

		const uint32_t c = utf8_next(&s);

		if (c == REPLACEMENT_CHARACTER || (is_control(c) && c != '\n' && c != '\t'))
			strbuf_puts(&b, "\uFFFD");
		else
			strbuf_add(&b, start, (size_t)(s - start));
	}
	return secret_mask(strbuf_str(&b));
}

static size_t char_width(uint32_t c)
{
	const int width = c < 0x80 ? 1 : wcwidth((wchar_t)c);

	return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *s, size_t len)
{
	size_t width = 0;

	for (const char *end = s + len; s < end;)
		width += char_width(utf8_next(&s));
	return width;
}

char *text_line(const char *s, size_t columns)
{
	static const char ellipsis[] = "...";
	AUTOFREE char *clean = text_clean(s);
	struct strbuf b = {0};
	size_t width = 0, cut = 0;

	for (s = strip(clean); *s;) {
		const char *start = s;
		const size_t blanks = strspn(s, WHITESPACE);

		s += blanks;
		width += blanks ? 1 : char_width(utf8_next(&s));
		if (columns && width > columns) {
			strbuf_truncate(&b, cut);
			strbuf_puts(&b, ellipsis);
			break;
		}
		strbuf_add(&b, blanks ? " " : start, blanks ? 1 : (size_t)(s - start));
		if (width + strlen(ellipsis) <= columns)
			cut = b.len;
	}
	return strbuf_take(&b);
}
