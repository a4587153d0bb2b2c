/* Plans what points at a model: presets, settings and the connection's list of ids. */
#include "registry/grants.h"
#include "registry/planner.h"

static const struct model_setting {
	const char *key;
	const char *title;
	bool is_list;  /* ids joined by commas */
	bool harmless; /* an id that names nothing does no harm there */
} model_settings[] = {
	{"ui.default_models", "default model", .is_list = true},
	{"ui.default_pinned_models", "pinned model", .is_list = true},
	{"ui.model_order_list", "place in the list", .harmless = true},
	{"task.model.default", "local task model"},
	{"task.model.external", "task model"},
};

static bool is_preset(const struct planner *p, const char *id)
{
	const struct row *row = registry_row(p->reg, id);

	return row && row_base(row) && !lineup_offer(p->lineup, id);
}

static bool is_gone(const struct planner *p, const char *id)
{
	return !is_preset(p, id) && lineup_standing(p->lineup, id, NULL) == STANDING_GONE;
}

static bool is_unknown(const struct planner *p, const char *id)
{
	return !is_preset(p, id) && lineup_standing(p->lineup, id, NULL) == STANDING_UNKNOWN;
}

/* Why a chat with that id would fail although nothing is provably gone; NULL if it would not. */
static const char *obstacle(const struct planner *p, const char *id)
{
	const struct offer *offer = lineup_offer(p->lineup, id);
	const struct row *row = registry_row(p->reg, id);

	if (row && !row_is_active(row) && !planner_may_restore(p, row))
		return "is switched off";
	if (offer && !offer->shared && !planner_will_offer(p, offer))
		return offer->listed	 ? "is not on the connection's list of ids"
		       : offer->alias_of ? "is an alias, which Open WebUI is not offered"
					 : "is unlisted, so Open WebUI is not offered it";
	if (p->reg->asked && !registry_found(p->reg, id) && is_unknown(p, id))
		return "is served by no connection";
	return NULL;
}

/* From 0.9 a preset works only for those who may use its base. */
static void check_base_access(struct planner *p, const struct row *preset, const char *base)
{
	const struct row *row = registry_row(p->reg, base);

	if (lineup_offer(p->lineup, base) &&
	    !grants_cover(row ? row_grants(row) : p->grants, row_grants(preset)))
		plan_remark(p->plan, REASON_BASE_CLOSED, preset->id, xasprintf("on %s", base));
}

static void plan_preset(struct planner *p, const struct row *row)
{
	struct changes *changes = &p->plan->changes;
	const char *base = planner_successor(p, row_base(row));
	const bool moves = base != row_base(row);
	const bool active = row_is_active(row);

	if (moves)
		changes_add_field(changes, ACTION_REPOINT, row, "base_model_id",
				  cJSON_CreateString(base), "preset, from %s to %s", row_base(row),
				  base);
	if (is_gone(p, base)) {
		if (active)
			changes_add_field(changes, ACTION_DISABLE, row, "is_active",
					  cJSON_CreateFalse(), "preset on %s, which is gone", base);
		return;
	}

	const char *problem = obstacle(p, base);
	const bool served = lineup_offer(p->lineup, base);

	if (!active && !problem && (moves || served) && planner_may_restore(p, row))
		changes_add_field(changes, ACTION_RESTORE, row, "is_active", cJSON_CreateTrue(),
				  "preset on %s, which is served", base);
	else if (active && problem)
		plan_remark(p->plan, REASON_DANGLING, row->id,
			    xasprintf("preset on %s, which %s", base, problem));
	else if (active && is_unknown(p, base))
		plan_remark(p->plan, REASON_ORPHAN, row->id, xasprintf("preset on %s", base));
	else if (active)
		check_base_access(p, row, base);
}

void plan_presets(struct planner *p)
{
	vec_foreach(row, &p->reg->rows)
		if (is_preset(p, row->id))
			plan_preset(p, row);
}

/* Whether the id is gone, or is a preset whose base is. */
static bool leads_nowhere(const struct planner *p, const char *id)
{
	if (is_preset(p, id))
		id = planner_successor(p, row_base(registry_row(p->reg, id)));
	return is_gone(p, id);
}

static void setting_ids(const struct model_setting *setting, const cJSON *value, struct strv *ids)
{
	if (cJSON_IsString(value))
		strv_split(ids, value->valuestring, setting->is_list ? "," : "");
	json_foreach(item, value)
		if (cJSON_IsString(item))
			strv_push(ids, item->valuestring);
}

static cJSON *setting_value(const cJSON *old, const struct strv *ids)
{
	if (cJSON_IsArray(old)) {
		cJSON *array = must_exist(cJSON_CreateArray());

		vec_foreach(id, ids)
			json_add_string(array, NULL, *id);
		return array;
	}

	AUTOFREE char *joined = strv_join(ids, ",");

	return must_exist(cJSON_CreateString(joined));
}

static void check_setting(struct planner *p, const struct model_setting *setting, const char *id)
{
	const char *problem = obstacle(p, id);

	if (problem)
		plan_remark(p->plan, REASON_DANGLING, id,
			    xasprintf("the %s, but %s", setting->title, problem));
	else if (is_unknown(p, id))
		plan_remark(p->plan, REASON_ORPHAN, id, xasprintf("the %s", setting->title));
}

static void plan_setting(struct planner *p, const struct model_setting *setting)
{
	const cJSON *value = json_get(p->reg->settings, setting->key);
	CLEANUP(strv_done) struct strv ids = {0}, kept = {0};
	CLEANUP(strbuf_done) struct strbuf edits = {0};

	setting_ids(setting, value, &ids);
	vec_foreach(item, &ids) {
		const char *old = strip(*item), *id = planner_successor(p, old);

		if (!*id)
			continue;
		if (!setting->harmless && leads_nowhere(p, id)) {
			strbuf_separate(&edits, ", ");
			strbuf_printf(&edits, "drop %s", id);
			continue;
		}
		if (id != old) {
			strbuf_separate(&edits, ", ");
			strbuf_printf(&edits, "%s for %s", id, old);
		}
		if (!setting->harmless)
			check_setting(p, setting, id);
		if (!strv_contains(&kept, id))
			strv_push(&kept, id);
	}
	if (edits.len)
		changes_add(&p->plan->changes, ACTION_SET, setting->key,
			    must_exist(cJSON_Duplicate(value, true)), setting_value(value, &kept),
			    "%s: %s", setting->title, edits.data);
}

void plan_settings(struct planner *p)
{
	array_foreach(setting, model_settings)
		plan_setting(p, setting);
}

void plan_id_list(struct planner *p)
{
	const struct connection *c = p->lineup->connection;
	const cJSON *configs = json_get(p->reg->settings, KEY_CONNECTIONS);
	CLEANUP(strv_done) struct strv kept = {0};
	CLEANUP(strbuf_done) struct strbuf edits = {0};

	vec_foreach(upstream, &c->ids) {
		AUTOFREE char *id = connection_model_id(c, *upstream);

		if (p->lineup->sure && is_unknown(p, id))
			plan_remark(p->plan, REASON_DANGLING, id,
				    xstrdup("on the connection's list of ids, but llama-swap does "
					    "not list it; if it is unlisted, use --config"));
		if (is_gone(p, id)) {
			strbuf_separate(&edits, ", ");
			strbuf_printf(&edits, "drop %s", *upstream);
		} else {
			strv_push(&kept, *upstream);
		}
	}
	vec_foreach(upstream, &p->admitted) {
		strbuf_separate(&edits, ", ");
		strbuf_printf(&edits, "add %s", *upstream);
		strv_push(&kept, *upstream);
	}
	/* An empty list lets every model through, so the last ids stay, with their rows off. */
	if (!edits.len || !kept.n)
		return;

	const cJSON *list = json_get(json_get(configs, c->key), "model_ids");

	changes_add(&p->plan->changes, ACTION_SET, KEY_CONNECTIONS,
		    must_exist(cJSON_Duplicate(list, true)), setting_value(list, &kept),
		    "the connection's list of ids: %s", edits.data)
		->connection = xstrdup(c->key);
}
