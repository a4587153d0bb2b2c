#include "swap/api.h"

#include "base/base64.h"
#include "base/secret.h"
#include "net/http.h"
#include "net/url.h"
#include "swap/words.h"

#define DEFAULT_TIMEOUT (5 * SEC)
#define UNLOAD_TIMEOUT (2 * MINUTE)
#define LOAD_TIMEOUT (10 * MINUTE)

/*
 * A stream's history comes in one write, and an empty one as no answer at all, so silence is the
 * only sign of its end. The limits cut off a server that is busy adding to it.
 */
#define HISTORY_GAP (40 * MSEC)
#define HISTORY_PATIENCE (400 * MSEC)
#define HISTORY_TIMEOUT (2 * SEC)
#define HISTORY_BYTES (256 * KIB)

static usec_t timeout_of(const struct swap_api *api)
{
	return api->timeout ?: DEFAULT_TIMEOUT;
}

static char *model_url(const struct swap_api *api, const char *before, const char *model,
		       const char *after)
{
	AUTOFREE char *escaped = url_escape(model, "/");

	return xasprintf("%s%s%s%s", api->url, before, escaped, after);
}

static int explain(const struct swap_api *api, int r, struct error *err)
{
	if (r == -EACCES)
		return error_set(err, r, "%s %s; set LLAMAVET_SWAP_KEY or --swap-key-file",
				 api->url, api->key ? "refuses the API key" : "needs an API key");
	return r;
}

static int get_json(const struct swap_api *api, const char *path, cJSON **ret, struct error *err)
{
	AUTOFREE char *url = url_join(api->url, path);
	const struct http_request request = {url, .token = api->key, .timeout = timeout_of(api)};

	return explain(api, http_json(&request, NULL, ret, err), err);
}

/* Gets a document whose member `key` is a list. */
static int get_list(const struct swap_api *api, const char *path, const char *key, cJSON **ret,
		    struct error *err)
{
	AUTOJSON cJSON *document = NULL;
	const int r = get_json(api, path, &document, err);

	if (r < 0)
		return r;
	if (!cJSON_IsArray(json_get(document, key)) && !cJSON_IsNull(json_get(document, key)))
		return error_set(err, -EBADMSG, "%s%s does not answer as llama-swap does", api->url,
				 path);
	*ret = cJSON_DetachItemFromObjectCaseSensitive(document, key);
	return 0;
}

int swap_list_models(const struct swap_api *api, struct swap_listing *ret, struct error *err)
{
	AUTOJSON cJSON *list = NULL;
	const int r = get_list(api, "/v1/models", "data", &list, err);

	if (r < 0)
		return r;
	*ret = (struct swap_listing){0};
	json_foreach(item, list) {
		const cJSON *meta = json_path(item, "meta.llamaswap");

		if (!json_string(item, "id"))
			continue;

		struct swap_listed *model = vec_push(&ret->models);

		model->id = xstrdup(json_string(item, "id"));
		model->name = xstrdup(json_string(item, "name") ?: "");
		model->peer = xstrdup(json_string(meta, "peerID"));
		if (streq(json_string(meta, "type"), "alias"))
			model->alias_of = xstrdup(json_string(meta, "modelID"));
		json_foreach(alias, json_get(meta, "aliases"))
			if (cJSON_IsString(alias))
				strv_push(&model->aliases, alias->valuestring);
	}
	return 0;
}

void swap_listing_done(struct swap_listing *listing)
{
	vec_foreach(model, &listing->models) {
		free(model->id);
		free(model->name);
		strv_done(&model->aliases);
		free(model->alias_of);
		free(model->peer);
	}
	vec_done(&listing->models);
}

int swap_list_running(const struct swap_api *api, struct swap_running *ret, struct error *err)
{
	AUTOJSON cJSON *list = NULL;
	const int r = get_list(api, "/running", "running", &list, err);

	if (r < 0)
		return r;
	*ret = (struct swap_running){0};
	json_foreach(item, list) {
		struct swap_process *process = vec_push(&ret->processes);

		process->model = xstrdup(json_string(item, "model") ?: "");
		process->state = xstrdup(json_string(item, "state") ?: "");
		process->proxy = xstrdup(json_string(item, "proxy") ?: "");
		swap_split(json_string(item, "cmd") ?: "", &process->argv);
		secret_register_words(process->argv.items);
	}
	return 0;
}

void swap_running_done(struct swap_running *running)
{
	vec_foreach(process, &running->processes) {
		free(process->model);
		free(process->state);
		free(process->proxy);
		strv_done(&process->argv);
	}
	vec_done(&running->processes);
}

struct history {
	struct http_request request;
	struct strbuf text;
};

static bool add_history(const struct http_response *response, const char *data, size_t len,
			void *context)
{
	struct history *history = context;

	strbuf_add(&history->text, data, len);
	if (url_is_loopback(history->request.url))
		history->request.idle_timeout = HISTORY_GAP;
	return response->bytes < HISTORY_BYTES;
}

int swap_log_history(const struct swap_api *api, const char *stream, char **ret, size_t *ret_size,
		     struct error *err)
{
	AUTOFREE char *url = model_url(api, "/logs/stream/", stream, "");
	CLEANUP(http_response_done) struct http_response response = {0};
	CLEANUP(swap_running_done) struct swap_running running = {0};
	struct history history = {{
		url,
		.token = api->key,
		.timeout = MIN(timeout_of(api), HISTORY_TIMEOUT),
		.idle_timeout = HISTORY_PATIENCE,
		.on_data = add_history,
		.context = &history,
	}};
	int r = http_call(&history.request, &response, err);

	response.body = TAKE(history.text);
	if (response.status)
		r = explain(api, http_check_status(&history.request, &response, err), err);
	else if (r == -ETIME) /* an empty history, if llama-swap answers other questions */
		r = swap_list_running(api, &running, err);
	if (r < 0)
		return response.status == 400 ? -ENOENT : r;
	*ret_size = response.body.len;
	*ret = strbuf_take(&response.body);
	return 0;
}

static void read_request(const cJSON *item, struct swap_request *request)
{
	request->id = (int)json_int(item, "id", 0);
	(void)parse_time(json_string(item, "timestamp") ?: "", 0, &request->end, NULL);
	request->duration = (int)json_int(item, "duration_ms", 0) * MSEC;
	request->status = (int)json_int(item, "resp_status_code", 200);
	request->captured = json_bool(item, "has_capture", false);
}

static int newest_first(const void *a, const void *b)
{
	const int x = ((const struct swap_request *)a)->id,
		  y = ((const struct swap_request *)b)->id;

	return (x < y) - (x > y);
}

int swap_list_activity(const struct swap_api *api, const char *model, struct swap_activity *ret,
		       struct error *err)
{
	AUTOFREE char *escaped = url_escape(model ?: "", "");
	AUTOFREE char *path = xasprintf("/api/metrics/activity?limit=999&model=%s", escaped);
	AUTOJSON cJSON *list = NULL;
	int r = get_list(api, path, "data", &list, err);

	if (r == -ENOENT) /* before v236 */
		r = get_json(api, "/api/metrics", &list, err);
	if (r < 0)
		return r;
	*ret = (struct swap_activity){0};
	json_foreach(item, list)
		if (!model || streq(json_string(item, "model"), model))
			read_request(item, vec_push(&ret->requests));
	vec_sort(&ret->requests, newest_first);
	return 0;
}

void swap_activity_done(struct swap_activity *activity)
{
	vec_done(&activity->requests);
}

int swap_capture(const struct swap_api *api, int id, char **ret_path, char **ret_body,
		 size_t *ret_size, struct error *err)
{
	AUTOFREE char *path = xasprintf("/api/captures/%d", id);
	CLEANUP(strbuf_done) struct strbuf body = {0};
	AUTOJSON cJSON *capture = NULL;
	const int r = get_json(api, path, &capture, err);

	if (r == -ENOENT)
		return error_set(err, r, "llama-swap has no capture %d; it keeps only the latest",
				 id);
	if (r < 0)
		return r;
	if (!base64_decode(&body, json_string(capture, "req_body") ?: "") || !body.len)
		return error_set(err, -EBADMSG, "llama-swap's capture %d has no request body", id);
	*ret_path = xstrdup(json_string(capture, "req_path") ?: "");
	*ret_size = body.len;
	*ret_body = strbuf_take(&body);
	return 0;
}

int swap_unload(const struct swap_api *api, const char *model, struct error *err)
{
	AUTOFREE char *url = model_url(api, model ? "/api/models/unload/" : "/api/models/unload",
				       model ?: "", "");
	const struct http_request request = {url, .token = api->key, .body = "{}",
					     .timeout = UNLOAD_TIMEOUT};

	return explain(api, http_json(&request, NULL, NULL, err), err);
}

int swap_load(const struct swap_api *api, const char *model, struct error *err)
{
	AUTOFREE char *url = model_url(api, "/upstream/", model, "/health");
	const struct http_request request = {url, .token = api->key, .timeout = LOAD_TIMEOUT};

	return explain(api, http_json(&request, NULL, NULL, err), err);
}
