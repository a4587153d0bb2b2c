/* The one sentence that a replay comes down to. */
#include "base/interrupt.h"
#include "replay/replay.h"

const struct leg *replay_first_failure(const struct replay *r)
{
	vec_foreach(leg, &r->legs)
		if (leg->failed)
			return leg;
	return NULL;
}

static void add_times(struct strbuf *b, const struct leg *leg)
{
	if (leg->runs.n > 1)
		strbuf_printf(b, ", %zu of %zu times", leg->failed ?: leg->runs.n, leg->runs.n);
}

static void conclude_hops(struct strbuf *b, const struct replay *r)
{
	const struct leg *first = replay_first_failure(r);

	if (first) {
		strbuf_printf(b, "the first hop that fails is %s: %s", first->label,
			      first->never_started ? "it did not start"
						   : outcome_name(leg_shown(first)->outcome));
		add_times(b, first);
		return;
	}
	strbuf_puts(b, "complete through ");
	vec_foreach(leg, &r->legs)
		strbuf_printf(b, "%s%s",
			      leg == r->legs.items	  ? ""
			      : leg == vec_last(&r->legs) ? " and "
							  : ", ",
			      leg->label);
}

static void conclude_variants(struct strbuf *b, const struct leg *plain, const struct leg *changed)
{
	const char *change = changed->label;

	if (!plain->failed && !changed->failed)
		strbuf_printf(b, "complete with and without %s", change);
	else if (!plain->failed || !changed->failed)
		strbuf_printf(b, "fails only %s %s", plain->failed ? "without" : "with", change);
	else if (exchanges_alike(leg_shown(plain), leg_shown(changed)))
		strbuf_printf(b, "fails alike with and without %s, so that is not the cause",
			      change);
	else
		strbuf_printf(b, "fails with and without %s, but not in the same way", change);
}

/* The inner hops have answered, so this one's own doing is what is left. */
static void blame_hop(struct finding *f, const struct leg *leg)
{
	static const char *const fixes[HOP_KINDS] = {
		[HOP_SWAP] =
			"Look at the model's filters, proxy and timeouts in llama-swap's config.",
		[HOP_WEBUI] = "Look at Open WebUI's log, its connection to llama-swap (URL, key, "
			      "model ids), the model's filters, and AIOHTTP_CLIENT_TIMEOUT.",
		[HOP_FRONT] = "Look at the proxy's error log, its timeouts and its buffering.",
	};
	const enum cause cause = f->cause;

	finding_evidence(f, "replay", 0, "the same request was complete through %s", leg[-1].label);
	if (cause == CAUSE_UNEXPLAINED || cause == CAUSE_STREAM_CUT ||
	    cause == CAUSE_STREAM_MALFORMED || cause == CAUSE_STREAM_EMPTY ||
	    (leg->hop == HOP_WEBUI && cause == CAUSE_UNKNOWN_MODEL))
		finding_fix(f, "%s", fixes[leg->hop]);
}

void replay_conclude(struct replay *r)
{
	const struct leg *first = replay_first_failure(r);
	struct strbuf b = {0};

	r->report.undecided = interrupted();
	if (!first && interrupted()) {
		strbuf_puts(&b, "interrupted; nothing had failed until then");
	} else if (r->options->hops) {
		conclude_hops(&b, r);
	} else if (first && first->never_started) {
		strbuf_puts(&b, "llama-server did not start");
	} else if (r->options->compare && r->legs.n == 2) {
		conclude_variants(&b, &r->legs.items[0], &r->legs.items[1]);
	} else {
		const struct leg *leg = r->legs.items;

		if (first)
			strbuf_printf(&b, "the request to %s failed: %s", hop_table[leg->hop].name,
				      outcome_name(leg_shown(leg)->outcome));
		else
			strbuf_printf(&b, "complete through %s", hop_table[leg->hop].name);
		add_times(&b, leg);
		if (r->options->shrink && !first)
			strbuf_puts(&b, ", so there is nothing to shrink");
	}
	if (r->options->hops && first && first != r->legs.items)
		blame_hop(r->report.findings.items[0], first);
	r->verdict = strbuf_take(&b);
}
