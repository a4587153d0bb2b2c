#include "webui/branch.h"

#include "base/base64.h"
#include "webui/source.h"
#include "webui/text.h"

#define FILES_PATH "/api/v1/files/"

enum reasoning_form {
	REASONING_DROPPED,
	REASONING_TAGGED, /* in the content, between its tags */
	REASONING_FIELD,  /* as reasoning_content */
};

/* An assistant message in the making, from the items of a reply's output. */
struct round {
	struct strbuf content, reasoning;
	cJSON *calls;
};

void gap_add(struct strv *gaps, const char *gap)
{
	if (!strv_contains(gaps, gap))
		strv_push(gaps, gap);
}

static cJSON *add_message(cJSON *messages, const char *role, const char *content)
{
	cJSON *message = json_add_object(messages, NULL);

	json_add_string(message, "role", role);
	json_add_string(message, "content", content);
	return message;
}

static void flush_round(struct round *round, cJSON *messages)
{
	if (round->content.len || round->reasoning.len || round->calls) {
		cJSON *message = add_message(messages, "assistant", strbuf_str(&round->content));

		if (round->calls)
			json_add(message, "tool_calls", TAKE(round->calls));
		if (round->reasoning.len)
			json_add_string(message, "reasoning_content", round->reasoning.data);
	}
	strbuf_done(&round->content);
	strbuf_done(&round->reasoning);
}

/* A call goes upstream only with its result, and a result only with its call. */
static bool is_paired(const cJSON *output, const cJSON *item)
{
	const char *id = json_string(item, "call_id");

	json_foreach(other, id ? output : NULL)
		if (other != item && streq(json_string(other, "call_id"), id))
			return true;
	return false;
}

static void add_call(struct round *round, const cJSON *item)
{
	const cJSON *arguments = json_get(item, "arguments");
	AUTOFREE char *text = xstrdup(arguments ? cJSON_GetStringValue(arguments) : "{}")
				      ?: json_format(arguments, false);

	round->calls = round->calls ?: must_exist(cJSON_CreateArray());

	cJSON *call = json_add_object(round->calls, NULL);

	json_add_string(call, "id", json_string(item, "call_id"));
	json_add_string(call, "type", "function");

	cJSON *function = json_add_object(call, "function");

	json_add_string(function, "name", json_string(item, "name") ?: "");
	json_add_string(function, "arguments", text);
}

static void add_text(struct round *round, const cJSON *item, enum reasoning_form form)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};
	const bool reasoning = streq(json_string(item, "type"), "reasoning");
	struct strbuf *to =
		reasoning && form == REASONING_FIELD ? &round->reasoning : &round->content;

	add_item_text(&text, item);
	if (!text.len || (reasoning && form == REASONING_DROPPED))
		return;
	strbuf_separate(to, "\n");
	if (reasoning && form == REASONING_TAGGED)
		strbuf_printf(to, "%s%s%s", json_string(item, "start_tag") ?: "<think>", text.data,
			      json_string(item, "end_tag") ?: "</think>");
	else
		strbuf_puts(to, text.data);
}

static void add_output(const cJSON *output, enum reasoning_form form, cJSON *messages,
		       struct strv *gaps)
{
	struct round round = {0};

	json_foreach(item, output) {
		const char *type = json_string(item, "type");

		if (streq(type, "message") || streq(type, "reasoning")) {
			add_text(&round, item, form);
		} else if (streq(type, "function_call") && is_paired(output, item)) {
			add_call(&round, item);
		} else if (streq(type, "function_call_output") && is_paired(output, item)) {
			CLEANUP(strbuf_done) struct strbuf result = {0};

			flush_round(&round, messages);
			add_parts(&result, json_get(item, "output"));
			json_add_string(add_message(messages, "tool", strbuf_str(&result)),
					"tool_call_id", json_string(item, "call_id"));
		} else if (startswith(type, "open_webui:code")) {
			gap_add(gaps, "earlier runs of the code interpreter");
		}
	}
	flush_round(&round, messages);
}

bool is_image(const cJSON *file)
{
	return streq(json_string(file, "type"), "image") ||
	       startswith(json_string(file, "content_type"), "image/");
}

/* An upload is named by its id or by its path in the API. Other URLs are never fetched. */
static char *inline_image(struct webui *w, const cJSON *file, const char *url)
{
	const char *name = startswith(url, FILES_PATH) ?: url;
	AUTOFREE char *id = xstrndup(name, strcspn(name, "/"));
	CLEANUP(strbuf_done) struct strbuf bytes = {0};
	AUTOFREE char *type = NULL;
	struct strbuf data = {0};

	if (strchr(url, ':') || !w->source->upload(w, id, &bytes, &type))
		return NULL;
	strbuf_printf(&data, "data:%s;base64,",
		      type ?: json_string(file, "content_type") ?: "image/png");
	base64_encode(&data, bytes.data, bytes.len);
	return strbuf_take(&data);
}

static cJSON *add_part(cJSON *parts, const char *type)
{
	cJSON *part = json_add_object(parts, NULL);

	json_add_string(part, "type", type);
	return part;
}

/* The prompt as a list of its text and its images; NULL if it has no images. */
static cJSON *with_images(struct webui *w, const struct message *m, struct strv *gaps)
{
	cJSON *parts = NULL;

	json_foreach(file, json_get(m->json, "files")) {
		const char *url = json_string(file, "url");

		if (!is_image(file) || isempty(url))
			continue;
		if (!parts) {
			parts = must_exist(cJSON_CreateArray());
			if (!only_space(m->text) || w->generation < GENERATION_0_8)
				json_add_string(add_part(parts, "text"), "text", m->text);
		}

		AUTOFREE char *data = inline_image(w, file, url);

		if (!data && !startswith(url, "data:"))
			gap_add(gaps, "an image whose file is out of reach; its name stands in");
		json_add_string(json_add_object(add_part(parts, "image_url"), "image_url"), "url",
				data ?: url);
	}
	return parts;
}

static void add_prompt(struct webui *w, const struct message *m, cJSON *messages, struct strv *gaps)
{
	const cJSON *content = json_get(m->json, "content");
	cJSON *message = add_message(messages, m->role, m->text);
	cJSON *parts =
		cJSON_IsArray(content) ? cJSON_Duplicate(content, true) : with_images(w, m, gaps);

	if (parts)
		json_set(message, "content", parts);
}

/* Before 0.8 the browser sent the history, without reasoning and without empty replies. */
static void add_browser_reply(const struct message *m, cJSON *messages, struct strv *gaps)
{
	const char *content = json_string(json_get(m->json, "merged"), "content")
				      ?: json_string(m->json, "content") ?: m->text;
	CLEANUP(strbuf_done) struct strbuf text = {0};

	if (strstr(content, "<details type=\"tool_calls\""))
		gap_add(gaps, "the results of earlier tool calls");
	add_without_details(&text, content, NULL);
	if (!only_space(text.data))
		add_message(messages, "assistant", text.data);
}

static void add_server_reply(enum generation generation, const struct route *route,
			     const struct message *m, cJSON *messages, struct strv *gaps)
{
	const enum reasoning_form form = generation < GENERATION_0_9	       ? REASONING_TAGGED
					 : streq(route->provider, "llama.cpp") ? REASONING_FIELD
									       : REASONING_DROPPED;
	const char *content = json_string(m->json, "content") ?: m->text;
	const cJSON *last = messages->child ? messages->child->prev : NULL;

	add_output(json_get(m->json, "output"), form, messages, gaps);
	if ((messages->child ? messages->child->prev : NULL) != last)
		return;
	if (*content || generation < GENERATION_0_12)
		add_message(messages, "assistant", content);
	if (!*content && m->error && generation == GENERATION_0_11_1)
		gap_add(gaps, "whether earlier failed replies were sent, which 0.11.4 stopped");
}

void branch_add(struct webui *w, const struct route *route, const struct message *reply,
		cJSON *messages, struct strv *gaps)
{
	VEC(const struct message *) branch = {0};

	for (const struct message *m = reply->parent; m; m = m->parent)
		*vec_push(&branch) = m;
	if (branch.n ? branch.items[branch.n - 1]->parent_id : reply->parent_id)
		gap_add(gaps, "earlier messages, which are missing from the chat");
	while (branch.n > 0) {
		const struct message *m = branch.items[--branch.n];

		if (!m->role)
			continue;
		if (m->state == STATE_NONE)
			add_prompt(w, m, messages, gaps);
		else if (w->generation < GENERATION_0_8)
			add_browser_reply(m, messages, gaps);
		else
			add_server_reply(w->generation, route, m, messages, gaps);
	}
	vec_done(&branch);
}
