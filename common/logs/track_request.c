/*
 * Requests. A Request line is written when the request ends and names no model, so how it ended
 * comes from the marks just before it, and its model from the lives around it.
 */
#include "logs/track.h"

#define BIT(mark) (1U << (mark))
/* Shorter ones are too many to say anything about a timeout. */
#define LONG_REQUEST (55 * SEC)

void track_mark(struct site *site, const struct event *e, enum mark mark, struct life *life)
{
	struct pending_mark *m = &site->marks[mark];

	if (mark == MARK_REFUSED || !together(m->line.at, moment_of(e)))
		m->count = 0;
	m->count++;
	quote_set(&m->line, e);
	life_hold(&m->life, life);
	if (site->stop.line.at.seq && mark <= MARK_ABORTED && mark != MARK_REFUSED) {
		site->stop.counts |= e->counts;
		track_harmful_stop(site,
				   mark == MARK_BODY_CUT || mark == MARK_NO_REPLY
					   ? CONFIDENCE_PROVED
					   : CONFIDENCE_LIKELY,
				   &m->line);
	}
}

static bool is_embedding(struct span path)
{
	return span_has(path, "embedding") || span_has(path, "rerank");
}

/* llama-server answers 503 to everything until its model is loaded. */
static bool came_too_early(const struct site *site, const struct event *e)
{
	return e->status == 503 && !site->proxied && site->printing &&
	       site->printing->output.phase < PHASE_LOADED;
}

static bool asks_for_model(const struct event *e)
{
	/* A browser or a monitor may ask the server for what it does not have. */
	if (span_starts(e->path, "/upstream/") && !span_is(e->method, "POST"))
		return e->status / 100 != 4 && e->status != 501;
	return span_is(e->method, "POST") && !span_starts(e->path, "/api/") &&
	       (e->status != 404 || span_starts(e->path, "/v1/") ||
		span_has(e->path, "completion"));
}

/* Takes the marks that a request with this outcome can have left. */
static unsigned take_marks(struct site *site, const struct event *e, struct life **ret_life)
{
	const unsigned possible =
		e->status == 200 ? BIT(MARK_BODY_CUT) | BIT(MARK_ABORTED) | BIT(MARK_UNFINISHED) |
					   BIT(MARK_NOT_JSON) | BIT(MARK_CANCELED) |
					   (e->size ? 0 : BIT(MARK_EMPTY))
		: e->status >= 499
			? BIT(MARK_CANCELED) | BIT(MARK_TASK_CANCELED) | BIT(MARK_NO_REPLY) |
				  (e->status == 502 ? BIT(MARK_REFUSED) : 0)
			: 0;
	unsigned marks = 0;

	for (enum mark mark = 0; mark < MARKS; mark++) {
		struct pending_mark *m = &site->marks[mark];

		if (!m->count || !(possible & BIT(mark)))
			continue;
		if (!together(m->line.at, moment_of(e))) {
			m->count = 0;
			continue;
		}
		/* A reply that began cannot have been cancelled before its headers. */
		if (mark == MARK_CANCELED && e->status == 200 &&
		    !span_has(SPAN(m->line.text), "body copy"))
			continue;
		if (mark == MARK_REFUSED && marks)
			continue;
		m->count--;
		marks |= BIT(mark);
		*ret_life = m->life ?: *ret_life;
	}
	return marks;
}

static enum logs_request_end ending(const struct event *e, unsigned marks)
{
	if (marks & (BIT(MARK_BODY_CUT) | BIT(MARK_NO_REPLY) | BIT(MARK_REFUSED)))
		return LOGS_CUT;
	return marks & ~BIT(MARK_NOT_JSON) || e->status == 499 ? LOGS_CLIENT_LEFT : LOGS_COMPLETE;
}

/* A refused request, unlike a refused health check, means that a ready server is gone. */
static struct life *blame_refusal(struct site *site, const struct event *e, struct life *polled)
{
	if (polled->state != LIFE_STARTING || polled->health_checked || polled->output.first.seq)
		return polled;

	struct life *gone = site->current;

	if (gone && gone->how != LOGS_NEVER_READY && (!gone->port || gone->port == polled->port)) {
		polled->proxied = false;
		life_end(polled, LOGS_STOPPED, e);
	} else {
		gone = polled;
	}
	if (gone->state != LIFE_ENDED)
		gone->told = (struct claim){CAUSE_UPSTREAM_CRASH, CONFIDENCE_LIKELY,
					    "The server no longer accepts connections.",
					    .line = polled->poll_line};
	fail_life(site, gone, LOGS_DIED, e);
	return gone;
}

/* Older releases log no failed start: a 502 after fruitless health checks is all there is. */
static void notice_silent_failure(struct site *site, const struct event *e)
{
	struct life *life = open_life(site, (struct span){0});

	if (!life)
		return;

	const struct output *o = &life->output;
	const bool loading = site->proxied && o->phase && o->phase < PHASE_LOADED;
	const bool waiting =
		life->state == LIFE_STARTING && !o->has_worked && (life->health_checked || loading);

	if (!waiting && !life->exit.line.at.seq)
		return;
	if (waiting && !life->left_alone && !o->weight && e->duration >= 15 * SEC) {
		life->told = (struct claim){CAUSE_HEALTH_CHECK_TIMEOUT, CONFIDENCE_LIKELY};
		life->stop_asked = false;
	}
	fail_life(site, life, life->state == LIFE_READY ? LOGS_DIED : LOGS_NEVER_READY, e);
}

static void notice_unload(struct site *site, const struct event *e)
{
	struct span model = e->path;

	if (e->status != 200 || !(take(&model, "/unload") || take(&model, "/api/models/unload")))
		return;

	struct life *life = take(&model, "/") ? open_life(site, model) : NULL;

	if (life)
		life_end(life, LOGS_STOPPED, e);
	else if (!model.len)
		end_all_lives(site, e);
}

/* The life that was loaded last. A reply shows that there is one, be its start before the log's. */
static struct life *current_life(struct site *site, const struct event *e)
{
	if (site->current || (site->printing && site->printing->state != LIFE_ENDED))
		return site->current ?: site->printing;
	if (e->status != 200 && e->status != 400 && e->status != 500)
		return NULL;

	struct life *life = open_life(site, (struct span){0});

	if (!life) {
		life = life_new(site, e);
		life->state = LIFE_READY;
		life->proxied = true;
		life_hold(&site->current, life);
	}
	return life;
}

static struct life *serving_life(struct site *site, const struct event *e)
{
	struct span model = e->path;

	if (take(&model, "/upstream/"))
		return open_life(site, take_until(&model, '/')) ?: site->current;
	if (!site->proxied)
		return site->printing;
	if (site->embedder && site->embedder->state == LIFE_READY &&
	    site->embedder != site->current && site->current && site->current->requests &&
	    is_embedding(e->path))
		return site->embedder;
	return current_life(site, e);
}

/* The request that waited for a load tells when the load began. */
static void note_service(struct site *site, struct life *life, const struct event *e)
{
	const usec_t began = e->time - e->duration;
	const usec_t settled = life->ready.seq ? life->ready.time : life->end.time;

	if (!life->requests++ && is_embedding(e->path))
		life_hold(&site->embedder, life);
	if (!life->start_known && e->time && e->duration && began < settled) {
		/* A swap begins only when the old model's last request is over. */
		life->start.time =
			site->asked.time < settled ? MAX(began, site->asked.time) : began;
		life->start_known = true;
	}
	life->counts |= e->counts;
	life->largest_reply = MAX(life->largest_reply, e->size);
	if (life->reloaded)
		life->from_webui |= span_has(e->agent, "aiohttp");
}

static void durations_add(struct durations *d, usec_t duration)
{
	d->ms[d->n++ % ARRAY_SIZE(d->ms)] = (int32_t)MIN(duration / MSEC, INT32_MAX / 2);
}

static void request_set(struct request *r, const struct site *site, const struct event *e,
			struct life *life)
{
	r->facts = (struct logs_request){
		.duration = e->duration, .status = e->status, .bytes = e->size};
	span_copy(r->facts.method, e->method);
	span_copy(r->facts.path, e->path);
	span_copy(r->facts.agent, e->agent);
	quote_set(&r->line, e);
	life_hold(&r->life, life);
	r->from_server = !site->proxied;
	r->during_stop = site->stop.line.at.seq;
	r->stale_config = site->stale_config;
}

static void cite_marks(struct request *r, const struct site *site, unsigned marks)
{
	size_t n = 0;

	r->marks = marks;
	for (enum mark mark = 0; mark < MARKS && n < ARRAY_SIZE(r->mark_lines); mark++)
		if (marks & BIT(mark))
			r->mark_lines[n++] = site->marks[mark].line;
}

void track_unlogged(struct site *site)
{
	if (site->unlogged.line.at.seq && site->unlogged_counts)
		*vec_push(&site->requests) = TAKE(site->unlogged);
	life_hold(&site->unlogged.life, NULL);
	site->unlogged.line.at.seq = 0;
}

void track_status(struct site *site, const struct event *e)
{
	struct request *r = &site->unlogged;
	const struct pending_mark *canceled = &site->marks[MARK_CANCELED];

	/* Where Request lines are logged, this one's is only held up by others. */
	site->unlogged_counts &= !site->logs_requests;
	track_unlogged(site);
	request_set(r, site, e, site->logs_requests ? NULL : current_life(site, e));
	span_copy(r->facts.method, SPAN("POST"));
	span_copy(r->facts.path, e->detail);
	if (e->status == 499 || (canceled->count && together(canceled->line.at, moment_of(e))))
		r->facts.how = LOGS_CLIENT_LEFT;
	site->unlogged_counts = e->counts && e->status >= 400;
}

struct life *track_request(struct site *site, const struct event *e, bool keep_all,
			   bool *ret_counted)
{
	const bool for_model = asks_for_model(e) && !came_too_early(site, e);
	struct life *life = NULL;

	site->logs_requests = true;
	if (site->unlogged.line.at.seq && e->status == site->unlogged.facts.status)
		site->unlogged_counts = false;
	*ret_counted = for_model || (e->status == 401 && (span_starts(e->path, "/v1/") ||
							  !span_starts(e->agent, "Mozilla")));
	if (!*ret_counted) {
		notice_unload(site, e);
		return NULL;
	}

	const unsigned marks = take_marks(site, e, &life);
	const enum logs_request_end how = ending(e, marks);
	const bool named = life;

	if (marks & BIT(MARK_REFUSED) && life)
		life = blame_refusal(site, e, life);
	else if (e->status >= 500 && how != LOGS_CLIENT_LEFT)
		notice_silent_failure(site, e);
	/* llama-swap answers these itself. */
	if (!life && e->status != 401 && (e->status != 404 || e->duration > SEC))
		life = serving_life(site, e);
	/* The reply of a model that is resident beside the one that failed. */
	if (life && life_failed(life) && e->status < 500 && !marks)
		life = open_life(site, (struct span){0})
			       ?: together(life->end, moment_of(e)) ? life
								    : NULL;
	if (life)
		note_service(site, life, e);
	site->asked = moment_of(e);

	const bool long_one = e->status == 200 && e->duration >= LONG_REQUEST;

	if (how == LOGS_CLIENT_LEFT || (e->status >= 502 && how == LOGS_COMPLETE))
		durations_add(&site->left, e->duration);
	else if (long_one)
		durations_add(&site->finished, e->duration);
	site->stop.orderly |= site->stop.line.at.seq && e->status == 200 && !marks;
	if (e->counts &&
	    (keep_all || marks || e->status >= 400 || long_one || (life && life_failed(life)))) {
		struct request *r = vec_push(&site->requests);

		request_set(r, site, e, life);
		cite_marks(r, site, marks);
		r->facts.how = how;
		r->facts.model_guessed = !named;
		if (r->during_stop && e->status >= 500) {
			site->stop.counts = true;
			track_harmful_stop(site, CONFIDENCE_PROVED, &r->line);
		}
	}
	return life;
}

void track_canceled_task(struct site *site, const struct event *e, struct life *life,
			 usec_t duration)
{
	struct request *last = vec_last(&site->requests);
	const bool has_marks =
		site->marks[MARK_CANCELED].line.at.seq || site->marks[MARK_ABORTED].line.at.seq;
	const bool running = life->output.n_tasks;

	/* Releases before the marks log a client that left as a 502 or a 200, near this line. */
	if (site->proxied && last &&
	    (last->facts.status == 502 ||
	     (last->facts.status == 200 && last->facts.duration >= LONG_REQUEST && running)) &&
	    !last->marks && !has_marks && together(last->line.at, moment_of(e)))
		last->facts.how = LOGS_CLIENT_LEFT;
	else if (site->proxied && !has_marks)
		track_mark(site, e, MARK_TASK_CANCELED, life);
	if (site->proxied || !duration)
		return;
	durations_add(&site->left, duration);
	if (!e->counts)
		return;

	struct request *r = vec_push(&site->requests);

	request_set(r, site, e, life);
	r->facts.duration = duration;
	r->facts.how = LOGS_CLIENT_LEFT;
	r->mark_lines[0] = life->output.task_line;
}
