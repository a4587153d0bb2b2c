/* The lives of the servers, as llama-swap and systemd tell them. */
#include "logs/track.h"

/* A model that is loaded again this soon, with another in between, was evicted in vain. */
#define RELOAD_WITHIN (10 * MINUTE)
#define RELOAD_WITHIN_REQUESTS 3
/* There and back again is a user's choice. Three quick reloads in a row, or five slow, are not. */
#define THRASH_SCORE 15
/* A start that has been silent for this long was given up. */
#define START_WITHIN (30 * MINUTE)

static bool is_named(const struct life *life, struct span model)
{
	model.len = MIN(model.len, sizeof(life->model) - 1);
	return span_is(model, life->model);
}

struct life *open_life(const struct site *site, struct span model)
{
	life_foreach_back(life, site)
		if (life->state != LIFE_ENDED && (!model.len || is_named(life, model)))
			return life;
	return NULL;
}

static struct life *claim_life(struct life *life, const struct event *e)
{
	if (e->model.len)
		span_copy(life->model, e->model);
	life->proxied = true;
	life->counts |= e->counts;
	return life;
}

/* The life that is starting, as far as the event's model and port fit it, or else a new one. */
static struct life *starting_life(struct site *site, const struct event *e)
{
	life_foreach_back(life, site) {
		const struct moment seen = life->polls ? life->poll_line.at : life->start;

		if (life->state != LIFE_STARTING ||
		    !near(seen, moment_of(e), START_WITHIN, UINT64_MAX))
			continue;
		if (e->model.len && *life->model ? is_named(life, e->model)
						 : !e->port || !life->port || e->port == life->port)
			return claim_life(life, e);
	}
	return claim_life(life_new(site, e), e);
}

static struct life *find_life(const struct site *site, const struct event *e)
{
	life_foreach_back(life, site) {
		const bool fits = !e->model.len || is_named(life, e->model);

		if (life->state == LIFE_ENDED
			    ? fits && together(life->end, moment_of(e))
			    : fits || (!*life->model && life == newest_life(site)))
			return life;
	}
	return NULL;
}

struct life *named_life(struct site *site, const struct event *e)
{
	return claim_life(find_life(site, e) ?: life_new(site, e), e);
}

void end_all_lives(struct site *site, const struct event *e)
{
	vec_foreach(life, &site->lives)
		life_end(*life, LOGS_STOPPED, e);
	life_hold(&site->current, NULL);
	site->reloads = site->reload_score = 0;
}

void fail_life(struct site *site, struct life *life, enum logs_life_end how, const struct event *e)
{
	if (site->stop.line.at.seq || life->stop_asked) {
		life_end(life, LOGS_STOPPED, e);
		return;
	}
	life_end(life, how, e);
	life_hold(&site->current, life);
}

/* Lines of two resident servers mingle, so the last words may have gone to the wrong one. */
static void reclaim_last_words(struct site *site, struct life *dead)
{
	struct life *other = site->printing;

	if (!other || other == dead || other->state == LIFE_ENDED || dead->output.weight ||
	    !other->output.over || !near(other->output.trouble.line.at, dead->end, MINUTE, 12))
		return;
	dead->output.weight = TAKE(other->output.weight);
	dead->output.trouble = TAKE(other->output.trouble);
	dead->output.over = TAKE(other->output.over);
	dead->tie = LOGS_GUESSED;
}

static void on_start_failed(struct site *site, const struct event *e)
{
	struct life *life = site->current;

	/* A pasted reply body repeats what the log has said. */
	if (e->model.len || !life || life->how != LOGS_NEVER_READY ||
	    !together(site->last, moment_of(e))) {
		life = find_life(site, e);
		if (!life || life->ready.seq || life->state == LIFE_READY ||
		    (life->state == LIFE_ENDED && e->model.len && site->asked.seq > life->end.seq))
			life = starting_life(site, e);
		claim_life(life, e);
	}
	if (!life->told.cause || life->told.cause == CAUSE_START_FAILED)
		claim_set(&life->told, e);
	life->left_alone |= span_has(e->text, "prematurely");
	life->stop_asked = false; /* llama-swap stops a server that it has given up on */
	fail_life(site, life, LOGS_NEVER_READY, e);
}

static void on_died(struct site *site, const struct event *e)
{
	struct life *life = named_life(site, e);

	if (!life->told.line.at.seq)
		quote_set(&life->told.line, e);
	if (e->detail.len && !life->exit.line.at.seq)
		claim_set(&life->exit, e);
	life->left_alone = true;

	/* Docker and a router word a failed start like a crash, and a pager cuts the difference. */
	const bool loading = life->output.phase && life->output.phase < PHASE_LOADED &&
			     !span_has(e->text, "state: ready");
	const bool early = (loading || is_cut(e->text)) && !life->ready.seq &&
			   !span_has(e->text, "upstream p");

	fail_life(site, life, early ? LOGS_NEVER_READY : LOGS_DIED, e);
	reclaim_last_words(site, life);
}

static void on_exit_status(struct site *site, const struct event *e)
{
	struct life *life = named_life(site, e);

	claim_set(&life->exit, e);
	life->left_alone = !span_has(e->detail, "killed") && !span_has(e->detail, "terminated") &&
			   !span_has(e->detail, "interrupt");
	life->failure_counts |= e->counts;
}

/* Marks the run of lives that evicted each other, once it is long enough. */
static void note_reload(struct site *site, struct life *life, const struct life *before)
{
	const bool timed = life->ready.time && before && before->ready.time;

	life->reloaded =
		before && before->ready.seq && site->current && site->current != before &&
		(timed ? life->ready.time - before->ready.time <= RELOAD_WITHIN
		       : before->requests + site->current->requests <= RELOAD_WITHIN_REQUESTS);
	if (!life->reloaded) {
		site->reloads = site->reload_score = 0;
		return;
	}
	site->reloads++;
	site->reload_score +=
		timed && life->ready.time - before->ready.time > RELOAD_WITHIN / 2 ? 3 : 5;

	int64_t left = site->reload_score >= THRASH_SCORE ? site->reloads : 0;

	life_foreach_back(member, site)
		if (member->reloaded && left-- > 0)
			member->thrashed = true;
}

static void on_ready(struct site *site, const struct event *e)
{
	struct life *life = starting_life(site, e);
	struct output *o = &life->output;
	const struct life *before = NULL;

	life->state = LIFE_READY;
	life->ready = moment_of(e);
	life->ready_counts = e->counts;
	quote_set(&life->ready_line, e);
	life->port = e->port;
	life->exit = (struct claim){0};
	/* An allocation that failed on the way was one that the load could do without. */
	if (o->memory.failed && o->phase < PHASE_LOADED && !o->load_failed && !o->device_full)
		clear_trouble(o);
	life->failure_counts &= o->weight != WEIGHT_NONE;
	life_foreach_back(other, site) {
		if (other == life || other->state == LIFE_ENDED ||
		    !(*life->model ? streq(other->model, life->model) : other->port == life->port))
			continue;
		before = before ?: other;
		life_end(other, other->stop_asked ? LOGS_STOPPED : LOGS_RUNNING, e);
	}
	note_reload(site, life, before);
	life_hold(&site->current, life);
	site->marks[MARK_REFUSED].count = 0;
	site->stop = (__typeof__(site->stop)){0};
}

static void on_poll(struct site *site, const struct event *e)
{
	struct life *life = starting_life(site, e);

	life->polls++;
	life->poll_status = e->status;
	life->port = e->port ?: life->port;
	life->failure_counts |= e->counts;
	quote_set(&life->poll_line, e);
	if (e->rule->kind == EV_DIAL_REFUSED)
		track_mark(site, e, MARK_REFUSED, life);
	else
		life->health_checked = true;
}

static void on_launch(struct site *site, const struct event *e)
{
	struct life *life = open_life(site, e->model);

	if (!life || life->state != LIFE_STARTING || !together(life->start, moment_of(e)))
		life = life_new(site, e);
	claim_life(life, e)->start_known = true;
}

static void on_stop_asked(struct site *site, const struct event *e)
{
	struct life *life = open_life(site, e->model);

	/* Its exit follows, and must not pass for a failure because its start is not in the log. */
	if (!life && e->model.len && span_has(e->text, "from ready to")) {
		life = named_life(site, e);
		life->state = MAX(life->state, LIFE_READY);
	}
	if (!life)
		return;
	life->stop_asked = true;
	life->stuck |= e->rule->kind == EV_STUCK;
	if (life->stuck)
		quote_set(&life->told.line, e);
	if (e->rule->kind == EV_UNLOAD)
		life_end(life, LOGS_STOPPED, e);
}

void track_harmful_stop(struct site *site, enum confidence confidence, const struct quote *harm)
{
	struct fault *fault = vec_last(&site->faults);

	if (!site->stop.reported) {
		fault = vec_push(&site->faults);
		fault->claim = (struct claim){CAUSE_PROXY_STOPPED, .line = site->stop.line};
		fault->counts = site->stop.counts;
		site->stop.reported = true;
	}
	if (!fault || fault->rule || fault->finding || fault->claim.confidence > confidence)
		return;
	fault->claim.confidence = confidence;
	fault->claim.says = harm ? NULL : "llama-swap was told to stop, and the log ends there.";
	if (harm)
		fault->second_line = *harm;
	if (site->current && site->current->state == LIFE_READY)
		life_hold(&fault->life, site->current);
}

static void on_proxy_died(struct site *site, const struct event *e)
{
	const struct fault *last = vec_last(&site->faults);

	if (last && last->rule && last->rule->flags & (FATAL | AT_EXEC) &&
	    together(last->claim.line.at, moment_of(e)))
		return;

	struct fault *fault = vec_push(&site->faults);

	claim_set(&fault->claim, e);
	fault->claim.cause = CAUSE_PROXY_STOPPED;
	fault->claim.says = "llama-swap itself exited, with {}.";
	fault->rule = e->rule;
	fault->counts = e->counts;
}

/* systemd speaks of a unit that runs llama-server itself. */
static void on_server_unit(struct site *site, const struct event *e)
{
	struct life *life = site->printing;

	switch (e->rule->kind) {
	case EV_UNIT_DIED:
		if (!life || (life->state == LIFE_ENDED && !together(life->end, moment_of(e))))
			life = life_new(site, e);
		claim_set(&life->exit, e);
		fail_life(site, life,
			  life->output.phase && life->output.phase < PHASE_LOADED ? LOGS_NEVER_READY
										  : LOGS_DIED,
			  e);
		break;
	case EV_UNIT_STUCK:
		if (life) {
			life->stuck = true;
			life->failure_counts |= e->counts;
			quote_set(&life->told.line, e);
		}
		break;
	case EV_PROXY_STOP:
		if (life)
			life->stop_asked = true;
		break;
	default:
		if (life && life->stop_asked)
			life_end(life, LOGS_STOPPED, e);
	}
}

/* Whether a task that began shortly before the stop was neither finished nor cancelled. */
static bool stop_cut_task(const struct site *site)
{
	const struct life *life = site->printing;

	return life && life->state != LIFE_ENDED && site->stop.line.at.seq && !site->stop.orderly &&
	       life->output.n_tasks && !life->output.cancels_since_work && !life->output.weight &&
	       near(life->output.task_line.at, site->stop.line.at, 10 * MINUTE, 40);
}

static void on_proxy_itself(struct site *site, const struct event *e)
{
	struct quote line;

	switch (e->rule->kind) {
	case EV_PROXY_START:
		site->epoch++;
		site->stop = (__typeof__(site->stop)){0};
		__attribute__((fallthrough));
	case EV_RELOADED:
		site->stale_config = false;
		end_all_lives(site, e);
		break;
	case EV_PROXY_STOP:
		if (!site->stop.line.at.seq)
			quote_set(&site->stop.line, e);
		site->stop.counts |= e->counts;
		break;
	case EV_PROXY_DONE:
		if (stop_cut_task(site))
			track_harmful_stop(site, CONFIDENCE_LIKELY,
					   &site->printing->output.task_line);
		site->stop.orderly = true;
		break;
	case EV_UNIT_DIED:
		if (!site->stop.line.at.seq)
			on_proxy_died(site, e);
		end_all_lives(site, e);
		break;
	default: /* its time for stopping ran out */
		quote_set(&line, e);
		if (!site->stop.line.at.seq)
			site->stop.line = line;
		site->stop.counts |= e->counts;
		track_harmful_stop(site, CONFIDENCE_LIKELY, &line);
	}
}

void track_proxy(struct site *site, const struct event *e)
{
	static void (*const handlers[EV_KINDS])(struct site *, const struct event *) = {
		[EV_LAUNCH] = on_launch,     [EV_DIAL_REFUSED] = on_poll,
		[EV_POLL_REFUSED] = on_poll, [EV_POLL_ANSWERED] = on_poll,
		[EV_READY] = on_ready,	     [EV_START_FAILED] = on_start_failed,
		[EV_EXIT] = on_exit_status,  [EV_DIED] = on_died,
		[EV_EVICT] = on_stop_asked,  [EV_UNLOAD] = on_stop_asked,
		[EV_STUCK] = on_stop_asked,
	};

	if (e->rule->flags & UNIT && !span_has(e->text, "swap") && !span_has(e->text, "Swap") &&
	    (!site->proxied || span_has(e->text, "server")))
		on_server_unit(site, e);
	else
		(handlers[e->rule->kind] ?: on_proxy_itself)(site, e);
}
