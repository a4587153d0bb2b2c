/* One document is read as a site to plan for, as a ledger, and as an undo file for that site. */
#include "fuzz.h"

#include "../unit/null-store.h"
#include "registry/plan.h"
#include "registry/undo.h"

static void push_strings(struct strv *list, const cJSON *array)
{
	json_foreach(item, array)
		strv_push(list, item->valuestring ?: "");
}

static void plan_and_apply(const cJSON *site, struct registry *reg, const struct ledger *ledger)
{
	CLEANUP(swap_listing_done) struct swap_listing listing = {0};
	CLEANUP(strv_done) struct strv retire = {0}, replace = {0}, share = {0};
	CLEANUP(lineup_done) struct lineup lineup = {0};
	CLEANUP(plan_done) struct plan plan = {0};
	CLEANUP(report_done) struct report report = {0};
	struct match match;

	json_foreach(model, json_get(site, "served")) {
		struct swap_listed *listed = vec_push(&listing.models);

		listed->id = xstrdup(json_string(model, "id") ?: "");
		listed->name = xstrdup(json_string(model, "name") ?: "");
		push_strings(&listed->aliases, json_get(model, "aliases"));
	}
	if (connection_match(reg, "http://127.0.0.1:8080", &listing,
			     json_string(site, "connection"), &match, NULL) < 0)
		return;
	push_strings(&retire, json_get(site, "retire"));
	push_strings(&replace, json_get(site, "replace"));
	push_strings(&share, json_get(site, "share"));
	lineup_make(reg, ledger, match, &listing, &(struct swap_roster){0}, &lineup);

	const struct wishes wishes = {json_string(site, "grant"), retire, replace, share,
				      json_bool(site, "prune", false)};

	if (plan_make(&lineup, &wishes, &plan, NULL) < 0)
		return;
	plan_findings(&plan, &report);
	vec_foreach(c, &plan.changes)
		change_write(c, c->after, &null_store, reg, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(registry_done) struct registry reg = {0};
	CLEANUP(ledger_done) struct ledger ledger = {0};
	CLEANUP(undo_done) struct undo undo = {0};
	AUTOJSON cJSON *site = NULL;
	const char *text = (const char *)data;

	if (json_parse(text, size, &site, NULL) < 0)
		return 0;
	registry_from(&reg, site);
	ledger_parse(text, size, &ledger, NULL);
	plan_and_apply(site, &reg, &ledger);
	undo_parse(text, size, &undo, NULL);
	vec_foreach(c, &undo.changes)
		if (!change_holds(c, c->before, &reg) && change_holds(c, c->after, &reg))
			change_write(c, c->before, &null_store, &reg, NULL);
	return 0;
}
