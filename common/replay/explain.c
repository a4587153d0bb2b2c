/* From an exchange to a cause: by the server's words, else the status, else the outcome. */
#include "logs/logs.h"
#include "replay/exchange.h"

/* nginx does not move a timer by under 300 ms, so it may fire that early; or late, under load. */
#define TIMER_EARLY (330 * MSEC)
#define TIMER_LATE (200 * MSEC)

static const struct {
	int status;
	enum cause cause;
} status_causes[] = {
	{401, CAUSE_AUTH_REJECTED},
	{403, CAUSE_AUTH_REJECTED},
	{413, CAUSE_REQUEST_TOO_LARGE},
	{429, CAUSE_CONCURRENCY_LIMIT},
	{504, CAUSE_REVERSE_PROXY_TIMEOUT},
	/* Cloudflare's */
	{524, CAUSE_REVERSE_PROXY_TIMEOUT},
};

static const enum cause outcome_causes[] = {
	[OUTCOME_REFUSED] = CAUSE_NO_CONNECTION,
	/* An error that names no cause stays unexplained. */
	[OUTCOME_HTTP_ERROR] = CAUSE_UNEXPLAINED,
	[OUTCOME_STREAM_ERROR] = CAUSE_UNEXPLAINED,
	[OUTCOME_TIMEOUT] = CAUSE_STREAM_UNFINISHED,
	[OUTCOME_STALLED] = CAUSE_STREAM_STALLED,
	[OUTCOME_CUT] = CAUSE_STREAM_CUT,
	[OUTCOME_MALFORMED] = CAUSE_STREAM_MALFORMED,
	[OUTCOME_EMPTY] = CAUSE_STREAM_EMPTY,
	[OUTCOME_REASONING_ONLY] = CAUSE_STREAM_EMPTY,
};

/* llama-swap sends no Server header of its own, and passes llama-server's on. */
static bool came_through_proxy(const struct exchange *x)
{
	static const char *const names[] = {"nginx",   "openresty",  "apache", "caddy",
					    "haproxy", "cloudflare", "envoy"};

	array_foreach(name, names)
		if (x->server && strcasestr(x->server, *name))
			return true;
	return false;
}

/*
 * Once the headers are out a proxy cannot say 504, so it drops the connection instead. Its limit
 * is a whole number of seconds, and mostly a round one.
 */
static struct finding *explain_drop(const struct exchange *x, const char *model)
{
	const int64_t seconds = (x->silence + TIMER_EARLY) / SEC;

	if (x->outcome != OUTCOME_CUT || x->ending != ENDING_BROKEN || !came_through_proxy(x) ||
	    !seconds || x->silence > seconds * SEC + TIMER_LATE)
		return NULL;

	struct finding *f =
		finding_new(CAUSE_REVERSE_PROXY_TIMEOUT,
			    seconds % 5 ? CONFIDENCE_POSSIBLE : CONFIDENCE_LIKELY, model);

	finding_summary(f, "The proxy (%s) dropped the stream after %s of silence.", x->server,
			FMT_DURATION(seconds * SEC));
	return f;
}

static struct finding *explain_bad_gateway(const struct exchange *x, const char *model)
{
	const bool proxy = came_through_proxy(x);
	struct finding *f = finding_new(proxy ? CAUSE_NO_CONNECTION : CAUSE_UPSTREAM_CRASH,
					proxy ? CONFIDENCE_POSSIBLE : CONFIDENCE_LIKELY, model);

	if (proxy)
		finding_summary(f, "The proxy (%s) got no answer from the service behind it.",
				x->server);
	else
		finding_summary(f, "The model's server went away before its first token.");
	return f;
}

static struct finding *explain_status(const struct exchange *x, const char *model)
{
	array_foreach(row, status_causes)
		if (row->status == x->http_status)
			return finding_new(row->cause, CONFIDENCE_LIKELY, model);
	if (x->http_status == 502 && (!x->error || came_through_proxy(x)))
		return explain_bad_gateway(x, model);
	return NULL;
}

static struct finding *explain_outcome(const struct exchange *x, const char *model)
{
	const enum cause cause = x->foreign ? CAUSE_STREAM_MALFORMED : outcome_causes[x->outcome];
	struct finding *f = finding_new(cause, CONFIDENCE_PROVED, model);

	if (cause == CAUSE_UNEXPLAINED) {
		f->confidence = CONFIDENCE_POSSIBLE;
		finding_summary(f, "The request failed with an error that no rule accounts for.");
		finding_fix(f,
			    "Read the log on the server's machine: llamavet journal --since 10min");
	} else if (x->outcome == OUTCOME_STALLED && x->first_token != EXCHANGE_UNKNOWN) {
		finding_summary(f, "The tokens stopped coming, and the connection stayed open.");
		finding_fix(f, "The server seems to hang. %s",
			    cause_table[CAUSE_UPSTREAM_HANG].fix);
	} else if (x->outcome == OUTCOME_REASONING_ONLY) {
		finding_summary(f, "The model reasoned, then finished without an answer.");
		if (streq(x->finish_reason, "length"))
			finding_fix(f, "It ran out of tokens: raise max_tokens or -c, or lower "
				       "--reasoning-budget.");
	}
	return f;
}

struct finding *exchange_finding(const struct exchange *x, const char *model)
{
	const bool server_spoke = x->error && (x->outcome == OUTCOME_HTTP_ERROR ||
					       x->outcome == OUTCOME_STREAM_ERROR);

	if (x->outcome == OUTCOME_COMPLETE || x->outcome == OUTCOME_INTERRUPTED)
		return NULL;

	struct finding *f = server_spoke ? logs_explain_reply(x->error, model) : NULL;
	AUTOFREE char *line = exchange_describe(x);

	f = f ?: explain_status(x, model) ?: explain_drop(x, model) ?: explain_outcome(x, model);
	/* What is a warning among a day's requests is critical for the one that was just sent. */
	if (f->cause != CAUSE_STREAM_EMPTY)
		f->severity = STATUS_CRITICAL;
	finding_seen(f, x->started + x->duration);
	finding_evidence(f, "replay", x->started + x->duration, "%s", line);
	return f;
}

/* A server that dies cuts the stream or causes a 502, depending on the moment. */
static enum cause kind_of_failure(const struct exchange *x)
{
	CLEANUP(finding_freep) struct finding *f = exchange_finding(x, NULL);

	return !f ? CAUSE_NONE : f->cause == CAUSE_STREAM_CUT ? CAUSE_UPSTREAM_CRASH : f->cause;
}

bool exchanges_alike(const struct exchange *a, const struct exchange *b)
{
	const enum cause kind = kind_of_failure(a);

	return kind != CAUSE_NONE && kind == kind_of_failure(b) &&
	       (kind != CAUSE_UNEXPLAINED || a->http_status == b->http_status);
}
