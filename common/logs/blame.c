/* What made a request fail: a process that died under it, a fault beside it, or only its status. */
#include "logs/judge.h"

/* A request that llama-swap refuses itself is answered within this. */
#define AT_ONCE (250 * MSEC)
/* A time that was worked out from an uptime is off by one round of health checks at most. */
#define ESTIMATE_SLACK (7 * SEC)
/* Of "unable to start process: upstream command exited prematurely but successfully". */
#define START_FAILED_BYTES 78

/* Whether the life's failure falls within the request. */
static bool struck(const struct life *life, const struct request *r)
{
	const struct moment at = life_failure_moment(life), end = r->line.at;
	const bool waited = r->facts.status >= 500 || r->marks & 1U << MARK_NOT_JSON;

	if (r->facts.status == 200 && !r->marks)
		return false;
	if (life->how == LOGS_NEVER_READY && !waited)
		return false;
	if (r->facts.how == LOGS_CLIENT_LEFT) /* where the server's end went unlogged */
		return r->facts.status == 200 && life == r->life && life->how == LOGS_DIED &&
		       near(at, end, SEC / 2, 4);
	if (r->facts.how == LOGS_COMPLETE && !waited)
		return false;
	/* llama-swap may log a death after its request, but not the start of that same process. */
	if (at.seq > end.seq && life->start.seq > end.seq &&
	    (life->output.first.seq || !together(at, end)))
		return false;
	if (at.time && end.time)
		return at.time >= end.time - r->facts.duration - 2 * SEC &&
		       at.time <= end.time + (r->facts.how == LOGS_CUT ? MINUTE : 2 * SEC);
	return at.seq < end.seq ? life == r->life : together(at, end);
}

struct life *culprit(struct site *site, const struct request *r, enum pass pass)
{
	struct life *own = r->life;

	if (own && struck(own, r) && life_verdict(site, own, pass))
		return own;
	if (r->facts.model_guessed || !own)
		life_foreach_back(life, site)
			if ((life_failed(life) || life->exit.line.at.seq) && struck(life, r) &&
			    life_verdict(site, life, pass))
				return life;
	if (!own || !request_failed(r) || r->facts.status / 100 == 4)
		return NULL;
	if (own->state == LIFE_STARTING && !own->output.has_worked)
		return life_verdict(site, own, pass) ? own : NULL;
	/* It lives on with a broken device, or an old release does not start it again. */
	if (life_failed(own) ? r->facts.status > 500 && r->facts.duration < AT_ONCE &&
				       r->facts.bytes != START_FAILED_BYTES
			     : own->output.weight >= WEIGHT_GENERAL)
		return life_verdict(site, own, pass) ? own : NULL;
	return NULL;
}

/* The cause that the status alone names, if llama-swap gives that status itself. */
static enum cause cause_of_status(int status)
{
	return status == 401   ? CAUSE_AUTH_REJECTED
	       : status == 404 ? CAUSE_UNKNOWN_MODEL
	       : status == 429 ? CAUSE_CONCURRENCY_LIMIT
			       : CAUSE_NONE;
}

/* Whether such a fault can make a request end so. */
static bool can_cause(const struct fault *fault, const struct request *r)
{
	const enum cause cause = fault->claim.cause, stated = cause_of_status(r->facts.status);

	if (!fault->rule || fault->explained || fault->rule->flags & (FATAL | SYSTEM | UNIT) ||
	    cause == CAUSE_CONFIG_ERROR)
		return false;
	if (stated)
		return cause == stated;
	if (cause == CAUSE_REVERSE_PROXY_TIMEOUT)
		return request_failed(r) || r->facts.how == LOGS_CLIENT_LEFT;
	/* An error in a stream leaves its status at 200, as does a reply that fills the context. */
	return r->facts.how == LOGS_COMPLETE &&
	       (fault->rule->kind != EV_TASK_END || !request_failed(r));
}

/* How far the request is from being the fault's own, or -1 if it cannot be. */
static int64_t distance(const struct fault *fault, const struct request *r)
{
	const struct moment a = fault->claim.line.at, b = r->line.at;
	const bool timed = a.time && b.time;

	if (fault->estimated ? (timed ? !near(a, b, ESTIMATE_SLACK, 0)
				      : fault->life != r->life || !request_failed(r))
			     : !together(a, b))
		return -1;
	if (!can_cause(fault, r))
		return -1;
	return (request_failed(r) ? 0 : DAY) + (fault->life == r->life ? 0 : HOUR) +
	       (timed ? llabs(a.time - b.time) : 0) +
	       (fault->estimated ? 0 : (int64_t)(MAX(a.seq, b.seq) - MIN(a.seq, b.seq)));
}

void pair_faults(struct site *site, struct fault **ret)
{
	/* From the newest back, since that is all that ties those without a time. */
	for (size_t n = site->faults.n; n-- > 0;) {
		struct fault *fault = &site->faults.items[n];
		struct fault **best = NULL;
		int64_t least = INT64_MAX;

		for (size_t i = 0; i < site->requests.n && !fault->matched; i++) {
			const int64_t d = ret[i] ? -1 : distance(fault, &site->requests.items[i]);

			if (d >= 0 && d <= least) {
				least = d;
				best = &ret[i];
			}
		}
		if (best)
			*best = fault;
	}
}

/* The last fault of that cause before the request. */
static struct fault *last_fault(const struct site *site, const struct request *r, enum cause cause)
{
	struct fault *found = NULL;

	vec_foreach(fault, &site->faults)
		if (fault->claim.cause == cause && fault->claim.line.at.seq < r->line.at.seq)
			found = fault;
	return found;
}

/* A 400 that came too soon to have been to a server. */
static bool is_unrouted(const struct request *r)
{
	return r->facts.status == 400 && r->facts.duration && r->facts.duration < MSEC;
}

static struct finding *unexplained_finding(const struct request *r, const char *model)
{
	const struct logs_request *facts = &r->facts;
	const bool unrouted = is_unrouted(r);
	struct finding *f = finding_new(CAUSE_UNEXPLAINED, CONFIDENCE_POSSIBLE, model);

	if (facts->how == LOGS_CUT)
		finding_summary(f, "The model was unloaded while it was answering.");
	else
		finding_summary(
			f, "%s %s failed with status %d, and no line says why.%s", facts->method,
			facts->path, facts->status,
			facts->status != 400 ? ""
			: unrouted
				? " Older releases of llama-swap answer so for a model that they "
				  "do not have."
				: " A prompt that is longer than the context ends so, as does "
				  "one that the chat template refuses.");
	if (facts->how == LOGS_CUT || (r->life && r->life->output.first.seq))
		finding_fix(
			f, "%s",
			facts->how == LOGS_CUT
				? "Find who called /unload or changed the config."
				: "Send the request again with llamavet replay, which shows the "
				  "reply's own error.");
	return f;
}

struct finding *status_finding(const struct request *r)
{
	const struct logs_request *facts = &r->facts;
	const char *model = life_name(r->life);
	const enum cause stated = cause_of_status(facts->status);
	struct finding *f;

	if (facts->how == LOGS_CUT &&
	    !(r->life && r->life->how == LOGS_STOPPED && together(r->life->end, r->line.at))) {
		f = finding_new(CAUSE_UPSTREAM_CRASH, CONFIDENCE_LIKELY, model);
		finding_summary(f,
				"The server dropped the connection before its reply was complete.");
		return f;
	}
	/* A server that lacks the path answers 404 too. */
	if (stated == CAUSE_UNKNOWN_MODEL && facts->duration < AT_ONCE && !r->from_server)
		return finding_new(stated, CONFIDENCE_LIKELY, NULL);
	if (stated && stated != CAUSE_UNKNOWN_MODEL)
		return finding_new(stated, CONFIDENCE_PROVED,
				   stated == CAUSE_AUTH_REJECTED ? NULL : model);
	/* A 502 for a lost connection has no body; one with a body is an older release's own. */
	if (facts->status == 502 && facts->how == LOGS_COMPLETE &&
	    (facts->bytes == START_FAILED_BYTES || (facts->bytes && facts->duration < SEC))) {
		f = finding_new(CAUSE_START_FAILED, CONFIDENCE_LIKELY, NULL);
		finding_summary(f, "llama-swap could not start a model. This release gives the "
				   "reason only to the client.");
		finding_fix(
			f,
			"Read the reply's body, or send the request again with llamavet replay.");
		return f;
	}
	return unexplained_finding(r, is_unrouted(r) ? NULL : model);
}

struct fault *lasting_fault(const struct site *site, const struct request *r)
{
	const int status = r->facts.status;

	if (r->during_stop && (request_failed(r) || r->facts.how == LOGS_CLIENT_LEFT))
		return last_fault(site, r, CAUSE_PROXY_STOPPED);
	if (r->stale_config && (status == 404 || is_unrouted(r)))
		return last_fault(site, r, CAUSE_CONFIG_ERROR);
	return NULL;
}
