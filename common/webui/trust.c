#include "webui/trust.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "net/http.h"
#include "net/url.h"

/* Whether the host can only be on the user's own network. */
static bool is_private(const char *host)
{
	static const char *const suffixes[] = {".local", ".lan", ".internal", ".home.arpa"};
	static const struct {
		uint32_t network;
		int bits;
	} ranges[] = {{0x0a000000, 8}, {0xac100000, 12}, {0xc0a80000, 16}, {0x64400000, 10}};
	struct in_addr address;

	if (inet_aton(host, &address)) {
		array_foreach(range, ranges)
			if ((ntohl(address.s_addr) ^ range->network) >> (32 - range->bits) == 0)
				return true;
		return false;
	}
	array_foreach(suffix, suffixes)
		if (endswith(host, *suffix))
			return true;
	return !strpbrk(host, ".:");
}

/* Asks without the token, so that a link to some other site never gets it. */
static bool is_open_webui(const char *base)
{
	AUTOFREE char *url = url_join(base, "/api/version");
	AUTOJSON cJSON *answer = NULL;

	return http_json(&(struct http_request){.url = url}, NULL, &answer, NULL) == 0 &&
	       json_string(answer, "version");
}

/* A site can pose as Open WebUI, so someone who is there to ask is asked, as ssh does. */
static bool user_agrees(const char *host)
{
	AUTOFREE char *shown = text_line(host, 0);
	char answer[16];

	if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
		return true;
	fprintf(stderr, "Send your Open WebUI token to %s? [y/N] ", shown);
	return fgets(answer, sizeof(answer), stdin) && (*answer == 'y' || *answer == 'Y');
}

const char *distrust_address(const char *base, enum origin token_origin)
{
	AUTOFREE char *host = url_host(base);

	if (!host || strpbrk(base, "@\\%"))
		return "its address is not a plain one";
	if (token_origin == ORIGIN_FILE)
		return "a token in llamavet.conf goes only to a configured URL";
	if (strncasecmp(base, "https:", 6) != 0 && !url_is_loopback(base) && !is_private(host))
		return "it would cross the internet unencrypted";
	return NULL;
}

const char *distrust_server(const char *base)
{
	AUTOFREE char *host = url_host(base);

	if (!is_open_webui(base))
		return "no Open WebUI answers there";
	return user_agrees(host) ? NULL : "you declined";
}
