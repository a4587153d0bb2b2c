/* Sends a reply's request again. A failure that recurs leaves fresh output, which may say why. */
#include "net/url.h"
#include "replay/exchange.h"
#include "triage/turn.h"
#include "webui/request.h"

static int send_again(struct triage *t, const struct chat *chat, const struct message *reply,
		      struct exchange *x, struct diagnosis *d, struct error *err)
{
	const struct swap *swap = t->sources.swap;
	CLEANUP(rebuilt_done) struct rebuilt request = {0};

	if (!swap->api.url)
		return error_set(err, -ESRCH, "%s", swap->api_error.message);

	const int r = request_rebuild(t->sources.webui, chat, reply, &request, err);

	if (r < 0)
		return r;

	AUTOFREE char *gaps = strv_join(&request.gaps, "; ");
	AUTOFREE char *url = url_join(swap->api.url, "/v1/chat/completions");
	AUTOFREE char *body = json_format(request.body, false);

	if (*gaps)
		strv_pushf(&d->notes, "The replay lacks what cannot be rebuilt: %s.", gaps);
	return exchange_run(
		&(struct exchange_call){.url = url, .token = swap->api.key, .body = body}, x, err);
}

/* The cause of the replay's failure, found as for a stored reply but from the live sources. */
static struct finding *cause_of_replay(const struct triage *t, const struct message *reply,
				       const struct exchange *x)
{
	struct triage_sources live = t->sources;
	char nothing[] = "";
	const struct message again = {
		.text = nothing,
		.model = reply->model,
		.state = x->http_status >= 400 ? STATE_HTTP_ERROR : STATE_CUT,
		.fate = FATE_FAILED,
		.error = x->error,
		.http_status = x->http_status,
		.start = x->started,
		.end = x->started + x->duration,
		.end_kind = END_EXACT,
	};

	live.logs = NULL;

	CLEANUP(triage_freep) struct triage *fresh = triage_new(&live);

	return triage_cause(fresh, &again);
}

static void learn(const struct triage *t, const struct message *reply, const struct exchange *x,
		  struct diagnosis *d)
{
	CLEANUP(finding_freep) struct finding *symptom = exchange_finding(x, reply->model);
	struct finding *before = d->report.findings.n ? d->report.findings.items[0] : NULL;

	if (!symptom) {
		if (before && x->outcome == OUTCOME_COMPLETE)
			strv_push(&d->notes, "The same request works now.");
		return;
	}

	CLEANUP(finding_freep) struct finding *now = cause_of_replay(t, reply, x) ?: TAKE(symptom);

	if (before && before->cause == now->cause) {
		strv_push(&d->notes, "The same request fails in the same way now.");
	} else if (before && is_reasonless(before->cause) && !is_reasonless(now->cause)) {
		/* It is proved of the replay; that the chat met the same fault is an inference. */
		now->confidence = MIN(now->confidence, CONFIDENCE_LIKELY);
		now->first = before->first;
		now->count += before->count;
		vec_foreach(e, &now->evidence)
			*vec_push(&d->timeline) =
				(struct evidence){xstrdup(e->source), e->time, xstrdup(e->text)};
		str_set(&d->diff, NULL);
		finding_free(before);
		d->report.findings.items[0] = TAKE(now);
	} else {
		finding_summary(now, "On replay: %s", finding_get_summary(now));
		report_take(&d->report, TAKE(now));
	}
}

void triage_replay(struct triage *t, const struct chat *chat, const struct message *reply,
		   struct diagnosis *d)
{
	CLEANUP(exchange_done) struct exchange x = {0};
	struct error err;

	if (send_again(t, chat, reply, &x, d, &err) < 0) {
		triage_unread(t, "replay", err.message);
		return;
	}
	d->replay = exchange_json(&x);
	*vec_push(&d->timeline) =
		(struct evidence){xstrdup("replay"), x.started, exchange_describe(&x)};
	learn(t, reply, &x, d);
}
