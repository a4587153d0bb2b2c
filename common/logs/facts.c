#include "logs/facts.h"

#include "logs/stamp.h"

bool near(struct moment a, struct moment b, usec_t time, uint64_t events)
{
	if (!a.seq || !b.seq)
		return false;
	if (a.time && b.time)
		return llabs(a.time - b.time) <= time;
	return MAX(a.seq, b.seq) - MIN(a.seq, b.seq) <= events;
}

void quote_set(struct quote *q, const struct event *e)
{
	struct span text = e->text;

	take_spaces(&text);
	q->at = moment_of(e);
	q->source = e->source;
	span_copy(q->text, text);
}

void claim_set(struct claim *c, const struct event *e)
{
	c->cause = e->rule->cause;
	c->confidence = e->rule->flags & VAGUE ? CONFIDENCE_LIKELY : CONFIDENCE_PROVED;
	c->says = e->rule->says;
	span_copy(c->detail, e->detail);
	quote_set(&c->line, e);
}

/* --fit rehearses the load, so an error comes twice, with two uptimes. */
static const char *past_uptime(const char *text)
{
	return text + strspn(text, "0123456789.");
}

void quote_cite(const struct quote *q, struct finding *f)
{
	if (!q->at.seq)
		return;
	vec_foreach(e, &f->evidence)
		if (streq(past_uptime(e->text), past_uptime(q->text)))
			return;
	finding_evidence(f, q->source, wall_time(q->at.time), "%s", q->text);
}

struct finding *claim_finding(const struct claim *c, const char *model)
{
	struct finding *f = finding_new(c->cause, c->confidence, isempty(model) ? NULL : model);
	const char *blank = c->says ? strstr(c->says, "{}") : NULL;

	if (c->says && !blank)
		finding_summary(f, "%s", c->says);
	else if (blank && *c->detail)
		finding_summary(f, "%.*s%s%s", (int)(blank - c->says), c->says, c->detail,
				endswith(c->detail, ".") && streq(blank, "{}.") ? "" : blank + 2);
	return f;
}

struct life *life_new(struct site *site, const struct event *e)
{
	struct life *life = xcalloc(1, sizeof(*life));

	life->start = moment_of(e);
	life->id = e->seq;
	life->epoch = site->epoch;
	life->counts = e->counts;
	if (site->model)
		span_copy(life->model, SPAN(site->model));
	*vec_push(&site->lives) = life;
	return life;
}

void life_end(struct life *life, enum logs_life_end how, const struct event *e)
{
	if (life->state == LIFE_ENDED)
		return;
	life->state = LIFE_ENDED;
	life->how = how;
	life->end = moment_of(e);
	life->counts |= e->counts;
	life->failure_counts |= e->counts && life_failed(life);
}

const char *life_name(const struct life *life)
{
	if (!life)
		return NULL;
	return *life->model ? life->model : *life->output.file ? life->output.file : NULL;
}

void life_hold(struct life **ref, struct life *life)
{
	if (life)
		life->users++;
	if (*ref)
		(*ref)->users--;
	*ref = life;
}

/* One failure often takes several lines, of which one may name the cause. */
static bool continues(const struct site *site, const struct fault *last, const struct event *e)
{
	const enum cause cause = e->rule->cause;

	if (!last || !last->rule || last->finding || !together(last->claim.line.at, moment_of(e)))
		return false;
	if (e->rule->flags & (SYSTEM | UNIT))
		return last->claim.cause == cause ||
		       (cause == CAUSE_UPSTREAM_CRASH &&
			last->claim.cause == CAUSE_ILLEGAL_INSTRUCTION);
	if (last->claim.line.at.seq < site->asked.seq || last->claim.line.at.seq < site->task_seq)
		return false;
	if (last->rule == e->rule)
		return e->rule->kind == EV_ERROR;
	return last->claim.cause == cause || last->claim.cause == CAUSE_UNEXPLAINED ||
	       cause == CAUSE_UNEXPLAINED;
}

struct fault *fault_add(struct site *site, const struct event *e, struct life *life)
{
	struct fault *fault = vec_last(&site->faults);

	if (!continues(site, fault, e)) {
		fault = vec_push(&site->faults);
	} else if (fault->claim.cause == CAUSE_UNEXPLAINED && e->rule->cause != CAUSE_UNEXPLAINED) {
		fault->second_line = fault->claim.line;
	} else {
		quote_set(&fault->second_line, e);
		fault->counts |= e->counts;
		return fault;
	}
	claim_set(&fault->claim, e);
	span_copy(fault->model, e->model);
	life_hold(&fault->life, life);
	fault->rule = e->rule;
	fault->uptime = e->uptime;
	fault->counts |= e->counts;
	return fault;
}

void site_free(struct site *site)
{
	vec_foreach(life, &site->lives) {
		finding_free((*life)->finding);
		free(*life);
	}
	vec_foreach(fault, &site->faults)
		finding_free(fault->finding);
	vec_done(&site->lives);
	vec_done(&site->requests);
	vec_done(&site->faults);
	free(site);
}
