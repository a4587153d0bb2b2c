/* Joins an HTTP call to the reader, and keeps the raw answer if asked to. */
#include "replay/exchange.h"

#include "net/http.h"
#include "replay/reader.h"
#include "replay/record.h"

/*
 * Leaving right at the end marker would look like a cancel in llama-swap's log, so the server gets
 * this long to end the body. The same goes for an error.
 */
#define WAIT_AFTER_MARKER (2 * SEC)

struct sending {
	const struct exchange_call *call;
	struct http_request request;
	struct reader reader;
	struct record record;
};

static bool on_data(const struct http_response *response, const char *data, size_t len,
		    void *context)
{
	struct sending *s = context;
	struct exchange *x = s->reader.x;
	const usec_t now = clock_monotonic() - response->started;

	x->http_status = response->status;

	const bool more = reader_feed(&s->reader, data, len, now);

	if (x->ending == ENDING_MARKER || s->reader.failed || x->http_status >= 400)
		s->request.idle_timeout = MIN(s->request.idle_timeout, WAIT_AFTER_MARKER);
	record_piece(&s->record, now, data, len);
	if (s->call->progress)
		s->call->progress(x);
	return more;
}

static void take_response(struct exchange *x, const struct http_response *response,
			  usec_t last_piece)
{
	const usec_t headers = response->headers_at ? response->headers_at - response->started : 0;
	const char *location = http_header(response, "Location");

	x->server = xstrdup(http_header(response, "Server"));
	x->silence = x->duration - MAX(last_piece, headers);
	/* Lacking better, the wait for the headers stands for it, the prompt's time included. */
	if (x->load_wait == EXCHANGE_UNKNOWN && x->streamed)
		x->load_wait = headers;
	if (x->http_status / 100 == 3 && location)
		str_set(&x->error, xasprintf("moved to %s", location));
}

int exchange_run(const struct exchange_call *call, struct exchange *ret, struct error *err)
{
	CLEANUP(http_response_done) struct http_response response = {0};
	struct error why = {0};
	struct exchange x;
	struct sending s = {.call = call, .record = {.file = call->record}};

	s.request = (struct http_request){
		.url = call->url,
		.token = call->token,
		.body = call->body,
		.timeout = call->timeout ? call->timeout : EXCHANGE_DEFAULT_TIMEOUT,
		.idle_timeout =
			call->idle_timeout ? call->idle_timeout : EXCHANGE_DEFAULT_IDLE_TIMEOUT,
		.max_bytes = EXCHANGE_MAX_BYTES,
		.on_data = on_data,
		.context = &s,
	};
	reader_init(&s.reader, &x);

	const int r = http_call(&s.request, &response, &why);

	if (!response.started)
		return error_set(err, r, "%s", why.message);
	x.url = xstrdup(call->url);
	x.http_status = response.status;
	x.duration = clock_monotonic() - response.started;
	x.started = clock_now() - x.duration;

	const char *reason = startswith(startswith(why.message, call->url), ": ");

	reader_finish(&s.reader, r, reason ? reason : why.message);
	take_response(&x, &response, s.reader.now);
	record_end(&s.record, &x, &response.headers);
	reader_done(&s.reader);
	*ret = x;
	return 0;
}

void exchange_done(struct exchange *x)
{
	free(x->url);
	free(x->server);
	free(x->error);
	free(x->finish_reason);
	*x = (struct exchange){0};
}

double exchange_tokens_per_second(const struct exchange *x)
{
	/* llama-server sends one event a token. */
	const int64_t events = x->content_events + x->reasoning_events + x->tool_call_events;
	const int64_t tokens = x->completion_tokens > 0 ? x->completion_tokens : events;

	/* Of a single token it reports a million a second. */
	if (x->timings.generated_tokens > 1 && x->timings.generated_per_second > 0)
		return x->timings.generated_per_second;
	if (tokens < 2 || x->last_token <= x->first_token)
		return 0;
	return (double)(tokens - 1) * SEC / (double)(x->last_token - x->first_token);
}
