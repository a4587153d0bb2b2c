/* Plans the rows of llama-swap's own models, and runs the other steps in order. */
#include "registry/grants.h"
#include "registry/planner.h"

const char *planner_successor(const struct planner *p, const char *id)
{
	vec_foreach(s, &p->successions)
		if (streq(s->from, id))
			return s->to;
	return id;
}

bool planner_will_offer(const struct planner *p, const struct offer *offer)
{
	return offer->offered || strv_contains(&p->admitted, offer->upstream);
}

bool planner_may_restore(const struct planner *p, const struct row *row)
{
	return ledger_switched_off(p->lineup->ledger, row->id) ||
	       strv_contains(&p->shared, row->id);
}

bool planner_refuses_id(const struct planner *p, const char *id)
{
	return p->reg->strict_ids && (strpbrk(id, WHITESPACE) || strlen(id) > 256);
}

bool planner_keeps_row(const struct planner *p, const struct offer *offer)
{
	return (offer->listed || planner_will_offer(p, offer)) && !offer->shared &&
	       !planner_refuses_id(p, offer->id);
}

/* Whether a person chose the row's name, rather than Open WebUI or an earlier sync. */
static bool is_named_by_hand(const struct planner *p, const struct row *row)
{
	const char *name = json_string(row->json, "name");

	return !isempty(name) && !streq(name, row->id) &&
	       !ledger_has_name(p->lineup->ledger, row->id, name);
}

static const struct row *row_before_rename(const struct planner *p, const char *id)
{
	vec_foreach(s, &p->successions) {
		const struct row *row = s->renamed ? registry_row(p->reg, s->from) : NULL;

		if (row && !row_base(row) && streq(s->to, id))
			return row;
	}
	return NULL;
}

static cJSON *copy_or_empty(const struct row *row, const char *field)
{
	const cJSON *value = row ? json_get(row->json, field) : NULL;

	return value && !cJSON_IsNull(value) ? cJSON_Duplicate(value, true) : cJSON_CreateObject();
}

/* A renamed model keeps all that people set on it; a new one gets only what was asked for. */
static void plan_new_row(struct planner *p, const struct offer *offer)
{
	const struct row *old = row_before_rename(p, offer->id);
	cJSON *row = must_exist(cJSON_CreateObject());
	cJSON *grants = json_add_array(row, "access_grants");

	json_add_string(row, "id", offer->id);
	json_add_string(row, "name",
			old && is_named_by_hand(p, old) ? json_string(old->json, "name")
							: offer->name ?: offer->id);
	json_add_string(row, "base_model_id", NULL);
	json_add_bool(row, "is_active", !old || row_is_active(old));
	json_add(row, "params", copy_or_empty(old, "params"));
	json_add(row, "meta", copy_or_empty(old, "meta"));
	if (old)
		grants_extend(grants, row_grants(old));
	if (!old || strv_contains(&p->shared, offer->id))
		grants_extend(grants, p->grants);

	AUTOFREE char *who = grants_describe(p->reg, grants);

	if (old)
		changes_add(&p->plan->changes, ACTION_RENAME, offer->id, NULL, row,
			    "takes over the row of %s, now its alias; for %s", old->id, who);
	else
		changes_add(&p->plan->changes, ACTION_ADD, offer->id, NULL, row, "for %s", who);
}

static void plan_share(struct planner *p, const struct row *row)
{
	AUTOJSON cJSON *grants = must_exist(cJSON_Duplicate(row_grants(row), true));
	AUTOFREE char *who = grants_describe(p->reg, p->grants);

	grants_extend(grants, p->grants);
	if (!grants_cover(row_grants(row), grants))
		changes_add_field(&p->plan->changes, ACTION_SHARE, row, "access_grants",
				  TAKE(grants), "with %s", who);
}

static void plan_existing_row(struct planner *p, const struct offer *offer, const struct row *row)
{
	struct changes *changes = &p->plan->changes;
	const char *name = json_string(row->json, "name");

	if (!row_is_active(row) && planner_may_restore(p, row)) {
		AUTOFREE char *who = grants_describe(p->reg, row_grants(row));

		changes_add_field(changes, ACTION_RESTORE, row, "is_active", cJSON_CreateTrue(),
				  "llama-swap serves it; for %s, as before", who);
	}
	if (offer->name && name && !streq(name, offer->name) && !is_named_by_hand(p, row))
		changes_add_field(changes, ACTION_RENAME, row, "name",
				  cJSON_CreateString(offer->name), "from \"%s\" to \"%s\"", name,
				  offer->name);
	if (strv_contains(&p->shared, row->id))
		plan_share(p, row);
}

static void plan_served(struct planner *p)
{
	vec_foreach(offer, &p->lineup->offers) {
		const struct row *row = registry_row(p->reg, offer->id);

		if (!planner_keeps_row(p, offer))
			continue;
		if (!row)
			plan_new_row(p, offer);
		else if (!row_base(row))
			plan_existing_row(p, offer, row);
	}
}

static void plan_departed(struct planner *p)
{
	vec_foreach(row, &p->reg->rows) {
		const char *proof = NULL;

		if (row_base(row))
			continue;

		const enum standing standing = lineup_standing(p->lineup, row->id, &proof);

		if (standing == STANDING_GONE && p->prune)
			changes_add(&p->plan->changes, ACTION_DELETE, row->id,
				    must_exist(cJSON_Duplicate(row->json, true)), NULL,
				    "gone from llama-swap (%s)", proof);
		else if (standing == STANDING_GONE && row_is_active(row))
			changes_add_field(&p->plan->changes, ACTION_RETIRE, row, "is_active",
					  cJSON_CreateFalse(), "gone from llama-swap (%s)", proof);
		else if (standing == STANDING_UNKNOWN && row_is_active(row))
			plan_remark(p->plan, REASON_ORPHAN, row->id, NULL);
	}
}

static void planner_done(struct planner *p)
{
	vec_foreach(s, &p->successions) {
		free(s->from);
		free(s->to);
	}
	vec_done(&p->successions);
	strv_done(&p->shared);
	strv_done(&p->admitted);
	cJSON_Delete(p->grants);
}

int plan_make(struct lineup *lineup, const struct wishes *wishes, struct plan *plan,
	      struct error *err)
{
	CLEANUP(planner_done) struct planner p = {lineup, lineup->reg, plan};
	const int r = planner_read_wishes(&p, wishes, err);

	if (r < 0)
		return r;
	/* What is new comes before what points at it, and what goes comes last. */
	plan_served(&p);
	plan_id_list(&p);
	plan_presets(&p);
	plan_settings(&p);
	plan_departed(&p);
	plan_explain(&p);
	return 0;
}

void plan_remark(struct plan *plan, enum reason reason, const char *id, char *detail)
{
	*vec_push(&plan->remarks) = (struct remark){reason, xstrdup(id), detail};
}

void plan_done(struct plan *plan)
{
	changes_done(&plan->changes);
	vec_foreach(remark, &plan->remarks) {
		free(remark->id);
		free(remark->detail);
	}
	vec_done(&plan->remarks);
}
