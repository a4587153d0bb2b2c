/* Open WebUI's HTTP API, and the rules for where its token may go. */
#pragma once

#include "base/json.h"
#include "base/settings.h"
#include "webui/link.h"

struct webui_api {
	char *url; /* without a trailing slash */
	char *token;
};

/*
 * Pairs the token with the configured URL. Only if there is none does the host of the link, which
 * may be NULL, stand in, and only once it has passed the checks of trust.h. -ENOKEY means that
 * there is no token, -EDESTADDRREQ that there is no URL to send it to.
 */
int webui_api_open(const struct settings *settings, const struct link *link, struct webui_api *ret,
		   struct error *err);
void webui_api_done(struct webui_api *api);

/*
 * One call, with the errors of http_json(). Open WebUI says 401, so -EACCES, for most things that
 * do not exist. A NULL method is GET, or POST if there is a body. ret may be NULL.
 */
int webui_api_call(const struct webui_api *api, const char *method, const char *path,
		   const cJSON *body, cJSON **ret, struct error *err);
