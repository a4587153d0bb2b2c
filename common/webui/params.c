#include "webui/params.h"

#include "webui/source.h"

#define BIAS_LIMIT 100

/* The parameters that Open WebUI acts on and does not send. */
static const char *const own_keys[] = {
	"compact_token_threshold", "custom_params",   "function_calling",
	"model_controls",	   "note_id",	      "reasoning_tags",
	"stream_delta_chunk_size", "stream_response", "system",
	"tool_approval_mode",
};

int layers_find(struct webui *w, const struct chat *chat, const char *model, struct layers *ret,
		struct error *err)
{
	const struct chat *live = chat->live ?: chat;
	const cJSON *user = NULL;

	/* A snapshot's parameters are those of the time, but the API may withhold them. */
	*ret = (struct layers){
		.generation = w->generation,
		.chat = json_path(chat->record, "chat.params")
				?: json_path(live->record, "chat.params"),
	};

	int r = webui_config(w, "models.default_params", &ret->defaults, err);

	r = r ?: webui_record(w, RECORD_MODEL, model, &ret->model, err);
	r = r ?: webui_record(w, RECORD_USER, json_string(live->record, "user_id"), &user, err);
	ret->user = json_path(user, "settings.ui");
	return r;
}

const cJSON *params_own(const struct layers *layers, const char *key)
{
	const cJSON *const order[] = {json_get(layers->model, "params"), layers->defaults,
				      layers->chat, json_get(layers->user, "params")};

	array_foreach(layer, order)
		if (json_get(*layer, key) && !cJSON_IsNull(json_get(*layer, key)))
			return json_get(*layer, key);
	return NULL;
}

static cJSON *members(const cJSON *object)
{
	return cJSON_IsObject(object) ? object->child : NULL;
}

static void set_copy(cJSON *object, const char *key, const cJSON *value)
{
	json_set(object, key, cJSON_Duplicate(value, true));
}

/* Lays the members of top over those of params. Objects merge to the depth given. */
static void overlay(cJSON *params, const cJSON *top, int depth)
{
	for (const cJSON *value = members(top); value; value = value->next) {
		cJSON *below = json_get(params, value->string);

		if (depth > 0 && cJSON_IsObject(value) && cJSON_IsObject(below))
			overlay(below, value, depth - 1);
		else if (!cJSON_IsNull(value))
			set_copy(params, value->string, value);
	}
}

/* People type a newline in a stop sequence as \n. */
static cJSON *unescaped(const char *typed)
{
	CLEANUP(strbuf_done) struct strbuf quoted = {0};
	cJSON *value;

	strbuf_putc(&quoted, '"');
	for (const char *s = typed; *s; s++) {
		strbuf_puts(&quoted, *s == '"' ? "\\" : "");
		strbuf_putc(&quoted, *s);
	}
	strbuf_putc(&quoted, '"');
	return json_parse(quoted.data, quoted.len, &value, NULL) == 0 ? value
								      : cJSON_CreateString(typed);
}

/* Turns "stop" from a list or from text with commas into a list of the sequences themselves. */
static void expand_stop(cJSON *params)
{
	const cJSON *stop = json_get(params, "stop");
	CLEANUP(strv_done) struct strv typed = {0};
	AUTOJSON cJSON *list = must_exist(cJSON_CreateArray());

	strv_split(&typed, cJSON_GetStringValue(stop) ?: "", ",");
	vec_foreach(piece, &typed)
		if (*strip(*piece))
			json_add(list, NULL, unescaped(strip(*piece)));
	json_foreach(item, stop)
		if (!isempty(cJSON_GetStringValue(item)))
			json_add(list, NULL, unescaped(item->valuestring));
	cJSON_DeleteItemFromObjectCaseSensitive(params, "stop");
	if (list->child)
		json_add(params, "stop", TAKE(list));
}

/* Turns "logit_bias" from "token:bias, ..." into an object. */
static void expand_bias(cJSON *body)
{
	CLEANUP(strv_done) struct strv pairs = {0};

	strv_split(&pairs, json_string(body, "logit_bias") ?: "", ",");
	if (!pairs.n)
		return;
	json_set(body, "logit_bias", cJSON_CreateObject());
	vec_foreach(pair, &pairs) {
		char *rest = *pair;
		const char *token = strip(strsep(&rest, ":"));
		int64_t bias;

		if (rest && parse_int(strip(rest), &bias) == 0)
			json_add_int(json_get(body, "logit_bias"), token,
				     MAX(-BIAS_LIMIT, MIN(bias, BIAS_LIMIT)));
	}
}

/* What the browser sends: the user's parameters below the chat's. */
static cJSON *browser_params(const struct layers *layers)
{
	cJSON *params = must_exist(cJSON_CreateObject());

	overlay(params, json_get(layers->user, "params"), 0);
	overlay(params, layers->chat, 0);
	/* A null, which the chat's controls store for "Default", used to hide the user's value. */
	for (const cJSON *value = members(layers->chat); value; value = value->next)
		if (layers->generation < GENERATION_0_12 && cJSON_IsNull(value) &&
		    !streq(value->string, "stop"))
			cJSON_DeleteItemFromObjectCaseSensitive(params, value->string);
	expand_stop(params);
	return params;
}

/* Lays a layer over params as the server does: only custom_params merges, and by its keys. */
static void merge(cJSON *params, const cJSON *layer)
{
	AUTOJSON cJSON *custom = cJSON_DetachItemFromObjectCaseSensitive(params, "custom_params");

	overlay(params, layer, 0);
	if (cJSON_IsObject(custom)) {
		overlay(custom, json_get(layer, "custom_params"), 0);
		json_set(params, "custom_params", TAKE(custom));
	}
}

/* Moves the custom parameters up, parsed if they are JSON, and drops Open WebUI's own. */
static void flatten(cJSON *params)
{
	AUTOJSON cJSON *custom = must_exist(cJSON_CreateObject());

	for (const cJSON *v = members(json_get(params, "custom_params")); v; v = v->next) {
		const char *text = cJSON_GetStringValue(v);
		cJSON *parsed;

		if (text && json_parse(text, strlen(text), &parsed, NULL) == 0)
			json_add(custom, v->string, parsed);
		else
			set_copy(custom, v->string, v);
	}
	array_foreach(key, own_keys)
		cJSON_DeleteItemFromObjectCaseSensitive(params, *key);
	overlay(params, custom, CJSON_NESTING_LIMIT);
}

static void add_to_body(cJSON *body, const cJSON *params, bool replace)
{
	json_foreach(value, params)
		if (replace || !json_get(body, value->string))
			set_copy(body, value->string, value);
}

void params_apply(const struct layers *layers, cJSON *body)
{
	AUTOJSON cJSON *browser = browser_params(layers);
	AUTOJSON cJSON *early = must_exist(cJSON_CreateObject());
	AUTOJSON cJSON *late = must_exist(cJSON_CreateObject());

	/* The server merges when the request arrives, and applies the model again as it leaves. */
	if (layers->generation >= GENERATION_0_10) {
		merge(early, layers->defaults);
		merge(early, json_get(layers->model, "params"));
	}
	merge(early, browser);
	flatten(early);
	add_to_body(body, early, false);

	merge(late, json_get(layers->model, "params"));
	flatten(late);
	expand_stop(late);
	add_to_body(body, late, layers->generation < GENERATION_0_11_1);

	expand_bias(body);
	if (json_get(body, "max_completion_tokens"))
		json_set(body, "max_tokens",
			 cJSON_DetachItemFromObjectCaseSensitive(body, "max_completion_tokens"));
}
