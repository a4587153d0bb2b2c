/* --grant, --retire, --replace and --share: each is checked before anything is planned. */
#include "registry/grants.h"
#include "registry/planner.h"

static bool is_mentioned(const struct registry *reg, const char *id)
{
	AUTOFREE char *settings = json_format(reg->settings, false);

	vec_foreach(row, &reg->rows)
		if (streq(row->id, id) || streq(row_base(row), id))
			return true;
	for (const char *at = settings; *id && (at = strstr(at + 1, id));)
		if (strchr("\",", at[-1]) && strchr("\",", at[strlen(id)]))
			return true;
	return false;
}

static int read_retire(struct planner *p, const char *typed, struct error *err)
{
	AUTOFREE char *id = lineup_resolve(p->lineup, typed);
	const enum standing standing = lineup_standing(p->lineup, id, NULL);
	const struct row *row = registry_row(p->reg, id);
	const char *objection = NULL;

	if (row && row_base(row))
		objection = "is a preset; name its base model";
	else if (standing == STANDING_SERVED)
		objection = "is still served by llama-swap";
	else if (standing == STANDING_FOREIGN)
		objection = "belongs to another connection or to a function";
	else if (!lineup_has_seen(p->lineup, id) && !is_mentioned(p->reg, id))
		objection = "is nowhere in Open WebUI";
	if (objection)
		return error_set(err, -EINVAL, "--retire: '%s' %s", id, objection);
	strv_take(&p->lineup->disowned, TAKE(id));
	return 0;
}

/* Makes sure that Open WebUI will offer one of llama-swap's names. */
static int admit(struct planner *p, const struct offer *offer, const char *flag, struct error *err)
{
	if (planner_will_offer(p, offer))
		return 0;
	if (!p->lineup->connection->ids.n)
		return error_set(err, -EINVAL, "%s: llama-swap does not list '%s'%s%s", flag,
				 offer->id, offer->alias_of ? "; it is an alias of " : "",
				 offer->alias_of ?: "");
	strv_push(&p->admitted, offer->upstream);
	return 0;
}

static int read_share(struct planner *p, const char *typed, struct error *err)
{
	AUTOFREE char *id = lineup_resolve(p->lineup, typed);
	const struct offer *offer = lineup_offer(p->lineup, id);

	if (!offer)
		return error_set(err, -ENOENT, "--share: llama-swap has no model '%s'", typed);
	if (offer->shared)
		return error_set(err, -EINVAL, "--share: another connection has '%s' too", id);
	strv_push(&p->shared, id);
	return admit(p, offer, "--share", err);
}

static int read_replace(struct planner *p, const char *typed, struct error *err)
{
	const char *equals = strchr(typed, '=');

	if (!equals || equals == typed || !equals[1])
		return error_set(err, -EINVAL, "--replace takes OLD=NEW, not '%s'", typed);

	AUTOFREE char *old = xstrndup(typed, (size_t)(equals - typed));
	AUTOFREE char *from = lineup_resolve(p->lineup, old);
	AUTOFREE char *to = lineup_resolve(p->lineup, equals + 1);
	const struct offer *offer = lineup_offer(p->lineup, to);

	if (!offer && lineup_standing(p->lineup, to, NULL) != STANDING_FOREIGN)
		return error_set(err, -ENOENT, "--replace: llama-swap has no model '%s'",
				 equals + 1);
	/* A chain or a circle would move things again on every run. */
	vec_foreach(s, &p->successions)
		if (streq(s->from, from) || streq(s->from, to) || streq(s->to, from))
			return error_set(err, -EINVAL, "--replace: %s=%s overlaps with %s=%s", from,
					 to, s->from, s->to);
	if (streq(from, to))
		return error_set(err, -EINVAL, "--replace: '%s' cannot succeed itself", from);
	*vec_push(&p->successions) = (struct succession){TAKE(from), TAKE(to)};
	return offer ? admit(p, offer, "--replace", err) : 0;
}

/* A model that was listed and is now an alias of a listed one has been renamed. */
static void find_renames(struct planner *p)
{
	vec_foreach(old, &p->lineup->offers) {
		const struct offer *target =
			old->alias_of ? lineup_offer(p->lineup, old->alias_of) : NULL;

		if (!target || !target->offered || old->offered || old->shared ||
		    !lineup_has_seen(p->lineup, old->id) ||
		    planner_successor(p, old->id) != old->id)
			continue;

		const char *to = planner_successor(p, target->id);

		*vec_push(&p->successions) = (struct succession){xstrdup(old->id), xstrdup(to),
								 .renamed = to == target->id};
	}
}

static bool needs_grants(const struct planner *p)
{
	vec_foreach(offer, &p->lineup->offers)
		if (planner_keeps_row(p, offer) && !registry_row(p->reg, offer->id))
			return true;
	return p->shared.n;
}

static int read_grant(struct planner *p, const char *who, struct error *err)
{
	AUTOFREE char *prefix = connection_model_id(p->lineup->connection, "");
	const int r = grants_parse(p->reg, prefix, who, &p->grants, err);

	/* like:OLD with --prune deletes its own pattern, and must still bear a second run. */
	return r == -ENOLINK && !needs_grants(p) ? 0 : r;
}

int planner_read_wishes(struct planner *p, const struct wishes *wishes, struct error *err)
{
	int r = 0;

	p->prune = wishes->prune;
	vec_foreach(id, &wishes->retire)
		r = r ?: read_retire(p, *id, err);
	vec_foreach(id, &wishes->share)
		r = r ?: read_share(p, *id, err);
	vec_foreach(pair, &wishes->replace)
		r = r ?: read_replace(p, *pair, err);
	find_renames(p);
	return r ?: read_grant(p, wishes->grant, err);
}
