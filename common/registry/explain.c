/* Why users cannot see a model, and which of a plan's contents count as drift. */
#include "registry/grants.h"
#include "registry/planner.h"

#define MAX_EVIDENCE 10

/* clang-format off */
const struct reason_info reason_table[REASON_COUNT] = {
	[REASON_CONNECTION_OFF] = {"connection-off", CAUSE_MODELS_UNREACHABLE,
		"The connection is switched off; see Admin Settings, Connections."},
	[REASON_UNREACHABLE] = {"unreachable", CAUSE_MODELS_UNREACHABLE,
		"Open WebUI gets no models from the connection; check its URL and key."},
	[REASON_SHARED_ID] = {"shared-id", CAUSE_NONE,
		"Another connection or a preset has the same id; give the connection a prefix."},
	[REASON_BAD_ID] = {"bad-id", CAUSE_NONE,
		"Open WebUI takes no id with a space or over 256 characters; rename it in llama-swap."},
	[REASON_ID_LIST] = {"id-list", CAUSE_NONE,
		"Not on the connection's list of model ids; --share ID puts it there."},
	[REASON_INACTIVE] = {"inactive", CAUSE_NONE,
		"The row is switched off; --share ID switches it on."},
	[REASON_CACHE] = {"cache", CAUSE_NONE,
		"Open WebUI's cached list is older than the model."},
	[REASON_NO_ROW] = {"no-row", CAUSE_NONE,
		"Without a row only admins see a model."},
	[REASON_HIDDEN] = {"hidden", CAUSE_NONE,
		"Hidden from the selector; see Admin Settings, Models."},
	[REASON_NO_GRANT] = {"no-grant", CAUSE_NONE,
		"Nobody is granted access; use --share ID --grant WHO."},
	[REASON_LIMITED] = {"limited", CAUSE_NONE,
		"Only some users are granted access."},
	[REASON_BASE_CLOSED] = {"base-closed", CAUSE_NONE,
		"From Open WebUI 0.9, a preset fails for those who may not use its base model; use "
		"--share BASE --grant like:PRESET."},
	[REASON_DANGLING] = {"dangling", CAUSE_DANGLING_MODEL,
		"Chats that use it fail; use --replace OLD=NEW, or --retire OLD."},
	[REASON_ORPHAN] = {"orphan", CAUSE_NONE,
		"Not in llama-swap, and may be another connection's; if not, use --retire ID."},
};
/* clang-format on */

static bool is_hidden(const struct row *row)
{
	AUTOJSON cJSON *meta = row_field(row->json, "meta");

	return json_bool(meta, "hidden", false);
}

static bool is_unreachable(const struct planner *p)
{
	vec_foreach(found, &p->reg->found)
		if (found->source == p->lineup->connection->index ||
		    (found->source != SOURCE_OTHER && lineup_offer(p->lineup, found->id)))
			return false;
	return p->reg->asked;
}

static bool is_stale(const struct planner *p, const char *id, const struct row *row)
{
	const struct found *found = registry_found(p->reg, id);

	/* Where admins are subject to grants, a private model is missing from our list anyway. */
	if (found && row && !grants_are_public(row_grants(row)))
		return false;
	return p->reg->asked && !(found && found->cached);
}

/* The first thing that keeps users from the model; REASON_COUNT if nothing does. */
static enum reason obstacle(const struct planner *p, const struct offer *offer,
			    const struct row *row)
{
	if (offer->shared || (row && row_base(row)))
		return REASON_SHARED_ID;
	if (!offer->offered)
		return REASON_ID_LIST;
	if (row && !row_is_active(row))
		return REASON_INACTIVE;
	if (is_stale(p, offer->id, row))
		return REASON_CACHE;
	if (!row)
		return planner_refuses_id(p, offer->id) ? REASON_BAD_ID : REASON_NO_ROW;
	if (is_hidden(row))
		return REASON_HIDDEN;
	if (grants_cover(NULL, row_grants(row)))
		return REASON_NO_GRANT;
	return grants_are_public(row_grants(row)) ? REASON_COUNT : REASON_LIMITED;
}

void plan_explain(struct planner *p)
{
	const enum reason for_all = !p->lineup->connection->enabled ? REASON_CONNECTION_OFF
				    : is_unreachable(p)		    ? REASON_UNREACHABLE
								    : REASON_COUNT;
	bool stale = false;

	vec_foreach(offer, &p->lineup->offers) {
		if (!offer->listed && !offer->offered)
			continue;

		const struct row *row = registry_row(p->reg, offer->id);
		const enum reason reason =
			for_all == REASON_COUNT ? obstacle(p, offer, row) : for_all;

		/* Without the cache, a model that is not found yet will be within a second. */
		stale |= reason == REASON_CACHE && (registry_found(p->reg, offer->id) ||
						    json_bool(p->reg->settings, KEY_CACHE, false));
		if (reason != REASON_COUNT)
			plan_remark(p->plan, reason, offer->id,
				    reason == REASON_LIMITED
					    ? grants_describe(p->reg, row_grants(row))
					    : NULL);
	}
	if (stale)
		changes_add(&p->plan->changes, ACTION_REFRESH, "cache", NULL, NULL,
			    "Open WebUI's list of models is out of date");
}

static void add_evidence(struct report *report, enum cause cause, const char *what, const char *id,
			 const char *detail)
{
	struct finding *f = report_find(report, cause, NULL);

	if (f)
		f->count++;
	else
		f = report_add(report, cause, CONFIDENCE_PROVED, NULL);
	if (f->evidence.n < MAX_EVIDENCE)
		finding_evidence(f, "registry", 0, "%s %s%s%s", what, id, detail ? ": " : "",
				 detail ?: "");
}

void plan_findings(const struct plan *plan, struct report *report)
{
	vec_foreach(c, &plan->changes)
		add_evidence(report, CAUSE_REGISTRY_DRIFT, action_names[c->action], c->id,
			     c->detail);
	vec_foreach(remark, &plan->remarks) {
		const struct reason_info *info = &reason_table[remark->reason];

		if (info->cause != CAUSE_NONE)
			add_evidence(report, info->cause, info->name, remark->id, remark->detail);
	}
}
