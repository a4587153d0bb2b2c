#include "webui/route.h"

#include "webui/source.h"

/* How well a connection accounts for an id. */
enum fit {
	FIT_NONE,
	FIT_OPEN,   /* it has no prefix and offers whatever its server lists */
	FIT_LISTED, /* it has no prefix and lists the id */
	FIT_PREFIX,
};

static const char *without_prefix(const char *id, const cJSON *connection)
{
	const char *prefix = json_string(connection, "prefix_id");

	return isempty(prefix) ? NULL : startswith(startswith(id, prefix), ".");
}

static enum fit fit_of(const char *id, const cJSON *connection)
{
	const cJSON *listed = json_get(connection, "model_ids");

	/* A connection that is off today may have been on for the chat, which its prefix shows. */
	if (!isempty(json_string(connection, "prefix_id")))
		return without_prefix(id, connection) ? FIT_PREFIX : FIT_NONE;
	if (!json_bool(connection, "enable", true))
		return FIT_NONE;
	json_foreach(entry, listed)
		if (streq(cJSON_GetStringValue(entry), id))
			return FIT_LISTED;
	return json_first(listed) ? FIT_NONE : FIT_OPEN;
}

/* Settings are kept by the connection's index or, in old installations, by its URL. */
static const cJSON *settings_of(const cJSON *configs, size_t index, const char *url)
{
	AUTOFREE char *key = xasprintf("%zu", index);

	return json_get(configs, key) ?: json_get(configs, url ?: "");
}

static void choose_connection(const cJSON *urls, const cJSON *configs, const char *id,
			      struct route *route)
{
	const cJSON *best = NULL;
	const char *url = NULL;
	enum fit best_fit = FIT_NONE;
	size_t index = 0;

	json_foreach(entry, urls) {
		const cJSON *connection =
			settings_of(configs, index++, cJSON_GetStringValue(entry));
		const enum fit fit = fit_of(id, connection);

		if (fit > best_fit) {
			best = connection;
			best_fit = fit;
			url = cJSON_GetStringValue(entry);
		} else if (fit == best_fit) {
			url = NULL;
		}
	}
	route->url = xstrdup(url);
	route->provider = xstrdup(json_string(best, "provider"));
	route->prefix = best_fit == FIT_PREFIX ? xstrdup(json_string(best, "prefix_id")) : NULL;
	route->upstream = xstrdup(without_prefix(id, best) ?: id);
}

int route_find(struct webui *w, const char *model, struct route *ret, struct error *err)
{
	const cJSON *row = NULL, *urls = NULL, *configs = NULL;
	int r = webui_record(w, RECORD_MODEL, model, &row, err);

	r = r ?: webui_config(w, "openai.api_base_urls", &urls, err);
	r = r ?: webui_config(w, "openai.api_configs", &configs, err);
	if (r < 0)
		return r;

	const char *base = json_string(row, "base_model_id");

	*ret = (struct route){.base = isempty(base) ? NULL : xstrdup(base)};
	choose_connection(urls, configs, ret->base ?: model, ret);
	return 0;
}

void route_done(struct route *route)
{
	free(route->base);
	free(route->prefix);
	free(route->upstream);
	free(route->url);
	free(route->provider);
	*route = (struct route){0};
}
