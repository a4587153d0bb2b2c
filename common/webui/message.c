/* Decodes one message and gives a reply the state that it shows by itself. */
#include <math.h>

#include "webui/decode.h"
#include "webui/text.h"

#define PROVIDER_STATUS "Provider returned HTTP "
#define LATEST_TIME 1e11 /* seconds */

static const char *const state_names[] = {
	[STATE_TIMEOUT] = "timeout",
	[STATE_CUT] = "cut",
	[STATE_HTTP_ERROR] = "http-error",
	[STATE_ERROR] = "error",
	[STATE_UNFINISHED] = "unfinished",
	[STATE_REASONING_ONLY] = "reasoning-only",
	[STATE_EMPTY] = "empty",
	[STATE_TRUNCATED_LENGTH] = "truncated-length",
	[STATE_SUSPECT_CUT] = "suspect-cut",
	[STATE_OK] = "ok",
};

/* The first phrase that an error holds gives its state. */
static const struct {
	const char *phrase;
	enum state state;
} error_states[] = {
	{"Timeout on reading data", STATE_TIMEOUT},
	{"TransferEncodingError", STATE_CUT},
	{"payload is not completed", STATE_CUT},
	{"Provider returned HTTP", STATE_HTTP_ERROR},
	{NO_CONNECTION, STATE_HTTP_ERROR},
	{"exceeds the available context size", STATE_HTTP_ERROR},
	{"unspecific error:", STATE_HTTP_ERROR},
	{"for requested model", STATE_HTTP_ERROR},
};

const char *state_name(enum state state)
{
	return state_names[state];
}

usec_t stored_time(double value)
{
	if (value > 1e10)
		value /= 1000;
	return value > 0 && value < LATEST_TIME ? llround(value * 1000) * MSEC : 0;
}

void message_set_state(struct message *m, enum state state)
{
	m->state = state;
	m->fate = state == STATE_OK || state == STATE_TRUNCATED_LENGTH ? FATE_FINE : FATE_FAILED;
}

static int error_status(int64_t n)
{
	return n >= 400 && n < 1000 ? (int)n : 0;
}

/* The words of an error, which may be wrapped in objects as each server on the way likes. */
static char *error_words(const cJSON *value, int *status)
{
	while (cJSON_IsObject(value)) {
		const cJSON *inner = json_get(value, "message") ?: json_get(value, "error")
								       ?: json_get(value, "detail");

		*status = *status ?: error_status(json_int(value, "code", 0));
		if (!inner)
			break;
		value = inner;
	}
	if (cJSON_IsString(value))
		return xstrdup(value->valuestring);
	return cJSON_IsNull(value) ? xstrdup("") : json_format(value, false);
}

static void decode_error(struct message *m)
{
	const cJSON *error = json_get(m->json, "error");

	if (cJSON_IsTrue(error))
		m->error = xstrdup(m->text);
	else if (json_first(error) || !isempty(cJSON_GetStringValue(error)))
		m->error = error_words(json_get(error, "content") ?: error, &m->http_status);
	if (!m->error || m->http_status)
		return;

	const char *named = startswith(strstr(m->error, PROVIDER_STATUS), PROVIDER_STATUS);
	char *end;
	const long number = strtol(named ?: m->error, &end, 10);

	/* The 500 before "Server Connection Error" is Open WebUI's own; nobody answered it. */
	if ((named || *end == ':') && !strstr(m->error, NO_CONNECTION))
		m->http_status = error_status(number);
}

static enum state error_state(const struct message *m)
{
	if (only_space(m->error))
		return STATE_TIMEOUT;
	array_foreach(rule, error_states)
		if (strstr(m->error, rule->phrase))
			return rule->state;
	return m->http_status ? STATE_HTTP_ERROR : STATE_ERROR;
}

static int64_t count(const cJSON *usage, const char *key)
{
	const int64_t n = json_int(usage, key, 0);

	return n > 0 && n <= INT32_MAX ? n : 0;
}

const char *const output_token_keys[OUTPUT_TOKEN_KEYS] = {
	"completion_tokens",
	"output_tokens",
	"predicted_n",
	"eval_count",
};

static void decode_usage(struct message *m)
{
	const cJSON *usage = json_first(json_get(m->json, "usage"))
				     ? json_get(m->json, "usage")
				     : json_get(json_get(m->json, "info"), "usage");

	array_foreach(key, output_token_keys)
		m->output_tokens = m->output_tokens ?: count(usage, *key);
	m->input_tokens = count(usage, "prompt_tokens")
				  ?: count(usage, "prompt_n") + count(usage, "cache_n")
				  ?: count(usage, "input_tokens")
				  ?: count(usage, "prompt_eval_count");
	m->compute = (count(usage, "prompt_ms") + count(usage, "predicted_ms")) * MSEC;
	m->tokens_per_second = json_double(usage, "predicted_per_second", 0);
}

static void decode_times(struct message *m)
{
	const cJSON *meta = json_get(m->json, "meta");
	const usec_t started = stored_time(json_double(meta, "response_started_at", 0));
	const usec_t ended = stored_time(json_double(meta, "response_ended_at", 0));

	m->start = started ?: m->start;
	if (started && ended >= started) {
		m->end = ended;
		m->end_kind = END_EXACT;
	}
}

/* Stop leaves the item that was being written open; a stream that ends closes every item. */
static bool left_open(const cJSON *message)
{
	const cJSON *output = json_get(message, "output");
	const cJSON *last = cJSON_IsArray(output) && output->child ? output->child->prev : NULL;
	const char *status = json_string(last, "status");

	return streq(status, "in_progress") || streq(status, "incomplete");
}

static void decide(struct message *m, const char *reasoning)
{
	const cJSON *done = json_get(m->json, "done");
	const bool silent = !*m->text && only_space(reasoning);

	if (m->error) {
		message_set_state(m, error_state(m));
	} else if (!cJSON_IsFalse(done) && left_open(m->json)) {
		m->state = STATE_UNFINISHED;
		m->fate = FATE_STOPPED;
	} else if (cJSON_IsFalse(done) || (!cJSON_IsTrue(done) && silent)) {
		message_set_state(m, STATE_UNFINISHED);
		if (m->end_kind != END_EXACT && llabs(clock_now() - m->start) < RUNNING_LIMIT)
			m->fate = FATE_RUNNING;
	} else if (!*m->text) {
		message_set_state(m, has_own_reasoning(reasoning) ? STATE_REASONING_ONLY
								  : STATE_EMPTY);
	} else {
		message_set_state(m, STATE_OK);
	}
}

void message_decode(struct message *m, const char *id, const cJSON *json)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};
	CLEANUP(strbuf_done) struct strbuf reasoning = {0};
	const char *parent_id = json_string(json, "parentId");

	*m = (struct message){
		.id = xstrdup(id),
		.parent_id = isempty(parent_id) ? NULL : xstrdup(parent_id),
		.role = xstrdup(json_string(json, "role")),
		.start = stored_time(json_double(json, "timestamp", 0)),
		.json = json,
	};
	if (!streq(m->role, "assistant")) {
		add_parts(&text, json_get(json, "content"));
		m->text = strbuf_take(&text);
		return;
	}
	split_reply(json, &text, &reasoning);
	m->text = xstrdup(text.data ? strip(text.data) : "");
	/* An arena draws one of its models for each reply. */
	m->model = xstrdup(json_string(json, "selectedModelId") ?: json_string(json, "model"));
	decode_error(m);
	decode_usage(m);
	decode_times(m);
	decide(m, strbuf_str(&reasoning));
}

void message_done(struct message *m)
{
	free(m->id);
	free(m->parent_id);
	free(m->role);
	free(m->text);
	free(m->model);
	free(m->selected);
	free(m->error);
	*m = (struct message){0};
}
