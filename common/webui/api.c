#include "webui/api.h"

#include "net/http.h"
#include "net/url.h"
#include "webui/source.h"
#include "webui/trust.h"

#define API_TIMEOUT (30 * SEC)

static const char *objection(const struct settings *settings, const char *base)
{
	const char *reason = distrust_address(base, settings->origin[SETTING_WEBUI_TOKEN]);

	return reason || url_is_loopback(base) ? reason : distrust_server(base);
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
