/* An exchange in words and as JSON. */
#include "replay/exchange.h"

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[] = {
		[OUTCOME_REFUSED] = "refused",
		[OUTCOME_HTTP_ERROR] = "http-error",
		[OUTCOME_STREAM_ERROR] = "stream-error",
		[OUTCOME_INTERRUPTED] = "interrupted",
		[OUTCOME_TIMEOUT] = "timeout",
		[OUTCOME_STALLED] = "stalled",
		[OUTCOME_CUT] = "cut",
		[OUTCOME_MALFORMED] = "malformed",
		[OUTCOME_EMPTY] = "empty",
		[OUTCOME_REASONING_ONLY] = "reasoning-only",
		[OUTCOME_COMPLETE] = "complete",
	};

	return names[outcome];
}

const struct ending_info ending_table[] = {
	[ENDING_NONE] = {"none", "no connection"},
	[ENDING_MARKER] = {"end-marker", "the end marker"},
	[ENDING_CLOSED] = {"closed", "a clean end of the body"},
	[ENDING_BROKEN] = {"broken", "a broken connection"},
	[ENDING_LEFT] = {"left", "we stopped waiting"},
	[ENDING_LIMIT] = {"size-limit", "we stopped reading"},
};

static void describe_success(struct strbuf *b, const struct exchange *x)
{
	const double rate = exchange_tokens_per_second(x);

	if (x->completion_tokens != EXCHANGE_UNKNOWN)
		strbuf_printf(b, "%s token%s", FMT_INT(x->completion_tokens),
			      plural((uint64_t)x->completion_tokens));
	else if (x->streamed)
		strbuf_printf(b, "%s event%s", FMT_INT(x->events), plural((uint64_t)x->events));
	else
		strbuf_puts(b, FMT_BYTES(x->bytes));
	strbuf_printf(b, " in %s", FMT_DURATION(x->duration));
	if (x->streamed && x->first_token != EXCHANGE_UNKNOWN)
		strbuf_printf(b, ", the first after %s", FMT_DURATION(x->first_token));
	if (rate > 0)
		strbuf_printf(b, ", %.1f tokens/s", rate);
	if (x->finish_reason)
		strbuf_printf(b, ", finish reason %s", x->finish_reason);
}

static void describe_failure(struct strbuf *b, const struct exchange *x)
{
	if (x->http_status)
		strbuf_printf(b, "HTTP %d", x->http_status);
	else
		strbuf_puts(b, "no answer");
	if (x->events)
		strbuf_printf(b, " and %s event%s in", FMT_INT(x->events),
			      plural((uint64_t)x->events));
	else
		strbuf_puts(b, x->loading_events ? " and only loading messages in" : " after");
	strbuf_printf(b, " %s", FMT_DURATION(x->duration));
	if (x->outcome == OUTCOME_CUT && x->ending == ENDING_CLOSED && !x->foreign)
		strbuf_puts(b, ", then the body ended with no finish reason or end marker");
	else if (x->error && x->outcome != OUTCOME_INTERRUPTED)
		strbuf_printf(b, ": %s", x->error);
}

char *exchange_describe(const struct exchange *x)
{
	struct strbuf b = {0};

	strbuf_printf(&b, "%s: ", outcome_name(x->outcome));
	if (x->outcome == OUTCOME_REFUSED)
		strbuf_printf(&b, "%s: %s", x->url, x->error);
	else if (x->outcome >= OUTCOME_EMPTY)
		describe_success(&b, x);
	else
		describe_failure(&b, x);
	return strbuf_take(&b);
}

/* A negative value is unknown, and becomes null. */
static void add_figure(cJSON *object, const char *key, double value)
{
	if (value < 0)
		json_add(object, key, cJSON_CreateNull());
	else
		json_add_double(object, key, value, 3);
}

static void add_ms(cJSON *object, const char *key, usec_t time)
{
	add_figure(object, key, (double)time / MSEC);
}

static cJSON *timings_json(const struct server_timings *t)
{
	if (!t->prompt_tokens && !t->generated_tokens)
		return cJSON_CreateNull();

	cJSON *object = cJSON_CreateObject();

	json_add_int(object, "cache_n", t->cached_tokens);
	json_add_int(object, "prompt_n", t->prompt_tokens);
	add_figure(object, "prompt_ms", t->prompt_ms);
	add_figure(object, "prompt_per_second", t->prompt_per_second);
	json_add_int(object, "predicted_n", t->generated_tokens);
	add_figure(object, "predicted_ms", t->generation_ms);
	add_figure(object, "predicted_per_second", t->generated_per_second);
	return object;
}

cJSON *exchange_json(const struct exchange *x)
{
	const double rate = exchange_tokens_per_second(x);
	cJSON *object = must_exist(cJSON_CreateObject());

	json_add_string(object, "url", x->url);
	json_add_string(object, "outcome", outcome_name(x->outcome));
	add_figure(object, "http_status", x->http_status ? x->http_status : EXCHANGE_UNKNOWN);
	json_add_string(object, "error", x->error);
	json_add_string(object, "ending", ending_table[x->ending].name);
	json_add_string(object, "finish_reason", x->finish_reason);
	json_add_string(object, "form", x->form);
	json_add_bool(object, "streamed", x->streamed);
	json_add_time(object, "started", x->started);
	add_ms(object, "duration_ms", x->duration);
	add_ms(object, "load_wait_ms", x->load_wait);
	add_ms(object, "first_token_ms", x->first_token);
	add_ms(object, "longest_gap_ms", x->longest_gap);
	add_figure(object, "tokens_per_second", rate > 0 ? rate : EXCHANGE_UNKNOWN);
	json_add_int(object, "bytes", x->bytes);
	json_add_int(object, "events", x->events);
	json_add_int(object, "content_events", x->content_events);
	json_add_int(object, "reasoning_events", x->reasoning_events);
	json_add_int(object, "tool_call_events", x->tool_call_events);
	json_add_int(object, "loading_events", x->loading_events);
	json_add_int(object, "malformed_events", x->malformed_events);

	cJSON *usage = json_add_object(object, "usage");

	add_figure(usage, "prompt_tokens", (double)x->prompt_tokens);
	add_figure(usage, "completion_tokens", (double)x->completion_tokens);
	json_add(object, "timings", timings_json(&x->timings));
	return object;
}
