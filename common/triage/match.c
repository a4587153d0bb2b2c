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
#define ON_TIME 1.0
/* Without a time, a request has to fit by its outcome. */
#define UNTIMED 2.1
#define MISFIT 4.0
#define RIVAL_WITHIN 0.5
/* How soon a user whose reply broke off tries again. */
#define NOTICED_WITHIN (5 * MINUTE)

static double seconds(usec_t usec)
{
	return (double)usec / SEC;
}

static double beyond(double value, double slack)
{
	return fmax(value - slack, 0);
}

static enum cause cause_of(const struct logs_request *r)
{
	return r->finding ? r->finding->cause : CAUSE_NONE;
}

/* Open WebUI stores the reply, in whole seconds, before it searches, retrieves and sends. */
static double start_cost(const struct turn *turn, const struct logs_request *r)
{
	if (!r->end || !turn->reply->start)
		return UNTIMED;

	const double lag = seconds(r->end - r->duration - turn->reply->start) - 0.5;
	const double tie_break = fmin(fabs(lag), 2) / 10;

	/* A browser's clock is mostly right, often seconds off, and now and then minutes. */
	if (turn->browser_clock)
		return tie_break + log2(1 + beyond(fabs(lag), 2)) / 1.5;
	return tie_break + beyond(lag, 2) / 10 + beyond(-lag, 1.5);
}

static double end_cost(const struct turn *turn, const struct logs_request *r)
{
	const struct message *reply = turn->reply;
	/* The end is by the server's clock, so a length holds the error of a browser's. */
	const double late =
		seconds(turn->browser_clock && r->end ? r->end - reply->end
						      : r->duration - (reply->end - reply->start));

	if (reply->end_kind == END_UNKNOWN)
		return 0;
	return fmin(beyond(reply->end_kind == END_BOUND ? late : fabs(late), 1.5) / 2, 1.5);
}

/* llama-swap's own refusals come with their reason, so no other reason is stored for one. */
static bool refused_otherwise(const struct turn *turn, const struct logs_request *r)
{
	const enum cause logged = cause_of(r), stored = turn->reading.cause;

	return (logged == CAUSE_UNKNOWN_MODEL || logged == CAUSE_AUTH_REJECTED ||
		logged == CAUSE_CONCURRENCY_LIMIT) &&
	       stored != logged && !is_reasonless(stored);
}

static double outcome_cost(const struct turn *turn, const struct logs_request *r)
{
	const struct message *reply = turn->reply;
	const bool well = request_went_well(r);

	if (arrived_whole(reply))
		return r->status < 400 && r->how == LOGS_COMPLETE ? 0 : NO_MATCH;
	if (r->status >= 400 && *reply->text && !reply->error)
		return NO_MATCH;
	if (reply->state == STATE_TIMEOUT || reply->fate == FATE_STOPPED)
		return r->how == LOGS_CLIENT_LEFT ? 0 : well ? MISFIT : MISFIT / 2;
	if (reply->error && r->status == reply->http_status)
		return 0;
	if (reply->error)
		return well || refused_otherwise(turn, r) ? MISFIT : 0.75;
	if (reply->state == STATE_UNFINISHED)
		return well ? MISFIT / 2 : 0;
	/* What is left may have ended in any way; a title request beside it ends well. */
	return well ? 0.75 : 0;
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

/* A reply that looks fine is blamed on a request of another time only if its clock may be off. */
static bool may_be_off_time(const struct turn *turn, const struct logs_request *r)
{
	const struct message *reply = turn->reply;

	if (reply->fate == FATE_FAILED || !r->end)
		return true;
	return turn->browser_clock && reply->fate != FATE_STOPPED && !arrived_whole(reply) &&
	       streq(r->model, turn->model_id);
}

static double cost(const struct turn *turn, const struct logs_request *r)
{
	const double start = start_cost(turn, r);

	/* llama-swap's memory spans days, so nothing says that a request in it is this one. */
	if (!r->end && !turn->handed_over)
		return NO_MATCH;
	if (start > ON_TIME && !may_be_off_time(turn, r))
		return NO_MATCH;
	return start + end_cost(turn, r) + outcome_cost(turn, r) + identity_cost(turn, r);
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

static bool found_server_gone(const struct logs_request *r)
{
	for (size_t i = 0; r->finding && r->status >= 500 && i < r->finding->evidence.n; i++)
		if (strstr(r->finding->evidence.items[i].text, "connection refused"))
			return true;
	return false;
}

/*
 * A stream that broke reads as one that its client left, unless llama-swap logs the exit. If the
 * next request finds the server gone, the stream was its last.
 */
static void reread_departures(struct logs_result *logs)
{
	vec_foreach(r, &logs->requests) {
		const struct logs_request *next = r + 1;

		if (r->how != LOGS_CLIENT_LEFT || r->finding || r == vec_last(&logs->requests) ||
		    next->life != r->life || next->end > r->end + NOTICED_WITHIN ||
		    !found_server_gone(next))
			continue;
		r->how = LOGS_CUT;
		r->finding = finding_copy(next->finding);
	}
}

void turn_match(struct turn *turn)
{
	const struct logs_request *best = NULL;
	double least = COST_LIMIT;

	reread_departures(&turn->logs);
	/* Of equals the later one, which is all that a log without clock times allows. */
	vec_foreach(r, &turn->logs.requests) {
		const double c = cost(turn, r);

		if (c <= least) {
			least = c;
			best = r;
		}
	}
	turn->request = best;
	turn->life = best ? best->life : NULL;
	turn->request_certain = best && start_cost(turn, best) <= ON_TIME;
	turn->request_latest = best && fails_alike_since(turn, best);
	if (!best)
		return;
	vec_foreach(r, &turn->logs.requests)
		if (cause_of(r) != cause_of(best) && cost(turn, r) < least + RIVAL_WITHIN)
			turn->request_certain = false;
}
