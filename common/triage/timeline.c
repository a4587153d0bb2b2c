/* What each source saw of a turn, in one order. */
#include "triage/turn.h"

/* An event and where it sorts, which for a line without a time is an estimate. */
struct placed {
	usec_t at;
	size_t order;
	struct evidence event;
};

struct events {
	VEC(struct placed) list;
};

static void add(struct events *events, usec_t at, usec_t time, const char *source, char *text)
{
	const size_t order = events->list.n;

	*vec_push(&events->list) = (struct placed){at, order, {xstrdup(source), time, text}};
}

static int by_place(const void *a, const void *b)
{
	const struct placed *x = a, *y = b;

	if (x->at != y->at)
		return x->at < y->at ? -1 : 1;
	return x->order < y->order ? -1 : 1;
}

static char *stored_as(const struct message *reply)
{
	if (reply->error)
		return xasprintf("stored %s%s", *reply->error ? "error: " : "with an empty error",
				 reply->error);
	if (reply->fate == FATE_STOPPED)
		return xasprintf("stored as stopped by the user");
	if (reply->state == STATE_UNFINISHED)
		return xasprintf("never stored as finished");
	if (reply->output_tokens)
		return xasprintf("stored as finished, with %s tokens",
				 FMT_INT(reply->output_tokens));
	return xasprintf("stored as finished, %s",
			 *reply->text ? "without a token count" : "and empty");
}

/* A log line without its stamp, level and function name, which the timeline has no room for. */
static char *gist(const char *line)
{
	for (const char *space; (space = strchr(line, ' ')); line = space + strspn(space, " ")) {
		const size_t len = (size_t)(space - line);
		const bool stamp = len >= 8 && strspn(line, "0123456789./:") == len;
		const bool level = (len == 1 && strchr("IWE", *line)) ||
				   startswith(line, "[INFO]") || startswith(line, "[WARN]");
		const bool function = strspn(line, "abcdefghijklmnopqrstuvwxyz_") + 1 == len &&
				      line[len - 1] == ':' && memchr(line, '_', len);

		if (!stamp && !level && !function)
			break;
	}
	return xstrdup(line);
}

static char *request_end(const struct logs_request *r)
{
	static const char *const how[] = {
		[LOGS_COMPLETE] = "",
		[LOGS_CLIENT_LEFT] = ": the client left",
		[LOGS_CUT] = ": the server broke off",
	};

	return xasprintf("status %d after %s%s", r->status, FMT_DURATION(r->duration), how[r->how]);
}

/* llama-server's lines tell the cause, so they go before what llama-swap saw of the effect. */
static usec_t place_of_untimed(const struct logs_life *life, const struct finding *cause,
			       usec_t ended)
{
	usec_t at = life && life->end ? MIN(life->end, ended) : ended;

	for (size_t i = 0; cause && i < cause->evidence.n; i++)
		at = MIN(at, cause->evidence.items[i].time ?: at);
	return MAX(at - 1, life ? MIN(life->ready, ended - 1) : 0);
}

void turn_timeline(const struct turn *turn, const struct finding *cause, struct diagnosis *d)
{
	const struct message *reply = turn->reply;
	const struct logs_request *r = turn->request;
	const struct logs_life *life = turn->life;
	const usec_t began = r && r->end ? r->end - r->duration : reply->start;
	const usec_t ended = r && r->end ? r->end : MAX(reply->end, reply->start);
	struct events events = {0};
	const usec_t untimed = place_of_untimed(life, cause, ended);

	add(&events, INT64_MIN, reply->start, "chat",
	    xasprintf("a reply is asked of %s", reply->model ?: "an unnamed model"));
	if (life && life->ready >= began && life->ready <= ended)
		add(&events, life->ready, life->ready, "llama-swap",
		    xasprintf("%s is ready after %s", life->model,
			      FMT_DURATION(life->ready - began)));
	for (size_t i = 0; cause && i < cause->evidence.n; i++) {
		const struct evidence *e = &cause->evidence.items[i];

		/* The first has a section of its own, and the others a line below. */
		if (streq(e->source, "arithmetic") || streq(e->source, "chat") ||
		    (r && strstr(e->text, "Request ") && strstr(e->text, " HTTP/")))
			continue;
		add(&events, e->time ?: untimed, e->time,
		    streq(e->source, "journal") ? "llama-swap" : e->source, gist(e->text));
	}
	if (r)
		add(&events, ended, r->end, "llama-swap", request_end(r));
	add(&events, INT64_MAX, reply->end_kind >= END_NEAR ? MAX(reply->end, ended) : 0, "chat",
	    stored_as(reply));

	vec_sort(&events.list, by_place);
	vec_foreach(p, &events.list)
		*vec_push(&d->timeline) = p->event;
	vec_done(&events.list);
}
