/*
 * Timeouts. A user who presses Stop and a client whose time is up leave the same lines; only the
 * duration tells them apart: it is round, or the same again and again, more often than by chance.
 */
#include "logs/judge.h"

/* llama-server looks for its client once a second, and starts its task after the request came. */
#define SERVER_SLACK (1200 * MSEC)

static const int round_seconds[] = {30,	 60,  90,  100, 120,  180,  240,
				    300, 360, 600, 900, 1200, 1800, 3600};

/* Whose limit it is. The first row that fits wins; 0 seconds fits any. */
static const struct owner {
	const char *agent;
	int seconds;
	const char *who;
	const char *fix;
} owners[] = {
	{"aiohttp", 60,
	 "Open WebUI's AIOHTTP_CLIENT_TIMEOUT, or nginx's "
	 "proxy_read_timeout, whose default that is",
	 "Raise AIOHTTP_CLIENT_TIMEOUT for Open WebUI, and "
	 "proxy_read_timeout in any nginx on the way."},
	{"aiohttp", 0, "Open WebUI's AIOHTTP_CLIENT_TIMEOUT"},
	{"", 60, "the default of nginx's proxy_read_timeout",
	 "Raise proxy_read_timeout if nginx is on the way, or else the "
	 "client's timeout."},
	{"", 100, "Cloudflare's limit on a silent reply",
	 "Stream the reply, or reach the server without Cloudflare."},
	{"OpenAI/", 600, "the default of the OpenAI library",
	 "Pass a longer timeout to the OpenAI client, or stream the reply."},
	{"node", 300, "the default of Node's fetch",
	 "Raise the client's headersTimeout and bodyTimeout, or stream the reply."},
	{"", 0, NULL,
	 "Raise the client's timeout or stream the reply; "
	 "llama-server's --timeout is not involved."},
};

/*
 * The round limit that the duration has just passed, or 0. aiohttp rounds its deadline up to a
 * second, and other clients' timers for long waits are as coarse.
 */
static usec_t round_limit(const struct request *r)
{
	const usec_t duration = r->facts.duration;
	const usec_t slack = r->from_server ? SERVER_SLACK : 0;
	const bool coarse = strstr(r->facts.agent, "aiohttp") || duration >= 5 * MINUTE;
	const usec_t late = coarse ? 1100 * MSEC : 400 * MSEC;

	array_foreach(seconds, round_seconds) {
		const usec_t limit = *seconds * SEC;

		if (duration >= limit - 50 * MSEC - limit / 500 - slack &&
		    duration <= limit + late + limit / 500 + slack)
			return limit;
	}
	return 0;
}

struct cluster {
	int size;
	double expected; /* by chance, at the density of the durations around it */
};

/* The recent durations within reach of this one, against those within a quarter of it. */
static struct cluster cluster_around(const struct durations *d, usec_t duration, usec_t reach)
{
	const int32_t centre = (int32_t)MIN(duration / MSEC, INT32_MAX / 2);
	const int32_t inner = (int32_t)(reach / MSEC), outer = MAX(centre / 4, 10 * inner);
	int inside = 0, around = 0;

	for (size_t i = 0; i < MIN(d->n, ARRAY_SIZE(d->ms)); i++) {
		const int32_t distance = abs(d->ms[i] - centre);

		inside += distance <= inner;
		around += distance > inner && distance <= outer;
	}
	return (struct cluster){inside, (double)around * inner / (outer - inner)};
}

/*
 * Whether chance explains the cluster. One duration at a round limit is enough where few users
 * wait that long; otherwise Poisson's odds must be slight for all the durations ever looked at.
 */
static bool stands_out(struct cluster c, bool round, size_t looks)
{
	double odds = (double)looks;

	for (int others = 1; others < c.size; others++)
		odds *= c.expected / others;
	return (round && c.expected < 0.04) || (c.size > 2 * c.expected && odds < 0.001);
}

/* The limit at which the request ended, or 0. */
static usec_t find_limit(const struct site *site, const struct request *r)
{
	const usec_t duration = r->facts.duration, round = round_limit(r);
	const bool left = r->facts.how == LOGS_CLIENT_LEFT;
	const bool finished = !left && r->facts.status == 200;

	if (duration < 2 * SEC || (!left && !round))
		return 0;

	const struct durations *recent = finished ? &site->finished : &site->left;
	const struct cluster c =
		cluster_around(recent, duration, round || r->from_server ? SEC : 100 * MSEC);
	const usec_t past_five = duration % (5 * SEC);

	if (!stands_out(c, round, recent->n))
		return 0;
	/* Releases before the marks log a stream that its client left like any other. */
	if (finished)
		return c.size >= 3 ? round : 0;
	if (round &&
	    (c.size >= 2 ||
	     round >= (r->from_server || strstr(r->facts.agent, "aiohttp") ? 60 : 30) * SEC))
		return round;
	if (c.size >= 2 && past_five < 100 * MSEC)
		return duration - past_five;
	/* The longer they ran, the less likely two are to meet by chance. */
	const usec_t shortest = (c.size >= 3 ? 5 : r->from_server ? 90 : 30) * SEC;

	return c.size >= 2 && duration >= shortest ? duration / SEC * SEC : 0;
}

struct finding *timeout_verdict(const struct site *site, const struct request *r)
{
	const usec_t limit = find_limit(site, r);
	const struct owner *owner = owners;

	if (!limit)
		return NULL;
	while (!strstr(r->facts.agent, owner->agent) ||
	       (owner->seconds && owner->seconds * SEC != limit))
		owner++;

	struct finding *f =
		finding_new(CAUSE_CLIENT_TIMEOUT, CONFIDENCE_LIKELY, life_name(r->life));

	finding_summary(f, "The client gave up after %s%s%s.%s", FMT_DURATION(limit),
			owner->who ? ", which is " : "", owner->who ?: "",
			r->life && r->life->output.cancel_line.at.seq
				? " The server was alive, and cancelled its task."
				: "");
	if (owner->fix)
		finding_fix(f, "%s", owner->fix);
	f->extra = must_exist(cJSON_CreateObject());
	json_add_int(f->extra, "timeout_s", limit / SEC);
	return f;
}
