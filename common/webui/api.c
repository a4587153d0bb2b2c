#include "webui/api.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "net/http.h"
#include "net/url.h"
#include "webui/source.h"

#define API_TIMEOUT (30 * SEC)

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

/* Why the token may not go to a link's host, which whoever sent the link has chosen; or NULL. */
static const char *objection(const struct settings *settings, const char *base)
{
	AUTOFREE char *host = url_host(base);

	if (!host || strpbrk(base, "@\\%"))
		return "its address is not a plain one";
	if (settings->origin[SETTING_WEBUI_TOKEN] == ORIGIN_FILE)
		return "a token in llamavet.conf goes only to a configured URL";
	if (url_is_loopback(base))
		return NULL;
	if (strncasecmp(base, "https:", 6) != 0 && !is_private(host))
		return "it would cross the internet unencrypted";
	if (!is_open_webui(base))
		return "no Open WebUI answers there";
	return user_agrees(host) ? NULL : "you declined";
}

int webui_api_open(const struct settings *settings, const struct link *link, struct webui_api *ret,
		   struct error *err)
{
	const char *token = settings->value[SETTING_WEBUI_TOKEN];
	const char *url = settings->value[SETTING_WEBUI_URL];

	if (!token)
		return error_set(
			err, -ENOKEY,
			"Open WebUI's API needs a token: set LLAMAVET_WEBUI_TOKEN or give --webui-token-file");
	if (!url && !(link && link->base))
		return error_set(err, -EDESTADDRREQ, "give --webui-url, where Open WebUI answers");
	if (!url) {
		const char *reason = objection(settings, link->base);

		if (reason)
			return error_set(
				err, -EPERM,
				"the token was not sent to %s: %s. If that is your Open WebUI, name it with --webui-url",
				link->base, reason);
		url = link->base;
	}

	const int r = url_base(url, &ret->url, err);

	if (r == 0)
		ret->token = xstrdup(token);
	return r;
}

void webui_api_done(struct webui_api *api)
{
	free(api->url);
	free(api->token);
	*api = (struct webui_api){0};
}

int webui_api_call(const struct webui_api *api, const char *method, const char *path,
		   const cJSON *body, cJSON **ret, struct error *err)
{
	AUTOFREE char *url = url_join(api->url, path);
	const struct http_request request = {
		.url = url,
		.method = method,
		.token = api->token,
		.timeout = API_TIMEOUT,
		.max_bytes = CHAT_LIMIT,
	};

	return http_json(&request, body, ret, err);
}
