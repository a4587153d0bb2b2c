/* Puts a request together, and names what Open WebUI added to it without keeping a copy. */
#include "webui/branch.h"
#include "webui/params.h"
#include "webui/source.h"

struct context {
	struct layers layers;
	const cJSON *folder, *filter;
};

struct sign {
	const char *path; /* of a value that is set */
	const char *gap;
};

static const struct sign model_signs[] = {
	{"meta.toolIds", "the model's tools"},
	{"meta.filterIds", "what the model's filters changed"},
	{"meta.knowledge", "passages retrieved from the model's knowledge"},
	{"meta.skillIds", "the model's skills"},
	{"meta.defaultFeatureIds", "the prompts of web search, image generation or code execution"},
	{"params.model_controls", "parameters chosen through the model's controls"},
};

static const struct sign message_signs[] = {
	{"sources", "passages retrieved from files or the web"},
	{"contextSummary", "a summary that replaced the earlier messages"},
};

static bool is_set(const cJSON *value)
{
	return json_first(value) || !isempty(cJSON_GetStringValue(value));
}

static int find_context(struct webui *w, const struct chat *chat, const char *model,
			struct context *ret, struct error *err)
{
	const char *folder = json_string((chat->live ?: chat)->record, "folder_id");
	int r = layers_find(w, chat, model, &ret->layers, err);

	r = r ?: webui_record(w, RECORD_FOLDER, folder, &ret->folder, err);
	return r ?: webui_record(w, RECORD_FILTER, "", &ret->filter, err);
}

static void add_system_prompt(const struct context *c, cJSON *messages, struct strv *gaps)
{
	const char *own = json_string(c->layers.chat, "system");
	/* Before 0.12, a prompt that was typed into the chat and deleted hid the user's. */
	const bool hides = own && (*own || c->layers.generation < GENERATION_0_12);
	const char *const parts[] = {
		json_string(json_get(c->layers.model, "params"), "system"),
		json_string(json_get(c->folder, "data"), "system_prompt"),
		hides ? own : json_string(c->layers.user, "system"),
	};
	CLEANUP(strbuf_done) struct strbuf prompt = {0};

	array_foreach(part, parts)
		if (!isempty(*part)) {
			strbuf_separate(&prompt, "\n");
			strbuf_puts(&prompt, *part);
		}
	if (!prompt.len)
		return;

	cJSON *message = json_add_object(messages, NULL);

	json_add_string(message, "role", "system");
	json_add_string(message, "content", prompt.data);
	if (strstr(prompt.data, "{{"))
		gap_add(gaps, "the values of the system prompt's {{variables}}");
}

static void find_message_gaps(const struct message *m, struct strv *gaps)
{
	array_foreach(sign, message_signs)
		if (is_set(json_path(m->json, sign->path)))
			gap_add(gaps, sign->gap);
	json_foreach(file, json_get(m->json, "files"))
		if (!is_image(file))
			gap_add(gaps, "passages retrieved from attached files");
	json_foreach(status, json_get(m->json, "statusHistory"))
		if (startswith(json_string(status, "action"), "web_search"))
			gap_add(gaps, "the results of a web search");
	json_foreach(item, json_get(m->json, "output"))
		if (streq(json_string(item, "type"), "function_call"))
			gap_add(gaps, "the definitions of the tools that were called");
}

static void find_gaps(const struct context *c, const struct message *reply, struct strv *gaps)
{
	const cJSON *capabilities = json_path(c->layers.model, "meta.capabilities");
	const char *calling = cJSON_GetStringValue(params_own(&c->layers, "function_calling"));
	const bool native = c->layers.generation >= GENERATION_0_10 ? !streq(calling, "legacy")
								    : streq(calling, "native");

	if (native && c->layers.generation >= GENERATION_0_8 &&
	    json_bool(capabilities, "builtin_tools", true))
		gap_add(gaps, "the definitions of Open WebUI's built-in tools");
	array_foreach(sign, model_signs)
		if (is_set(json_path(c->layers.model, sign->path)))
			gap_add(gaps, sign->gap);
	if (c->filter)
		gap_add(gaps, "what the global filters changed");
	if (is_set(json_path(c->folder, "data.files")))
		gap_add(gaps, "passages retrieved from the folder's files");
	if (json_bool(c->layers.user, "memory", false))
		gap_add(gaps, "the user's memories");
	for (const struct message *m = reply; m; m = m->parent)
		find_message_gaps(m, gaps);
}

int request_rebuild(struct webui *w, const struct chat *chat, const struct message *reply,
		    struct rebuilt *ret, struct error *err)
{
	CLEANUP(route_done) struct route route = {0};
	struct context c = {0};

	if (!reply || reply->state == STATE_NONE)
		return error_set(err, -ENOENT, "the chat has no reply to rebuild the request for");
	if (!reply->model)
		return error_set(err, -ENODATA, "reply %s does not name its model", reply->id);

	const int r = route_find(w, reply->model, &route, err)
			      ?: find_context(w, chat, reply->model, &c, err);

	if (r < 0)
		return r;
	*ret = (struct rebuilt){.body = must_exist(cJSON_CreateObject())};
	json_add_string(ret->body, "model", route.upstream);

	cJSON *messages = json_add_array(ret->body, "messages");
	const bool stream = !cJSON_IsFalse(params_own(&c.layers, "stream_response"));

	add_system_prompt(&c, messages, &ret->gaps);
	branch_add(w, &route, reply, messages, &ret->gaps);
	json_add_bool(ret->body, "stream", stream);
	if (stream && cJSON_IsTrue(json_path(c.layers.model, "meta.capabilities.usage")))
		json_add_bool(json_add_object(ret->body, "stream_options"), "include_usage", true);
	params_apply(&c.layers, ret->body);
	find_gaps(&c, reply, &ret->gaps);
	if (!w->db && !c.layers.chat && w->generation >= GENERATION_0_12)
		gap_add(&ret->gaps,
			"any parameters and system prompt of the chat's own, which the API shows only to its owner");
	if (w->memo->denied)
		gap_add(&ret->gaps, "the settings that this token may not read");
	return 0;
}

void rebuilt_done(struct rebuilt *rebuilt)
{
	cJSON_Delete(TAKE(rebuilt->body));
	strv_done(&rebuilt->gaps);
}
