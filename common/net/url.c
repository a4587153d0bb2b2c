/* Takes URLs apart as RFC 3986 does, and refuses what other parsers might read differently. */
#include "net/url.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/str.h"

struct origin_parts {
	bool secure;
	char host[256];
	int port;
	const char *rest; /* path, query and fragment */
};

static bool parse_port(const char *s, const char *end, int *ret)
{
	int port = 0;

	for (; s < end; s++) {
		if (!isdigit((unsigned char)*s) || port > UINT16_MAX)
			return false;
		port = port * 10 + (*s - '0');
	}
	*ret = port;
	return port > 0 && port <= UINT16_MAX;
}

static bool has_blank(const char *s, const char *end)
{
	for (; s < end; s++)
		if ((unsigned char)*s <= ' ' || *s == '\\' || *s == 0x7f)
			return true;
	return false;
}

static bool parse(const char *url, struct origin_parts *ret)
{
	if (!url)
		return false;
	ret->secure = strncasecmp(url, "https://", 8) == 0;
	if (!ret->secure && strncasecmp(url, "http://", 7) != 0)
		return false;

	const char *authority = url + (ret->secure ? 8 : 7);
	const char *end = authority + strcspn(authority, "/?#");
	const char *at = memchr(authority, '@', (size_t)(end - authority));
	const char *host = at ? at + 1 : authority;
	const bool bracketed = *host == '[';

	host += bracketed;

	const size_t len = strcspn(host, bracketed ? "]@/?#" : ":@/?#");
	const char *after = host + len + bracketed;

	if (!len || len >= sizeof(ret->host) || has_blank(authority, end) ||
	    (bracketed && host[len] != ']'))
		return false;
	for (size_t i = 0; i < len; i++)
		ret->host[i] = (char)tolower((unsigned char)host[i]);
	ret->host[len] = '\0';
	ret->port = ret->secure ? 443 : 80;
	ret->rest = end;
	return after == end || (*after == ':' && parse_port(after + 1, end, &ret->port));
}

static size_t without_slashes(const char *s, size_t len)
{
	while (len && s[len - 1] == '/')
		len--;
	return len;
}

int url_base(const char *typed, char **ret, struct error *err)
{
	AUTOFREE char *copy = xstrdup(typed);
	const char *text = strip(copy);
	/* ":8080" is how llama-swap's own --listen is written. */
	const char *prefix = strstr(text, "://") ? ""
			     : *text == ':'	 ? "http://127.0.0.1"
						 : "http://";
	AUTOFREE char *url = xasprintf("%s%s", prefix, text);
	struct origin_parts parts;

	if (!parse(url, &parts) || has_blank(url, url + strlen(url)))
		return error_set(err, -EINVAL, "'%s' is not an http or https URL", text);

	size_t len = without_slashes(parts.rest, strcspn(parts.rest, "?#"));

	if (len >= 3 && strncmp(parts.rest + len - 3, "/v1", 3) == 0)
		len = without_slashes(parts.rest, len - 3);
	*ret = xstrndup(url, (size_t)(parts.rest - url) + len);
	return 0;
}

char *url_join(const char *base, const char *path)
{
	return xasprintf("%.*s/%s", (int)without_slashes(base, strlen(base)), base,
			 path + strspn(path, "/"));
}

char *url_escape(const char *s, const char *keep)
{
	struct strbuf b = {0};

	for (; *s; s++) {
		if ((isascii(*s) && isalnum((unsigned char)*s)) || strchr("-._~", *s) ||
		    strchr(keep, *s))
			strbuf_putc(&b, *s);
		else
			strbuf_printf(&b, "%%%02X", (unsigned char)*s);
	}
	return strbuf_take(&b);
}

char *url_host(const char *url)
{
	struct origin_parts parts;

	return parse(url, &parts) ? xstrdup(parts.host) : NULL;
}

int url_port(const char *url)
{
	struct origin_parts parts;

	return parse(url, &parts) ? parts.port : -EINVAL;
}

bool url_same_origin(const char *a, const char *b)
{
	struct origin_parts x, y;

	return parse(a, &x) && parse(b, &y) && x.secure == y.secure && x.port == y.port &&
	       streq(x.host, y.host);
}

bool url_is_loopback(const char *url)
{
	struct origin_parts parts;
	struct in_addr v4;
	struct in6_addr v6;

	if (!parse(url, &parts))
		return false;
	if (inet_pton(AF_INET, parts.host, &v4) == 1)
		return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET || v4.s_addr == INADDR_ANY;
	if (inet_pton(AF_INET6, parts.host, &v6) == 1)
		return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6);
	return streq(parts.host, "localhost") || endswith(parts.host, ".localhost");
}
