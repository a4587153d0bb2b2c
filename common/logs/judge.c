/* Goes through a site's requests, lives and faults, and reports each incident once. */
#include "logs/judge.h"

#include "logs/stamp.h"
#include "logs/track.h"

/* A model that has not been heard of while this many others came and went is gone too. */
#define LIVES_KEPT_OPEN 48

static struct group *report_life(struct judge *j, struct site *site, struct life *life)
{
	const bool first = !life->reported;
	struct group *g = fold(j, site, life->finding, first);

	if (first && life->finding->severity == STATUS_CRITICAL)
		fold_death(g, life->finding->last);
	life->reported = true;
	return g;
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
