#include "base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct strbuf *b, const void *data, size_t len)
{
	const unsigned char *bytes = data;

	for (size_t at = 0; at < len; at += 3) {
		const size_t n = MIN(len - at, 3);
		char quad[] = "====";
		unsigned bits = 0;

		for (size_t i = 0; i < 3; i++)
			bits = bits << 8 | (i < n ? bytes[at + i] : 0);
		for (size_t i = 0; i <= n; i++)
			quad[i] = digits[bits >> (18 - 6 * i) & 63];
		strbuf_add(b, quad, 4);
	}
}

bool base64_decode(struct strbuf *b, const char *s)
{
	unsigned bits = 0, held = 0;

	for (const char *digit; *s && (digit = strchr(digits, *s)); s++) {
		bits = (bits << 6 | (unsigned)(digit - digits)) & 0xffff;
		held += 6;
		if (held >= 8)
			strbuf_putc(b, (char)(bits >> (held -= 8)));
	}
	return !s[strspn(s, "=")];
}
