/* The course of a replay: load and fill, then one leg, every hop, two variants or a search. */
#include "base/interrupt.h"
#include "net/url.h"
#include "replay/aftermath.h"
#include "replay/replay.h"

static struct exchange_call call_for(const struct replay *r, const struct hop *hop)
{
	return (struct exchange_call){
		.url = hop->url,
		.token = hop->token,
		.body = hop->body,
		.timeout = r->options->timeout,
		.idle_timeout = r->options->idle_timeout,
		.record = r->record,
		.progress = r->options->progress,
	};
}

static struct leg *add_leg(struct replay *r, enum hop_kind hop, const char *label)
{
	struct leg *leg = vec_push(&r->legs);

	leg->hop = hop;
	leg->label = xstrdup(label ?: hop_table[hop].name);
	return leg;
}

/* Only the first failure is looked up in the logs. Later ones like it add to its count. */
static void explain(struct replay *r, const struct leg *leg, size_t run, const char *model)
{
	const struct exchange *x = &leg->runs.items[run];
	const struct leg *first = replay_first_failure(r);

	/* Outer hops fail with an inner one. */
	if (!exchange_failed(x) || (r->options->hops && leg != first))
		return;
	if (!r->report.findings.n) {
		report_take(&r->report, aftermath_finding(&r->site, leg->hop, x, model,
							  r->options->logs.items, &r->report));
		return;
	}

	CLEANUP(finding_freep) struct finding *f = exchange_finding(x, model);
	struct finding *known = exchanges_alike(x, leg_shown(first))
					? r->report.findings.items[0]
					: report_find(&r->report, f->cause, model);

	if (known) {
		known->count++;
		finding_seen(known, f->last);
	} else {
		report_take(&r->report, TAKE(f));
	}
}

static int run_leg(struct replay *r, const struct hop *hop, const char *label, const char *model,
		   struct error *err)
{
	const struct exchange_call call = call_for(r, hop);
	struct leg *leg = add_leg(r, hop->kind, label);

	for (int64_t round = 0; round < r->options->repeat && !(round && interrupted()); round++) {
		const size_t before = leg->runs.n;
		const int result = leg_round(leg, &call, (size_t)r->options->parallel, err);

		if (!leg->runs.n)
			leg_done(&r->legs.items[--r->legs.n]);
		if (result < 0)
			return result;
		for (size_t run = before; run < leg->runs.n; run++)
			explain(r, leg, run, model);
	}
	return 0;
}

static bool is_ready(const struct replay *r, const char *model)
{
	CLEANUP(swap_running_done) struct swap_running running = {0};

	site_running(&r->site, &running);

	const struct swap_process *process = site_process(&r->site, &running, model);

	return process && streq(process->state, "ready");
}

/*
 * Has llama-swap start the model. Returns 1 if it runs. If the server fails to start, that becomes
 * its leg and the result is 0. -ENXIO is llama-swap's own doing: down, closed to us, or without the
 * model.
 */
static int load(struct replay *r, const char *model, const char *label, struct error *err)
{
	if (r->site.server_url || is_ready(r, model))
		return 1;
	if (!r->site.swap.api.url)
		return error_set(err, -EDESTADDRREQ, "%s", r->site.swap.api_error.message);
	if (!model)
		return error_set(err, -EINVAL, "the request names no model; add --model");

	AUTOFREE char *url = site_server_url(&r->site, model, "/health");
	struct exchange_call call = call_for(r, &(struct hop){.url = url});
	CLEANUP(exchange_done) struct exchange x = {0};

	call.token = site_server_key(&r->site);
	call.record = NULL;

	const int result = exchange_run(&call, &x, err);

	if (result < 0 || x.http_status == 200)
		return result < 0 ? result : 1;
	/* 501 is from something that has no /upstream/ path. */
	if (x.outcome == OUTCOME_REFUSED || x.http_status == 501 ||
	    (x.http_status && x.http_status < 500))
		return error_set(err, -ENXIO, "llama-swap did not load %s: %s", model,
				 x.error ?: outcome_name(x.outcome));

	struct leg *leg = add_leg(r, HOP_SERVER, label);

	leg->never_started = true;
	leg_take(leg, &x);
	explain(r, leg, 0, model);
	return 0;
}

static int send_to(struct replay *r, enum hop_kind kind, const struct request *request,
		   const char *label, struct error *err)
{
	CLEANUP(hop_done) struct hop hop = {0};
	int result = kind == HOP_SERVER ? load(r, request_model(request), label, err) : 1;

	if (result <= 0)
		return result;
	result = hop_open(&r->site, kind, request, &hop, err);
	return result < 0 ? result : run_leg(r, &hop, label, request_model(request), err);
}

static int try_hops(struct replay *r, struct error *err)
{
	const enum hop_kind outermost = r->site.front_url ? HOP_FRONT : HOP_WEBUI;

	for (enum hop_kind kind = HOP_SERVER; kind <= outermost && !interrupted(); kind++)
		if (send_to(r, kind, &r->request, NULL, err) < 0)
			report_unread(&r->report, hop_table[kind].name, "%s", err->message);
	if (!r->legs.n && !interrupted())
		return error_set(err, -EDESTADDRREQ, "no hop can be tried: %s",
				 r->report.unread.items[0].reason);
	return 0;
}

static int compare(struct replay *r, struct error *err)
{
	AUTOFREE char *label = strv_join(&r->options->sets, " ");
	const int result = send_to(r, r->via, &r->request, "as it is", err);

	return result < 0 || interrupted() ? result : send_to(r, r->via, &r->variant, label, err);
}

struct trial {
	struct replay *replay;
	struct error *err;
};

/* A candidate that fails in another way, as when a template refuses it, does not count. */
static int fails_alike(const struct request *candidate, void *context)
{
	const struct trial *trial = context;
	struct replay *r = trial->replay;
	const size_t legs = r->legs.n;
	CLEANUP(leg_done) struct leg leg = {0};
	CLEANUP(hop_done) struct hop hop = {0};
	int result = r->via == HOP_SERVER ? load(r, request_model(candidate), NULL, trial->err) : 1;

	if (result > 0)
		result = hop_open(&r->site, r->via, candidate, &hop, trial->err);
	if (r->legs.n > legs)
		return -ECANCELED;

	const struct exchange_call call = call_for(r, &hop);

	for (int64_t round = 0; round < r->options->repeat && result >= 0; round++) {
		result = leg_round(&leg, &call, (size_t)r->options->parallel, trial->err);
		if (interrupted())
			return -ECANCELED;
		vec_foreach(x, &leg.runs)
			if (exchanges_alike(x, leg_shown(&r->legs.items[0])))
				return 1;
	}
	return MIN(result, 0);
}

static int64_t tokens_of(const struct replay *r, const struct request *request)
{
	int64_t tokens = EXCHANGE_UNKNOWN;

	if (request->json)
		prompt_count(&r->site, request, &tokens, NULL);
	return tokens;
}

static int search(struct replay *r, struct error *err)
{
	struct shrink_report *s = &r->shrink;
	int result = send_to(r, r->via, &r->request, NULL, err);

	if (result < 0 || !replay_first_failure(r) || r->legs.items->never_started)
		return result;
	result = shrink(&r->request, fails_alike, &(struct trial){r, err}, &s->found);
	s->finished = result == 0;
	s->tokens_whole = tokens_of(r, &r->request);
	s->tokens_failing = tokens_of(r, &s->found.failing);
	s->tokens_passing = tokens_of(r, &s->found.passing);
	return result == -ECANCELED ? 0 : result;
}

/* Returns 1 to go on, or 0 if the model did not start. */
static int fill(struct replay *r, struct error *err)
{
	struct fill wanted = r->fill;

	if (!r->options->fill)
		return 1;

	int result = load(r, request_model(&r->request), NULL, err);

	if (result <= 0)
		return result;
	result = prompt_fill(&r->site, &r->request, &r->fill, err);
	if (result == 0 && r->variant.json)
		result = prompt_fill(&r->site, &r->variant, &wanted, err);
	return result < 0 ? error_wrap(err, result, "cannot fill the prompt") : 1;
}

static int send_all(struct replay *r, struct error *err)
{
	const struct replay_options *o = r->options;
	const int result = fill(r, err);

	if (result <= 0)
		return result;
	if (o->hops)
		return try_hops(r, err);
	if (o->compare)
		return compare(r, err);
	return o->shrink ? search(r, err) : send_to(r, r->via, &r->request, NULL, err);
}

/* After llama-swap has refused to load the model, the request as it stands shows why. */
static bool fails_at_swap(struct replay *r)
{
	return send_to(r, HOP_SWAP, &r->request, NULL, NULL) == 0 && replay_first_failure(r);
}

int replay_run(struct replay *r, struct error *err)
{
	const char *url = r->site.server_url ?: r->site.swap.api.url;

	/* This machine's cards say nothing about another's. */
	if (url_is_loopback(url) || r->site.swap.service.pid)
		watch_start(&r->watch);

	int result = send_all(r, err);

	if (result == -ENXIO && !r->legs.n && fails_at_swap(r))
		result = 0;
	watch_stop(&r->watch);
	if (result < 0)
		return result;
	replay_conclude(r);
	return 0;
}

int replay_curl(struct replay *r, char **ret, struct error *err)
{
	const struct request *requests[] = {&r->request, &r->variant};
	CLEANUP(strbuf_done) struct strbuf commands = {0};
	int result = fill(r, err);

	if (result == 0)
		return error_set(err, -EIO, "cannot fill the prompt: the model did not start");
	for (enum hop_kind kind = 0; kind < HOP_KINDS && result >= 0; kind++)
		array_foreach(request, requests) {
			CLEANUP(hop_done) struct hop hop = {0};

			if (!(*request)->json || (!r->options->hops && kind != r->via) ||
			    hop_open(&r->site, kind, *request, &hop, err) < 0)
				continue;

			AUTOFREE char *command = hop_curl(&hop);

			strbuf_separate(&commands, "\n\n");
			strbuf_puts(&commands, command);
		}
	if (result < 0 || !commands.len)
		return result < 0 ? result : -EDESTADDRREQ;
	*ret = strbuf_take(&commands);
	return 0;
}
