/*
 * Finds the request behind a reply. No id joins them, and other chats and Open WebUI's title
 * requests run at the same time. So each logged request gets a cost, for how far its start and end
 * are from the reply's and for how badly its outcome fits what was stored; the cheapest one wins.
 */
#include <math.h>

#include "triage/turn.h"

#define NO_MATCH INFINITY
/* Takes a request that starts on time whatever its outcome, or a fitting one a minute late. */
#define COST_LIMIT 6.0
/* A reply that looks fine is blamed only on a request that starts on time. */
#define ON_TIME 1.0
#define RIVAL_WITHIN 0.5

static double seconds(usec_t usec)
{
	return (double)usec / SEC;
}

static double beyond(double value, double slack)
{
	return fmax(value - slack, 0);
}

/* Open WebUI stores the reply, in whole seconds, before it searches, retrieves and sends. */
static double start_cost(const struct message *reply, const struct logs_request *r,
			 bool browser_clock)
{
	if (!r->end || !reply->start)
		return 2 * ON_TIME;

	const double lag = seconds(r->end - r->duration - reply->start) - 0.5;
	const double tie_break = fmin(fabs(lag), 2) / 10;

	if (browser_clock)
		return tie_break + log2(1 + beyond(fabs(lag), 2)) / 1.5;
	return tie_break + beyond(lag, 2) / 10 + beyond(-lag, 1.5);
}

/* The length, which unlike the end needs no common clock. */
static double length_cost(const struct message *reply, const struct logs_request *r)
{
	const double longer = seconds(r->duration - (reply->end - reply->start));

	if (reply->end_kind == END_UNKNOWN)
		return 0;
	return fmin(beyond(reply->end_kind == END_BOUND ? longer : fabs(longer), 1.5) / 2, 1.5);
}

static double outcome_cost(const struct message *reply, const struct logs_request *r)
{
	const bool refused = r->status >= 400;
	const bool whole = !refused && r->how == LOGS_COMPLETE;

	if (arrived_whole(reply))
		return whole ? 0 : NO_MATCH;
	if (refused && *reply->text && !reply->error)
		return NO_MATCH;
	if (reply->state == STATE_TIMEOUT || reply->fate == FATE_STOPPED)
		return r->how == LOGS_CLIENT_LEFT ? 0 : whole && !r->finding ? 4 : 2;
	if (reply->error)
		return r->status == reply->http_status ? 0 : whole && !r->finding ? 4 : 0.75;
	/* What is left may have ended in any way; a title request beside it ends well. */
	return whole && !r->finding ? 0.75 : 0;
}

static double identity_cost(const struct turn *turn, const struct logs_request *r)
{
	/* Without the config, the reply's name for the model may be an alias of the log's. */
	const bool other_model = *r->model && !streq(r->model, turn->model_id);

	if (*r->path && !strstr(r->path, "/completions") && !strstr(r->path, "/responses"))
		return strstr(r->path, "/embeddings") && turn->reply->fate == FATE_FAILED
			       ? 2
			       : NO_MATCH;
	if (other_model && turn->model && !r->model_guessed)
		return NO_MATCH;
	return (other_model ? 0.75 : 0) + (*r->agent && !strstr(r->agent, "aiohttp") ? 0.75 : 0);
}

static double cost(const struct turn *turn, const struct logs_request *r, bool browser_clock)
{
	const struct message *reply = turn->reply;
	const double start = start_cost(reply, r, browser_clock);

	if (reply->fate != FATE_FAILED && start > (r->end ? ON_TIME : 2 * ON_TIME))
		return NO_MATCH;
	return start + length_cost(reply, r) + outcome_cost(reply, r) + identity_cost(turn, r);
}

static enum cause cause_of(const struct logs_request *r)
{
	return r->finding ? r->finding->cause : CAUSE_NONE;
}

/* Whether the requests after this one, if any, are retries that met the same refusal. */
static bool fails_alike_since(const struct turn *turn, const struct logs_request *request)
{
	vec_foreach(r, &turn->logs.requests)
		if (r > request && (r->status != request->status || r->status < 400 ||
				    r->end > request->end + HOUR))
			return false;
	return true;
}

void turn_match(struct turn *turn, bool browser_clock)
{
	const struct logs_request *best = NULL;
	double least = COST_LIMIT;

	/* Of equals the later one, which is all that a log without clock times allows. */
	vec_foreach(r, &turn->logs.requests) {
		const double c = cost(turn, r, browser_clock);

		if (c <= least) {
			least = c;
			best = r;
		}
	}
	turn->request = best;
	turn->life = best ? best->life : NULL;
	turn->request_certain = best && start_cost(turn->reply, best, browser_clock) <= ON_TIME;
	turn->request_latest = best && fails_alike_since(turn, best);
	if (!best)
		return;
	vec_foreach(r, &turn->logs.requests)
		if (cause_of(r) != cause_of(best) &&
		    cost(turn, r, browser_clock) < least + RIVAL_WITHIN)
			turn->request_certain = false;
}
