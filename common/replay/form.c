/* One reader for each form. A reader returns false if the value is not of its form. */
#include "replay/form.h"

#include "base/str.h"

bool is_blank(const char *text)
{
	return !text || !text[strspn(text, WHITESPACE)];
}

static void keep_text(const char **kept, const char *text)
{
	if (!isempty(text) && is_blank(*kept))
		*kept = text;
}

/* Text as a string, or as a list of parts that each have "text". */
static void keep_parts(const char **kept, const cJSON *value)
{
	keep_text(kept, cJSON_GetStringValue(value));
	json_foreach(part, value)
		keep_text(kept, json_string(part, "text"));
}

/* /v1/chat/completions and /v1/completions */
static bool read_choices(const cJSON *value, struct meaning *m)
{
	const cJSON *choices = json_get(value, "choices");

	if (!cJSON_IsArray(choices))
		return false;
	m->form = streq(json_string(value, "object"), "text_completion") ? "completions" : "chat";
	json_foreach(choice, choices) {
		const cJSON *delta = json_get(choice, "delta");
		const cJSON *message = delta ? delta : json_get(choice, "message");

		if (!cJSON_IsObject(choice))
			return false;
		if (json_get(choice, "text"))
			m->form = "completions";
		keep_text(&m->content, json_string(choice, "text"));
		keep_text(&m->finish_reason, json_string(choice, "finish_reason"));
		keep_parts(&m->content, json_get(message, "content"));
		keep_text(&m->content, json_string(message, "refusal"));
		keep_text(&m->reasoning, json_string(message, "reasoning_content"));
		keep_text(&m->reasoning, json_string(message, "reasoning"));
		m->tool_call |= json_first(json_get(message, "tool_calls")) ||
				json_first(json_get(message, "function_call"));
	}
	return true;
}

/* llama-server's own /completion and /infill */
static bool read_native(const cJSON *value, struct meaning *m)
{
	if (!json_string(value, "content") || !cJSON_IsBool(json_get(value, "stop")))
		return false;
	m->form = "native";
	keep_text(&m->content, json_string(value, "content"));
	m->last = json_bool(value, "stop", false);
	if (m->last)
		m->finish_reason = json_string(value, "stop_type");
	return true;
}

static void read_response_end(const cJSON *response, struct meaning *m)
{
	keep_text(&m->finish_reason,
		  json_string(json_get(response, "incomplete_details"), "reason"));
	keep_text(&m->finish_reason, json_string(response, "status"));
	m->usage = json_get(response, "usage");
	m->last = true;
}

/* /v1/responses, streamed. Its ".done" events only repeat what the deltas said. */
static bool read_response_event(const cJSON *value, struct meaning *m)
{
	const char *kind = startswith(json_string(value, "type"), "response.");
	const cJSON *response = json_get(value, "response");

	if (!kind)
		return false;
	m->form = "responses";
	if (streq(kind, "output_text.delta") || streq(kind, "refusal.delta"))
		keep_text(&m->content, json_string(value, "delta"));
	else if (startswith(kind, "reasoning") && endswith(kind, ".delta"))
		keep_text(&m->reasoning, json_string(value, "delta"));
	else if (streq(kind, "output_item.added"))
		m->tool_call = streq(json_string(json_get(value, "item"), "type"), "function_call");
	else if (streq(kind, "function_call_arguments.delta"))
		m->tool_call = true;
	else if (streq(kind, "completed") || streq(kind, "incomplete"))
		read_response_end(response, m);
	else if (streq(kind, "failed"))
		m->error = json_first(json_get(response, "error")) ? response : value;
	return true;
}

static bool read_response(const cJSON *value, struct meaning *m)
{
	if (!streq(json_string(value, "object"), "response"))
		return false;
	m->form = "responses";
	json_foreach(item, json_get(value, "output")) {
		const char *type = json_string(item, "type");

		keep_parts(streq(type, "reasoning") ? &m->reasoning : &m->content,
			   json_get(item, "content"));
		keep_parts(&m->reasoning, json_get(item, "summary"));
		m->tool_call |= streq(type, "function_call");
	}
	read_response_end(value, m);
	return true;
}

/* A content block of /v1/messages, or a delta to one. */
static void read_block(const cJSON *block, struct meaning *m)
{
	const char *type = json_string(block, "type");

	keep_text(&m->content, json_string(block, "text"));
	keep_text(&m->reasoning, json_string(block, "thinking"));
	m->tool_call |= streq(type, "tool_use") || streq(type, "input_json_delta");
}

/* /v1/messages, streamed or not */
static bool read_message(const cJSON *value, struct meaning *m)
{
	const char *type = json_string(value, "type");
	const cJSON *delta = json_get(value, "delta");

	if (streq(type, "message")) {
		json_foreach(block, json_get(value, "content"))
			read_block(block, m);
		m->finish_reason = json_string(value, "stop_reason");
	} else if (startswith(type, "content_block_")) {
		read_block(delta ? delta : json_get(value, "content_block"), m);
	} else if (streq(type, "message_start")) {
		m->usage = json_get(json_get(value, "message"), "usage");
	} else if (streq(type, "message_delta")) {
		m->finish_reason = json_string(delta, "stop_reason");
	} else if (streq(type, "message_stop")) {
		m->last = true;
	} else if (!streq(type, "ping")) {
		return false;
	}
	m->form = "messages";
	return true;
}

/* /v1/embeddings and /v1/rerank, which are never streamed */
static bool read_vectors(const cJSON *value, struct meaning *m)
{
	const cJSON *data = cJSON_IsArray(value) ? value : json_get(value, "data");

	if (json_get(json_first(data), "embedding"))
		m->form = "embeddings";
	else if (json_get(json_first(json_get(value, "results")), "relevance_score"))
		m->form = "rerank";
	else
		return false;
	m->result = m->last = true;
	return true;
}

/* Events beside the model's: usage on its own, and what Open WebUI puts before a reply. */
static bool read_aside(const cJSON *value, struct meaning *m)
{
	static const char *const keys[] = {"usage", "sources", "selected_model_id", "event"};

	array_foreach(key, keys)
		if (json_get(value, *key))
			m->form = "chat";
	return m->form != NULL;
}

static bool is_error(const cJSON *value, const char *type)
{
	const cJSON *error = json_get(value, "error");

	/* An empty error object counts only if it stands alone. */
	if (cJSON_IsObject(error) && cJSON_GetArraySize(value) == 1)
		return true;
	return streq(type, "error") || streq(json_string(value, "type"), "error") ||
	       json_first(error) || cJSON_IsTrue(error) || !isempty(cJSON_GetStringValue(error));
}

struct meaning form_read(const cJSON *value, const char *type)
{
	static bool (*const readers[])(const cJSON *, struct meaning *) = {
		read_choices, read_native,  read_response_event, read_response,
		read_message, read_vectors, read_aside,
	};
	const struct meaning common = {
		.usage = json_get(value, "usage"),
		.error = is_error(value, type) ? value : NULL,
	};

	array_foreach(read, readers) {
		struct meaning m = common;

		if ((*read)(value, &m))
			return m;
	}
	return common;
}
