/* Three sources of llama-swap's names, best first: its config, its event stream, its processes. */
#include "swap/roster.h"

#include "net/http.h"
#include "net/sse.h"
#include "net/url.h"

/* The stream opens with the history of two logs, and then the state of every model. */
#define EVENTS_TIMEOUT (2 * SEC)

static void add(struct swap_roster *roster, const char *id, const char *alias_of)
{
	if (!isempty(id))
		*vec_push(&roster->names) = (struct swap_name){xstrdup(id), xstrdup(alias_of)};
}

static void read_config(const struct swap_config *config, struct swap_roster *roster)
{
	vec_foreach(model, &config->models) {
		add(roster, model->id, NULL);
		vec_foreach(alias, &model->aliases)
			add(roster, *alias, model->id);
	}
	vec_foreach(route, &config->routes) {
		add(roster, route->name, NULL);
		if (route->peer)
			add(roster, route->target, route->name);
	}
	roster->complete = true;
}

static void on_event(const struct sse_event *event, void *context)
{
	struct swap_roster *roster = context;
	AUTOJSON cJSON *envelope = NULL, *models = NULL;

	if (json_parse(event->data, event->len, &envelope, NULL) < 0 ||
	    !streq(json_string(envelope, "type"), "modelStatus"))
		return;

	const char *data = json_string(envelope, "data") ?: "";

	if (json_parse(data, strlen(data), &models, NULL) < 0)
		return;
	json_foreach(model, models) {
		const char *id = json_string(model, "id"), *peer = json_string(model, "peerID");

		add(roster, id, NULL);
		json_foreach(alias, json_get(model, "aliases"))
			add(roster, cJSON_GetStringValue(alias), id);
		/* PEER/MODEL also answers to MODEL. */
		if (!isempty(peer))
			add(roster, startswith(startswith(id, peer), "/"), id);
	}
	roster->complete = roster->names.n;
}

static bool on_data(const struct http_response *response, const char *data, size_t len,
		    void *context)
{
	struct sse_parser *parser = context;
	const struct swap_roster *roster = parser->context;

	return response->status == 200 && sse_feed(parser, data, len, NULL) == 0 &&
	       !roster->complete;
}

static void read_events(const struct swap_api *api, struct swap_roster *roster)
{
	AUTOFREE char *url = url_join(api->url, "/api/events");
	CLEANUP(sse_done) struct sse_parser parser = {on_event, .context = roster};
	CLEANUP(http_response_done) struct http_response response = {0};
	const struct http_request request = {
		url,
		.token = api->key,
		.timeout = MIN(api->timeout ?: EVENTS_TIMEOUT, EVENTS_TIMEOUT),
		.on_data = on_data,
		.context = &parser,
	};

	(void)http_call(&request, &response, NULL);
}

void swap_roster_read(const struct swap *swap, struct swap_roster *ret)
{
	CLEANUP(swap_running_done) struct swap_running running = {0};

	*ret = (struct swap_roster){0};
	if (swap->config)
		read_config(swap->config, ret);
	else
		read_events(&swap->api, ret);
	if (!ret->complete && swap_list_running(&swap->api, &running, NULL) == 0)
		vec_foreach(process, &running.processes)
			add(ret, process->model, NULL);
}

void swap_roster_done(struct swap_roster *roster)
{
	vec_foreach(name, &roster->names) {
		free(name->id);
		free(name->alias_of);
	}
	vec_done(&roster->names);
}
