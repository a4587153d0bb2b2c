/* Finds each hop's address and token, and does to the body what the hops outside it would do. */
#include "replay/hop.h"

#include "net/http.h"
#include "net/url.h"
#include "swap/filter.h"
#include "webui/api.h"

/* Linux takes no single argument over 128 KiB. */
#define LONGEST_ARGUMENT (100 * KIB)

const struct hop_info hop_table[HOP_KINDS] = {
	[HOP_SERVER] = {"server", "llama-server", "LLAMAVET_SWAP_KEY"},
	[HOP_SWAP] = {"swap", "llama-swap", "LLAMAVET_SWAP_KEY"},
	[HOP_WEBUI] = {"webui", "Open WebUI", "LLAMAVET_WEBUI_TOKEN"},
	[HOP_FRONT] = {"front", "front proxy", "LLAMAVET_WEBUI_TOKEN"},
};

static const struct swap_model *config_model(const struct site *site, const char *model)
{
	return site->swap.config && model ? swap_config_model(site->swap.config, model) : NULL;
}

const char *site_model_id(const struct site *site, const char *model)
{
	const struct swap_model *entry = config_model(site, model);

	return entry ? entry->id : model;
}

bool site_running(const struct site *site, struct swap_running *ret)
{
	struct swap_api api = site->swap.api;

	api.timeout = SWAP_GLANCE;
	return api.url && swap_list_running(&api, ret, NULL) == 0;
}

const struct swap_process *site_process(const struct site *site, const struct swap_running *running,
					const char *model)
{
	vec_foreach(process, &running->processes)
		if (streq(process->model, site_model_id(site, model)))
			return process;
	return NULL;
}

char *site_server_url(const struct site *site, const char *model, const char *path)
{
	if (site->server_url)
		return url_join(site->server_url, path);

	AUTOFREE char *id = url_escape(site_model_id(site, model) ?: "", "/");
	AUTOFREE char *base = xasprintf("%s/upstream/%s", site->swap.api.url, id);

	return url_join(base, path);
}

const char *site_server_key(const struct site *site)
{
	AUTOFREE char *host = url_host(site->server_url), *swap_host = url_host(site->swap.api.url);

	/* llama-swap passes its key on to its servers, so it may do; but not on another host. */
	return !host || !swap_host || streq(host, swap_host) ? site->swap.api.key : NULL;
}

/*
 * "localhost" in llama-swap's config is not ours if it runs on another machine or in a container.
 * A container that discovery has not seen shows by the closed port.
 */
static bool is_within_reach(const struct site *site, const char *proxy)
{
	if (url_port(proxy) < 0 || site->swap.service.context.root ||
	    !url_is_loopback(site->swap.api.url))
		return false;

	AUTOFREE char *url = url_join(proxy, "/health");
	const struct http_request call = {.url = url, .timeout = SWAP_GLANCE};
	CLEANUP(http_response_done) struct http_response response = {0};

	return http_call(&call, &response, NULL) != -ECONNREFUSED;
}

/* The server's own first key, or else llama-swap's, which must not leave this machine. */
static char *server_key(const struct site *site, const struct swap_process *process)
{
	vec_foreach(word, &process->argv)
		if (streq(*word, "--api-key") && word[1])
			return xstrndup(word[1], strcspn(word[1], ","));
	return url_is_loopback(process->proxy) ? xstrdup(site->swap.api.key) : NULL;
}

static int open_server(const struct site *site, struct request *request, struct hop *hop,
		       struct error *err)
{
	CLEANUP(swap_running_done) struct swap_running running = {0};
	const char *model = request_model(request);
	const struct swap_model *entry = config_model(site, model);
	const struct swap_process *process = NULL;

	if (!site->server_url) {
		if (!site->swap.api.url)
			return error_set(err, -EDESTADDRREQ, "%s", site->swap.api_error.message);
		if (!model)
			return error_set(err, -EINVAL, "the request names no model");
		site_running(site, &running);
		process = site_process(site, &running, model);
	}
	if (process && streq(process->state, "ready") && is_within_reach(site, process->proxy)) {
		hop->url = url_join(process->proxy, request->path);
		hop->token = server_key(site, process);
	} else {
		hop->url = site_server_url(site, model, request->path);
		hop->token = xstrdup(site_server_key(site));
	}
	if (entry)
		swap_filter_request(entry, request_edit(request));
	return 0;
}

static int open_swap(const struct site *site, const struct request *request, struct hop *hop,
		     struct error *err)
{
	if (!site->swap.api.url)
		return error_set(err, -EDESTADDRREQ, "%s", site->swap.api_error.message);
	hop->url = url_join(site->swap.api.url, request->path);
	hop->token = xstrdup(site->swap.api.key);
	return 0;
}

/* Open WebUI lists a connection's models as PREFIX.ID if the connection has a prefix. */
static char *webui_model_id(const struct webui_api *api, const char *model)
{
	AUTOJSON cJSON *list = NULL;
	AUTOFREE char *suffix = xasprintf(".%s", model);
	const char *found = NULL;

	/* If it cannot be asked, the request itself will show why. */
	webui_api_call(api, NULL, "/api/models", NULL, &list, NULL);
	json_foreach(entry, json_get(list, "data")) {
		const char *id = json_string(entry, "id");

		if (streq(id, model) || (!found && id && endswith(id, suffix)))
			found = id;
	}
	return xstrdup(found ?: model);
}

static int open_webui(const struct site *site, struct request *request, struct hop *hop,
		      struct error *err)
{
	/* Any of these makes Open WebUI create or change a chat, or answer over its web socket. */
	static const char *const storing[] = {
		"chat_id",	    "id",
		"parent_id",	    "parent_message",
		"user_message",	    "message_ids",
		"session_id",	    "assistant_message_id",
		"background_tasks", "automation_id",
		"metadata",
	};
	CLEANUP(webui_api_done) struct webui_api api = {0};
	const char *model = request_model(request);

	if (!endswith(request->path, "/chat/completions"))
		return error_set(err, -ENOTSUP, "it is tried with chat completions only");
	if (hop->kind == HOP_FRONT && !site->front_url)
		return error_set(err, -EDESTADDRREQ, "give its address with --front-url");

	const int r = webui_api_open(site->settings, site->link.id ? &site->link : NULL, &api, err);

	if (r < 0)
		return r;

	AUTOFREE char *id = xstrdup(request->webui_model) ?: webui_model_id(&api, model ?: "");

	json_set(request_edit(request), "model", cJSON_CreateString(id));
	array_foreach(key, storing)
		while (json_get(request->json, *key))
			cJSON_DeleteItemFromObjectCaseSensitive(request->json, *key);
	hop->url = url_join(hop->kind == HOP_FRONT ? site->front_url : api.url,
			    "/api/chat/completions");
	hop->token = TAKE(api.token);
	return 0;
}

int hop_open(const struct site *site, enum hop_kind kind, const struct request *request,
	     struct hop *ret, struct error *err)
{
	CLEANUP(request_done) struct request shaped = {0};
	CLEANUP(hop_done) struct hop hop = {.kind = kind};
	int r;

	request_copy(request, &shaped);
	if (kind == HOP_SERVER)
		r = open_server(site, &shaped, &hop, err);
	else if (kind == HOP_SWAP)
		r = open_swap(site, &shaped, &hop, err);
	else
		r = open_webui(site, &shaped, &hop, err);
	if (r < 0)
		return r;
	hop.body = request_body(&shaped);
	*ret = TAKE(hop);
	return 0;
}

void hop_done(struct hop *hop)
{
	free(hop->url);
	free(hop->token);
	free(hop->body);
	*hop = (struct hop){0};
}

char *hop_curl(const struct hop *hop)
{
	AUTOJSON cJSON *json = NULL;
	struct strbuf b = {0};

	json_parse(hop->body, strlen(hop->body), &json, NULL);

	/* Printed anew, the body is one line without control characters. */
	AUTOFREE char *body = json ? json_format(json, false) : xstrdup(hop->body);

	strbuf_puts(&b, "curl -sSN ");
	shell_quote(&b, hop->url);
	strbuf_puts(&b, " \\\n  -H 'Content-Type: application/json' \\\n  ");
	if (hop->token)
		strbuf_printf(&b, "-H \"Authorization: Bearer $%s\" \\\n  ",
			      hop_table[hop->kind].token_variable);
	strbuf_puts(&b, "--data-binary ");
	if (strlen(body) > LONGEST_ARGUMENT)
		strbuf_printf(&b, "@- <<'END'\n%s\nEND", body);
	else
		shell_quote(&b, body);
	return strbuf_take(&b);
}
