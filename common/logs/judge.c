/* Gives each failed request its cause, and each cause its place in the result. */
#include "logs/judge.h"

#include "logs/stamp.h"
#include "logs/track.h"

/* A request that llama-swap refuses itself is answered within this. */
#define AT_ONCE (250 * MSEC)
/* A time that was worked out from an uptime is off by one round of health checks at most. */
#define ESTIMATE_SLACK (7 * SEC)
/* A model that has not been heard of while this many others came and went is gone too. */
#define LIVES_KEPT_OPEN 48
/* Of "unable to start process: upstream command exited prematurely but successfully". */
#define START_FAILED_BYTES 78

static bool request_failed(const struct request *r)
{
	return r->facts.how == LOGS_CUT ||
	       (r->facts.how == LOGS_COMPLETE && r->facts.status >= 400);
}

static struct group *report_life(struct judge *j, struct site *site, struct life *life)
{
	const bool first = !life->reported;
	struct group *g = fold(j, site, life->finding, first);

	if (first && life->finding->severity == STATUS_CRITICAL)
		fold_death(g, life->finding->last);
	life->reported = true;
	return g;
}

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

/* The failed process that explains the request, or NULL. */
static struct life *culprit(struct site *site, const struct request *r, enum pass pass)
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

static struct finding *fault_finding(struct fault *fault)
{
	if (fault->finding)
		return fault->finding;

	const bool about_proxy = fault->rule && fault->rule->kind == EV_UNIT_DIED;
	struct finding *f =
		claim_finding(&fault->claim, *fault->model ? fault->model : life_name(fault->life));

	if (about_proxy || (fault->rule && fault->rule->flags & FATAL))
		f->severity = STATUS_CRITICAL;
	finding_seen(f, wall_time(fault->claim.line.at.time));
	if (fault->estimated)
		finding_evidence(f, fault->claim.line.source, 0, "%s", fault->claim.line.text);
	else
		quote_cite(&fault->claim.line, f);
	quote_cite(&fault->second_line, f);
	if (fault->life && fault->life->tie == LOGS_GUESSED)
		f->confidence = MIN(f->confidence, CONFIDENCE_LIKELY);
	return fault->finding = f;
}

/* How far the request is from being the fault's own, or -1 if it cannot be. */
static int64_t distance(const struct fault *fault, const struct request *r)
{
	const struct moment a = fault->claim.line.at, b = r->line.at;
	const enum cause cause = fault->claim.cause;
	const bool failed = request_failed(r);

	if (!fault->rule || fault->explained || fault->rule->flags & (FATAL | SYSTEM | UNIT) ||
	    cause == CAUSE_CONFIG_ERROR)
		return -1;
	if (cause == CAUSE_REVERSE_PROXY_TIMEOUT ? !failed && r->facts.how != LOGS_CLIENT_LEFT
	    : fault->rule->kind == EV_TASK_END	 ? failed || r->facts.how != LOGS_COMPLETE
						 : r->facts.how != LOGS_COMPLETE)
		return -1;

	/* An error in a stream leaves its status at 200. */
	const int64_t penalty = failed ? 0 : DAY;

	if (a.time && b.time)
		return near(a, b, fault->estimated ? ESTIMATE_SLACK : 2 * SEC, 0)
			       ? llabs(a.time - b.time) + penalty
			       : -1;
	if (fault->estimated)
		return fault->life == r->life && failed ? 0 : -1;
	return together(a, b) ? (int64_t)(MAX(a.seq, b.seq) - MIN(a.seq, b.seq)) + penalty : -1;
}

/* Pairs each fault with its request. ret has one place for each request. */
static void pair_faults(struct site *site, struct fault **ret)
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
				? " Older releases of llama-swap answer so for a model that they do not have."
				: " A prompt that is longer than the context ends so, as does one that the chat template refuses.");
	if (facts->how == LOGS_CUT || (r->life && r->life->output.first.seq))
		finding_fix(
			f, "%s",
			facts->how == LOGS_CUT
				? "Find who called /unload or changed the config."
				: "Send the request again with llamavet replay, which shows the reply's own error.");
	return f;
}

/* What the status alone says. */
static struct finding *status_finding(const struct request *r)
{
	const struct logs_request *facts = &r->facts;
	const char *model = life_name(r->life);
	const bool at_once = facts->duration < AT_ONCE;
	struct finding *f;

	if (facts->how == LOGS_CUT &&
	    !(r->life && r->life->how == LOGS_STOPPED && together(r->life->end, r->line.at))) {
		f = finding_new(CAUSE_UPSTREAM_CRASH, CONFIDENCE_LIKELY, model);
		finding_summary(f,
				"The server dropped the connection before its reply was complete.");
		return f;
	}
	if (facts->status == 401)
		return finding_new(CAUSE_AUTH_REJECTED, CONFIDENCE_PROVED, NULL);
	if (facts->status == 429)
		return finding_new(CAUSE_CONCURRENCY_LIMIT, CONFIDENCE_PROVED, model);
	if (facts->status == 404 && at_once && !r->from_server)
		return finding_new(CAUSE_UNKNOWN_MODEL, CONFIDENCE_LIKELY, NULL);
	/* A 502 for a lost connection has no body; one with a body is an older release's own. */
	if (facts->status == 502 && facts->how == LOGS_COMPLETE &&
	    (facts->bytes == START_FAILED_BYTES || (facts->bytes && facts->duration < SEC))) {
		f = finding_new(CAUSE_START_FAILED, CONFIDENCE_LIKELY, NULL);
		finding_summary(
			f,
			"llama-swap could not start a model. This release gives the reason only to the client.");
		finding_fix(
			f,
			"Read the reply's body, or send the request again with llamavet replay.");
		return f;
	}
	return unexplained_finding(r,
				   is_unrouted(r) ? NULL : model);
}

/* The fault that a request only suffers from, along with others. */
static struct fault *lasting_fault(const struct site *site, const struct request *r)
{
	const int status = r->facts.status;

	if (r->during_stop && (request_failed(r) || r->facts.how == LOGS_CLIENT_LEFT))
		return last_fault(site, r, CAUSE_PROXY_STOPPED);
	if (r->stale_config && (status == 404 || is_unrouted(r)))
		return last_fault(site, r, CAUSE_CONFIG_ERROR);
	return NULL;
}

static void cite_request(const struct request *r, struct finding *f)
{
	if (f->evidence.n >= 6)
		return;
	array_foreach(line, r->mark_lines)
		quote_cite(line, f);
	quote_cite(&r->line, f);
}

static struct group *report_fault(struct judge *j, struct site *site, struct fault *fault)
{
	struct group *g = fold(j, site, fault_finding(fault), !fault->reported);

	fault->reported = true;
	return g;
}

static void judge_request(struct judge *j, struct site *site, struct request *r,
			  struct fault *fault, enum pass pass)
{
	CLEANUP(finding_freep) struct finding *own = NULL;
	struct finding *f = NULL;
	struct group *g = NULL;

	fault = lasting_fault(site, r) ?: fault;

	struct life *life =
		fault && fault->claim.cause != CAUSE_UNEXPLAINED ? NULL : culprit(site, r, pass);

	if (!life && !fault && r->life && r->facts.how == LOGS_CLIENT_LEFT &&
	    life_hang_verdict(site, r->life, r, j->following))
		life = r->life;
	if (life) {
		life_hold(&r->life, life);
		r->facts.model_guessed = false;
		if (!life->reported)
			cite_request(r, life->finding);
		g = report_life(j, site, life);
		f = life->finding;
		if (fault)
			fault->explained = true;
	} else if (fault && !fault->explained) {
		f = fault_finding(fault);
		fault->matched = true;
		if (!fault->reported)
			cite_request(r, f);
		g = report_fault(j, site, fault);
	} else if ((r->facts.how != LOGS_CUT && (own = timeout_verdict(site, r))) ||
		   (request_failed(r) && (own = status_finding(r)))) {
		finding_seen(own, wall_time(r->line.at.time));
		cite_request(r, own);
		g = fold(j, site, f = own, true);
	}
	if (g)
		fold_hit(g, r);
	if (g && (!r->from_server || r->facts.status))
		totals_of(j, site, r->life)->failed_requests++;
	totals_keep_request(j, r, f);
}

static void judge_requests(struct judge *j, struct site *site, uint64_t horizon, enum pass pass)
{
	AUTOFREE struct fault **faults = xcalloc(site->requests.n + 1, sizeof(*faults));
	size_t kept = 0;

	pair_faults(site, faults);
	for (size_t i = 0; i < site->requests.n; i++) {
		struct request *r = &site->requests.items[i];

		if (r->line.at.seq > horizon) {
			site->requests.items[kept++] = *r;
			continue;
		}
		if (!r->dropped && !judge_hides(j, site))
			judge_request(j, site, r, faults[i], pass);
		life_hold(&r->life, NULL);
	}
	site->requests.n = kept;
}

static void judge_faults(struct judge *j, struct site *site, uint64_t horizon)
{
	size_t kept = 0;

	vec_foreach(fault, &site->faults) {
		if (fault->claim.line.at.seq > horizon && !fault->estimated) {
			site->faults.items[kept++] = *fault;
			continue;
		}
		if (fault->counts && !fault->explained && !fault->reported && !judge_hides(j, site))
			report_fault(j, site, fault);
		life_hold(&fault->life, NULL);
		finding_free(fault->finding);
	}
	site->faults.n = kept;
}

static void report_no_gpu(struct judge *j, struct site *site, struct life *life)
{
	const struct claim *no_gpu = &life->output.no_gpu;
	CLEANUP(finding_freep) struct finding *f = claim_finding(no_gpu, life_name(life));

	/* Where it fails for another reason, that is the news. */
	f->severity = life->finding && life->finding->cause != CAUSE_START_FAILED &&
				      life->finding->cause != CAUSE_UPSTREAM_CRASH
			      ? STATUS_WARNING
			      : f->severity;
	finding_seen(f, wall_time(no_gpu->line.at.time ?: life->start.time));
	quote_cite(&no_gpu->line, f);
	fold(j, site, f, true);
	life->no_gpu_reported = true;
}

static void judge_life(struct judge *j, struct site *site, struct life *life, uint64_t horizon,
		       enum pass pass)
{
	const bool settled =
		MAX(life->end.seq, life_failure_moment(life).seq) <= horizon || life->tie;

	if (!settled || (pass == PASS_MAKE_ROOM && life->state != LIFE_ENDED))
		return;
	life_verdict(site, life, pass);
	if (judge_hides(j, site))
		return;
	if (life->finding && life->failure_counts && !life->reported)
		report_life(j, site, life);
	if (life->output.no_gpu.cause && life->no_gpu_counts && !life->no_gpu_reported &&
	    (pass == PASS_FINAL || life->state != LIFE_STARTING))
		report_no_gpu(j, site, life);
	if (life->thrashed && life->ready_counts && !life->thrash_reported &&
	    (life->requests || pass != PASS_SETTLED)) {
		fold_thrash(j, site, life);
		life->thrash_reported = true;
	}
}

static void drop_lives(struct judge *j, struct site *site, uint64_t horizon, enum pass pass)
{
	size_t kept = 0;

	vec_foreach(item, &site->lives) {
		struct life *life = *item;

		if (pass != PASS_FINAL &&
		    (life->state != LIFE_ENDED || life->end.seq > horizon || life->users)) {
			site->lives.items[kept++] = life;
			continue;
		}
		totals_add_life(j, site, life);
		finding_free(life->finding);
		free(life);
	}
	site->lives.n = kept;
}

void judge_site(struct judge *j, struct site *site, uint64_t horizon, enum pass pass)
{
	if (site->unlogged.line.at.seq <= horizon)
		track_unlogged(site);
	if (pass == PASS_FINAL && site->stop.line.at.seq && !site->stop.orderly &&
	    !site->stop.reported)
		track_harmful_stop(site, CONFIDENCE_POSSIBLE, NULL);
	for (size_t i = 0; i + LIVES_KEPT_OPEN < site->lives.n && pass != PASS_FINAL; i++)
		if (site->lives.items[i]->state != LIFE_ENDED && !site->lives.items[i]->users)
			site->lives.items[i]->state = LIFE_ENDED;

	judge_requests(j, site, horizon, pass);
	vec_foreach(life, &site->lives)
		judge_life(j, site, *life, horizon, pass);
	judge_faults(j, site, horizon);
	drop_lives(j, site, horizon, pass);
}
