/* Reads a request from a file, a chat, a capture or a prompt, and edits it. */
#include "replay/request.h"

#include "base/file.h"
#include "webui/request.h"

/* The endpoint that a body is meant for, by the first row whose key it has. */
static const struct {
	const char *key, *also;
	const char *path;
} endpoints[] = {
	{"messages", "system", "/v1/messages"},
	{"messages", "stop_sequences", "/v1/messages"},
	{"messages", NULL, CHAT_PATH},
	{"input_prefix", NULL, "/infill"},
	{"prompt", "n_predict", "/completion"},
	{"prompt", NULL, "/v1/completions"},
	{"query", "documents", "/v1/rerank"},
	{"input", "stream", "/v1/responses"},
	{"input", "instructions", "/v1/responses"},
	{"input", "max_output_tokens", "/v1/responses"},
	{"input", "tools", "/v1/responses"},
	{"input", NULL, "/v1/embeddings"},
};

static const char *guess_path(const cJSON *json)
{
	if (json_get(json_first(json_get(json, "input")), "role"))
		return "/v1/responses";
	array_foreach(row, endpoints)
		if (json_get(json, row->key) && (!row->also || json_get(json, row->also)))
			return row->path;
	return CHAT_PATH;
}

/* From the first line that begins with a brace to the last that ends with one. */
static char *cut_out_object(const char *text)
{
	const char *start = text + strspn(text, WHITESPACE);

	while (*start && *start != '{') {
		start += strcspn(start, "\n");
		start += strspn(start, WHITESPACE);
	}

	const char *end = strrchr(start, '}');

	return end ? xstrndup(start, (size_t)(end + 1 - start)) : xstrdup("");
}

int request_from_text(const char *text, struct request *ret, struct error *err)
{
	CLEANUP(request_done) struct request request = {.exact = xstrdup(text)};
	const int r = json_parse(text, strlen(text), &request.json, err);

	if (r < 0) {
		str_set(&request.exact, cut_out_object(text));
		/* A piece from inside a broken document is not a request. */
		if (json_parse(request.exact, strlen(request.exact), &request.json, NULL) < 0 ||
		    !(request_model(&request) || json_get(request.json, "messages")))
			return r;
	}
	if (!cJSON_IsObject(request.json))
		return error_set(err, -EBADMSG, "a request is a JSON object, and this is not");
	request.path = xstrdup(guess_path(request.json));
	*ret = TAKE(request);
	return 0;
}

int request_from_file(const char *path, struct request *ret, struct error *err)
{
	AUTOFREE char *text = NULL;
	int r = file_read_text(path, REQUEST_MAX_BYTES, &text, err);

	if (r < 0)
		return r;
	r = request_from_text(text, ret, err);
	return r < 0 ? error_wrap(err, r, "%s", streq(path, "-") ? "standard input" : path) : 0;
}

int request_from_chat(const struct settings *settings, const struct link *link,
		      const char *reply_id, struct request *ret, struct error *err)
{
	CLEANUP(webui_freep) struct webui *webui = NULL;
	CLEANUP(chat_freep) struct chat *chat = NULL;
	CLEANUP(rebuilt_done) struct rebuilt rebuilt = {0};
	int r = webui_open(settings, link, &webui, err);

	if (r == 0)
		r = chat_load(webui, link->id, &chat, err);
	if (r < 0)
		return r;

	const struct message *reply = reply_id ? chat_message(chat, reply_id) : chat_turn(chat);

	if (!reply)
		return error_set(err, -ENOENT, "chat %s has no reply%s%s", link->id,
				 reply_id ? " " : "", reply_id ?: "");
	r = request_rebuild(webui, chat, reply, &rebuilt, err);
	if (r < 0)
		return r;
	*ret = (struct request){
		.json = TAKE(rebuilt.body),
		.path = xstrdup(CHAT_PATH),
		.webui_model = xstrdup(reply->model),
		.gaps = TAKE(rebuilt.gaps),
	};
	return 0;
}

/* Returns the capture's number. */
static int find_capture(const struct swap_api *api, const char *which, const char *model,
			struct error *err)
{
	CLEANUP(swap_activity_done) struct swap_activity activity = {0};
	int64_t id;

	if (parse_int(which, &id) == 0 && id >= 0 && id <= INT32_MAX)
		return (int)id;
	if (!strcaseeq(which, "last"))
		return error_set(err, -EINVAL, "a capture is a number or 'last', not '%s'", which);

	const int r = swap_list_activity(api, model, &activity, err);

	if (r < 0)
		return r;
	vec_foreach(entry, &activity.requests)
		if (entry->captured)
			return entry->id;
	return error_set(err, -ENOENT, "llama-swap holds no capture%s%s", model ? " of " : "",
			 model ?: "");
}

int request_from_capture(const struct swap_api *api, const char *which, const char *model,
			 struct request *ret, struct error *err)
{
	AUTOFREE char *path = NULL, *body = NULL;
	const int id = find_capture(api, which, model, err);
	size_t size;
	int r = id < 0 ? id : swap_capture(api, id, &path, &body, &size, err);

	if (r < 0)
		return r;
	r = request_from_text(body, ret, err);
	if (r < 0)
		return error_wrap(err, r, "capture %d", id);
	str_set(&ret->path, TAKE(path));
	return 0;
}

void request_from_prompt(const char *prompt, const char *path, struct request *ret)
{
	cJSON *json = must_exist(cJSON_CreateObject());

	path = path ?: CHAT_PATH;
	if (endswith(path, "/responses") || endswith(path, "/embeddings")) {
		json_add_string(json, "input", prompt);
	} else if (strstr(path, "/completion") && !strstr(path, "/chat/")) {
		json_add_string(json, "prompt", prompt);
	} else {
		cJSON *message = json_add_object(json_add_array(json, "messages"), NULL);

		json_add_string(message, "role", "user");
		json_add_string(message, "content", prompt);
	}
	if (!endswith(path, "/embeddings"))
		json_add_bool(json, "stream", true);
	*ret = (struct request){.json = json, .path = xstrdup(path)};
}

void request_copy(const struct request *from, struct request *ret)
{
	*ret = (struct request){
		.json = must_exist(cJSON_Duplicate(from->json, true)),
		.exact = xstrdup(from->exact),
		.path = xstrdup(from->path),
		.webui_model = xstrdup(from->webui_model),
	};
	strv_extend(&ret->gaps, from->gaps.items);
}

void request_done(struct request *request)
{
	cJSON_Delete(request->json);
	free(request->exact);
	free(request->path);
	free(request->webui_model);
	strv_done(&request->gaps);
	*request = (struct request){0};
}

const char *request_model(const struct request *request)
{
	return json_string(request->json, "model");
}

cJSON *request_edit(struct request *request)
{
	str_set(&request->exact, NULL);
	return request->json;
}

int request_set(struct request *request, const char *assignment, struct error *err)
{
	const char *equals = strchr(assignment, '=');
	AUTOFREE char *key = xstrndup(assignment, strcspn(assignment, "="));
	CLEANUP(strv_done) struct strv steps = {0};
	cJSON *object = request_edit(request), *value = NULL;

	strv_split(&steps, key, ". ");
	if (!equals || !steps.n)
		return error_set(err, -EINVAL, "--set takes KEY=VALUE, not '%s'", assignment);
	for (size_t i = 0; i + 1 < steps.n; i++) {
		object =
			json_get(object, steps.items[i]) ?: json_add_object(object, steps.items[i]);
		if (!cJSON_IsObject(object))
			return error_set(err, -EINVAL, "--set %s: %s is not an object", key,
					 steps.items[i]);
	}

	const char *text = equals + 1;

	if (streq(key, "model"))
		str_set(&request->webui_model, NULL);
	if (!*text)
		cJSON_DeleteItemFromObjectCaseSensitive(object, *vec_last(&steps));
	else if (!streq(key, "model") && json_parse(text, strlen(text), &value, NULL) == 0)
		json_set(object, *vec_last(&steps), value);
	else
		json_set(object, *vec_last(&steps), cJSON_CreateString(text));
	return 0;
}

char *request_body(const struct request *request)
{
	return request->exact ? xstrdup(request->exact) : json_format(request->json, false);
}

cJSON *message_text_value(const cJSON *message)
{
	cJSON *content = json_get(message, "content"), *longest = NULL;

	if (cJSON_IsString(content))
		return content;
	json_foreach(part, content) {
		const char *text = json_string(part, "text");

		if (text && (!longest || strlen(text) > strlen(longest->valuestring)))
			longest = json_get(part, "text");
	}
	return longest;
}
