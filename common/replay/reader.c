/* Counts and times the events of an answer, and decides its outcome. */
#include "replay/reader.h"

#include "base/text.h"
#include "net/http.h"
#include "replay/form.h"

#define ERROR_BODY_BYTES (64 * KIB)
#define ODDITY_BYTES 400
#define ODDITY_COLUMNS 120
#define END_MARKER "[DONE]"

/* With sendLoadingState, llama-swap opens and closes its loading messages with five of these. */
#define BAR "━"
#define BANNER_BARS 10

static void note_error(struct reader *r, const char *text, size_t len)
{
	if (!r->failed)
		r->x->error = http_error_text(text, len);
	r->failed = true;
}

static void note_error_value(struct reader *r, const cJSON *value)
{
	AUTOFREE char *text = json_format(value, false);

	note_error(r, text, strlen(text));
}

static void note_oddity(struct reader *r, const char *what, const char *text)
{
	if (r->oddity)
		return;

	AUTOFREE char *start = http_error_text(text, strnlen(text, ODDITY_BYTES));
	AUTOFREE char *line = text_line(start ? start : "", ODDITY_COLUMNS);

	r->oddity = xasprintf("%s: %s", what, line);
}

/* llama-swap's messages pose as reasoning, but come first, begin with a bar and have no id. */
static bool is_loading_message(struct reader *r, const cJSON *value, const struct meaning *m)
{
	if (r->x->events || !m->reasoning || m->content || json_get(value, "id"))
		return false;
	if (r->banner_bars >= BANNER_BARS)
		return is_blank(m->reasoning);
	if (!r->banner_bars && !startswith(m->reasoning, BAR))
		return false;
	for (const char *s = m->reasoning; (s = strstr(s, BAR)); s++)
		r->banner_bars++;
	return true;
}

static void take_count(int64_t *count, const cJSON *object, const char *key)
{
	*count = MAX(json_int(object, key, *count), EXCHANGE_UNKNOWN);
}

static void take_usage(struct exchange *x, const cJSON *usage)
{
	take_count(&x->prompt_tokens, usage, "input_tokens");
	take_count(&x->prompt_tokens, usage, "prompt_tokens");
	take_count(&x->completion_tokens, usage, "output_tokens");
	take_count(&x->completion_tokens, usage, "completion_tokens");
	/* /v1/messages counts the cached part of the prompt apart. */
	if (json_get(usage, "input_tokens"))
		x->prompt_tokens += MAX(json_int(usage, "cache_read_input_tokens", 0), 0);
}

static void take_timings(struct exchange *x, const cJSON *timings)
{
	x->timings = (struct server_timings){
		.cached_tokens = MAX(json_int(timings, "cache_n", 0), 0),
		.prompt_tokens = MAX(json_int(timings, "prompt_n", 0), 0),
		.generated_tokens = MAX(json_int(timings, "predicted_n", 0), 0),
		.prompt_ms = json_double(timings, "prompt_ms", 0),
		.generation_ms = json_double(timings, "predicted_ms", 0),
		.prompt_per_second = json_double(timings, "prompt_per_second", 0),
		.generated_per_second = json_double(timings, "predicted_per_second", 0),
	};
}

static void take_meaning(struct reader *r, const cJSON *value, const struct meaning *m)
{
	struct exchange *x = r->x;

	if (x->first_token != EXCHANGE_UNKNOWN)
		x->longest_gap = MAX(x->longest_gap, r->now - r->last_event);
	r->last_event = r->now;
	if (m->content || m->reasoning || m->tool_call || m->result) {
		x->first_token = x->first_token == EXCHANGE_UNKNOWN ? r->now : x->first_token;
		x->last_token = r->now;
	}
	x->form = x->form ? x->form : m->form;
	x->content_events += m->content != NULL;
	x->reasoning_events += m->reasoning != NULL;
	x->tool_call_events += m->tool_call;
	r->answered |= !is_blank(m->content) || m->tool_call || m->result;
	r->finished |= m->finish_reason || m->last;
	if (m->finish_reason)
		str_set(&x->finish_reason, text_line(m->finish_reason, ODDITY_COLUMNS));
	if (m->last && x->streamed)
		x->ending = ENDING_MARKER;
	if (m->usage)
		take_usage(x, m->usage);
	if (json_first(json_get(value, "timings")))
		take_timings(x, json_get(value, "timings"));
}

static void on_event(const struct sse_event *event, void *context)
{
	struct reader *r = context;
	struct exchange *x = r->x;
	AUTOJSON cJSON *value = NULL;

	x->streamed = true;
	if (startswith(event->data, END_MARKER) && is_blank(event->data + strlen(END_MARKER))) {
		r->finished = true;
		x->ending = ENDING_MARKER;
		return;
	}
	if (is_blank(event->data) || streq(event->type, "ping"))
		return;
	json_parse(event->data, event->len, &value, NULL);

	const struct meaning m = form_read(value, event->type);

	if (is_loading_message(r, value, &m)) {
		x->loading_events++;
		x->load_wait = r->now;
		return;
	}
	x->events++;
	if (m.error) {
		note_error_value(r, m.error);
	} else if (streq(event->type, "error")) {
		note_error(r, event->data, event->len);
	} else if (m.form) {
		take_meaning(r, value, &m);
	} else {
		x->malformed_events++;
		note_oddity(r, value ? "an event of no known form" : "an event that is not JSON",
			    event->data);
	}
}

/* An error object outside any event, as llama-swap sends after its loading messages. */
static void look_for_error(struct reader *r, const char *text, size_t len)
{
	AUTOJSON cJSON *value = NULL;

	if (*text == '{' && json_parse(text, len, &value, NULL) == 0 &&
	    form_read(value, NULL).error)
		note_error(r, text, len);
}

static void on_stray(const char *line, size_t len, void *context)
{
	static const char field[] = "error:"; /* llama-server's form until late 2025 */
	struct reader *r = context;

	if (len >= strlen(field) && memcmp(line, field, strlen(field)) == 0)
		note_error(r, line + strlen(field), len - strlen(field));
	else
		look_for_error(r, line, len);
	if (r->x->streamed)
		return;
	r->oversized |= r->whole.len + len > SSE_MAX_BYTES;
	if (!r->oversized) {
		strbuf_add(&r->whole, line, len);
		strbuf_putc(&r->whole, '\n');
	}
}

void reader_init(struct reader *r, struct exchange *x)
{
	*r = (struct reader){.x = x, .sse = {on_event, on_stray, r}};
	*x = (struct exchange){
		.load_wait = EXCHANGE_UNKNOWN,
		.first_token = EXCHANGE_UNKNOWN,
		.last_token = EXCHANGE_UNKNOWN,
		.longest_gap = EXCHANGE_UNKNOWN,
		.prompt_tokens = EXCHANGE_UNKNOWN,
		.completion_tokens = EXCHANGE_UNKNOWN,
	};
}

bool reader_feed(struct reader *r, const char *data, size_t len, usec_t now)
{
	r->now = now;
	r->x->bytes += (int64_t)len;
	if (r->x->http_status >= 400) {
		strbuf_add(&r->whole, data, len);
		return r->whole.len < ERROR_BODY_BYTES;
	}
	if (sse_feed(&r->sse, data, len, NULL) < 0)
		r->oversized = true;
	return !r->oversized;
}

/* A body without events is one JSON document. One that is cut short leaves r unfinished. */
static void read_whole(struct reader *r)
{
	const char *text = strbuf_str(&r->whole);
	AUTOJSON cJSON *value = NULL;

	json_parse(text, r->whole.len, &value, NULL);

	const struct meaning m = form_read(value, NULL);

	if (m.error) {
		note_error_value(r, m.error);
	} else if (m.form) {
		take_meaning(r, value, &m);
		r->finished = true;
	} else if (value) {
		note_oddity(r, "JSON of no known form", text);
	} else if (!strchr("{[", text[strspn(text, WHITESPACE)])) {
		note_oddity(r, "neither events nor JSON", text);
	}
}

static void read_rest(struct reader *r)
{
	const char *unended = sse_finish(&r->sse);

	if (unended)
		look_for_error(r, unended, strlen(unended));
	else if (!r->x->streamed)
		read_whole(r);
}

static enum outcome decide(const struct reader *r, int result)
{
	const struct exchange *x = r->x;
	/* Our limits do not count against a server that keeps the line open after its end. */
	const bool waiting = x->ending != ENDING_MARKER;

	if (result == -ECONNREFUSED)
		return OUTCOME_REFUSED;
	if (x->http_status >= 400)
		return OUTCOME_HTTP_ERROR;
	if (r->failed)
		return OUTCOME_STREAM_ERROR;
	if (waiting && result == -EINTR)
		return OUTCOME_INTERRUPTED;
	if ((waiting && result == -ETIMEDOUT) || result == -EFBIG)
		return OUTCOME_TIMEOUT;
	if (waiting && result == -ETIME)
		return OUTCOME_STALLED;
	if (r->oversized || (result == -EPROTO && !x->http_status))
		return OUTCOME_MALFORMED;
	if (!r->finished)
		return OUTCOME_CUT;
	if (x->malformed_events)
		return OUTCOME_MALFORMED;
	if (r->answered)
		return OUTCOME_COMPLETE;
	return x->reasoning_events ? OUTCOME_REASONING_ONLY : OUTCOME_EMPTY;
}

static enum ending ending_of(const struct reader *r, int result)
{
	if (r->oversized || result == -EFBIG)
		return ENDING_LIMIT;
	if (r->x->ending == ENDING_MARKER)
		return ENDING_MARKER;
	if (result == -EINTR || result == -ETIMEDOUT || result == -ETIME)
		return ENDING_LEFT;
	if (result == -ECONNREFUSED)
		return ENDING_NONE;
	return result < 0 ? ENDING_BROKEN : ENDING_CLOSED;
}

static char *error_of(struct reader *r, int result, const char *reason)
{
	if (r->x->outcome == OUTCOME_HTTP_ERROR)
		return http_error_text(r->whole.data, r->whole.len);
	if (r->oversized)
		return xasprintf("a line or event is over the limit of %s",
				 FMT_BYTES(SSE_MAX_BYTES));
	if ((r->x->outcome == OUTCOME_MALFORMED || r->x->foreign) && r->oddity)
		return TAKE(r->oddity);
	return result < 0 && r->x->outcome <= OUTCOME_MALFORMED ? xstrdup(reason) : NULL;
}

/* What the stream did not say, from llama-server's timings. */
static void fill_in(struct exchange *x)
{
	const struct server_timings *t = &x->timings;
	const double worked_ms = t->prompt_ms + (x->streamed ? 0 : t->generation_ms);

	if (!t->prompt_tokens)
		return;
	if (x->prompt_tokens == EXCHANGE_UNKNOWN)
		x->prompt_tokens = t->cached_tokens + t->prompt_tokens;
	if (x->completion_tokens == EXCHANGE_UNKNOWN)
		x->completion_tokens = t->generated_tokens;
	if (!x->loading_events && x->first_token != EXCHANGE_UNKNOWN && worked_ms >= 0)
		x->load_wait = (usec_t)MAX((double)x->first_token - worked_ms * MSEC, 0);
}

void reader_finish(struct reader *r, int result, const char *reason)
{
	struct exchange *x = r->x;

	if (x->http_status < 400 && !r->oversized)
		read_rest(r);
	x->outcome = decide(r, result);
	x->ending = ending_of(r, result);
	x->foreign = x->outcome == OUTCOME_CUT && !x->form && !x->loading_events &&
		     (r->oddity || x->http_status / 100 == 3);
	if (!r->failed)
		x->error = error_of(r, result, reason);
	fill_in(x);
}

void reader_done(struct reader *r)
{
	sse_done(&r->sse);
	strbuf_done(&r->whole);
	free(r->oddity);
}
