/* What must hold for any plan, tried on random sites. */
#include "test.h"

#include "null-store.h"
#include "registry/grants.h"
#include "registry/plan.h"

#define SITES 1000
#define SWAP_URL "http://127.0.0.1:8080"

static const char *const names[] = {"a", "b", "c", "d", "e"};
static const char *const foreign[] = {"llama3:latest", "gpt-4o", "cloud.a"};
static unsigned short seed[3] = {1, 2, 3};

static size_t below(size_t n)
{
	return (size_t)nrand48(seed) % n;
}

#define ANY(array) (array)[below(ARRAY_SIZE(array))]

struct site {
	cJSON *json;
	struct swap_listing listing;
	struct wishes wishes;
	const char *prefix;
};

static char *any_id(const struct site *s)
{
	return below(5) ? xasprintf("%s%s", s->prefix, ANY(names)) : xstrdup(ANY(foreign));
}

static void add_row(struct site *s, const char *id, const char *base)
{
	static const char *const controls[] = {"null", "{}", "{\"read\":{\"group_ids\":[\"g\"]}}"};
	cJSON *row = json_add_object(json_get(s->json, "rows"), NULL);

	json_add_string(row, "id", id);
	json_add_string(row, "name", below(2) ? id : "By hand");
	json_add_string(row, "base_model_id", base);
	json_add_string(row, "params", "{\"system\": \"Keep me.\"}");
	json_add_string(row, "access_control", ANY(controls));
	json_add_bool(row, "is_active", below(4));
}

static void add_settings(struct site *s)
{
	cJSON *settings = json_add_object(s->json, "settings");
	cJSON *urls = json_add_array(settings, "openai.api_base_urls");
	cJSON *configs = json_add_object(settings, KEY_CONNECTIONS);
	cJSON *ours = json_add_object(configs, "0"), *ids = json_add_array(ours, "model_ids");
	AUTOFREE char *first = any_id(s), *second = any_id(s);
	AUTOFREE char *both = xasprintf("%s,%s", first, second);

	json_add_string(urls, NULL, SWAP_URL "/v1");
	json_add_string(ours, "prefix_id", *s->prefix ? "gpu" : "");
	for (size_t n = below(3) ? 0 : 3; n > 0; n--)
		json_add_string(ids, NULL, ANY(names));
	json_add_string(urls, NULL, "https://example.com/v1");
	json_add_string(json_add_object(configs, "1"), "prefix_id", "cloud");
	json_add_bool(json_get(configs, "1"), "enable", below(2));
	json_add_string(settings, "ui.default_models", both);
	json_add_string(settings, "task.model.external", second);
}

static void site_make(struct site *s)
{
	*s = (struct site){cJSON_CreateObject(), .prefix = below(2) ? "gpu." : ""};
	json_add_array(s->json, "rows");
	add_settings(s);
	array_foreach(name, names) {
		AUTOFREE char *id = xasprintf("%s%s", s->prefix, *name), *base = any_id(s);
		AUTOFREE char *preset = xasprintf("preset-%s", *name);

		if (below(3))
			add_row(s, id, NULL);
		if (below(2))
			add_row(s, preset, base);
		if (below(2) || name == names)
			*vec_push(&s->listing.models) = (struct swap_listed){
				xstrdup(*name), xstrdup(below(2) ? "Named" : "")};
	}
	array_foreach(id, foreign)
		add_row(s, *id, NULL);
	s->wishes.prune = !below(3);
	if (below(2))
		strv_pushf(&s->wishes.replace, "%s%s=%sa", s->prefix, names[1 + below(4)],
			   s->prefix);
}

static void site_done(struct site *s)
{
	cJSON_Delete(s->json);
	swap_listing_done(&s->listing);
	strv_done(&s->wishes.replace);
}

static void make_plan(const struct site *s, const struct registry *reg, struct plan *plan)
{
	CLEANUP(lineup_done) struct lineup lineup = {0};
	const struct ledger ledger = {0};
	struct match match;

	assert_int_equal(connection_match(reg, SWAP_URL, &s->listing, NULL, &match, NULL), 0);
	lineup_make(reg, &ledger, match, &s->listing, &(struct swap_roster){.complete = true},
		    &lineup);
	assert_int_equal(plan_make(&lineup, &s->wishes, plan, NULL), 0);
}

/* The connections are derived when a registry is read, so a second plan needs a second reading. */
static void read_again(const struct registry *reg, struct registry *ret)
{
	AUTOJSON cJSON *site = cJSON_CreateObject();
	cJSON *rows = json_add_array(site, "rows");

	json_add(site, "settings", cJSON_Duplicate(reg->settings, true));
	vec_foreach(row, &reg->rows)
		json_add(rows, NULL, cJSON_Duplicate(row->json, true));
	registry_from(ret, site);
}

static void check_nothing_gained_or_lost(const struct site *s, const struct registry *start,
					 const struct registry *now)
{
	vec_foreach(row, &now->rows) {
		const struct row *old = registry_row(start, row->id);

		assert_true(grants_equal(row_grants(row), old ? row_grants(old) : NULL));
		assert_true(!old || row_is_active(old) || !row_is_active(row));
		if (old && streq(json_string(old->json, "name"), "By hand"))
			assert_string_equal(json_string(row->json, "name"), "By hand");
	}
	vec_foreach(old, &start->rows)
		assert_true(registry_row(now, old->id) || (s->wishes.prune && !row_base(old)));
	array_foreach(id, foreign)
		assert_true(cJSON_Compare(registry_row(start, *id)->json,
					  registry_row(now, *id)->json, true));
	assert_int_equal(!start->connections.items[0].ids.n, !now->connections.items[0].ids.n);
}

static size_t check_site(const struct site *s)
{
	CLEANUP(registry_done) struct registry start = {0}, reg = {0}, now = {0};
	CLEANUP(plan_done) struct plan plan = {0}, second = {0};

	registry_from(&start, s->json);
	registry_from(&reg, s->json);
	make_plan(s, &reg, &plan);
	vec_foreach(c, &plan.changes) {
		assert_true(change_holds(c, c->before, &reg));
		change_write(c, c->after, &null_store, &reg, NULL);
	}

	read_again(&reg, &now);
	check_nothing_gained_or_lost(s, &start, &now);
	make_plan(s, &now, &second);
	vec_foreach(c, &second.changes)
		fail_msg("a second run would %s %s: %s", action_names[c->action], c->id, c->detail);

	for (size_t i = plan.changes.n; i-- > 0;) {
		const struct change *c = &plan.changes.items[i];

		assert_true(change_holds(c, c->after, &reg));
		change_write(c, c->before, &null_store, &reg, NULL);
	}
	assert_true(cJSON_Compare(reg.settings, start.settings, true));
	assert_int_equal(reg.rows.n, start.rows.n);
	for (size_t i = 0; i < reg.rows.n; i++)
		assert_true(cJSON_Compare(reg.rows.items[i].json, start.rows.items[i].json, true));
	return plan.changes.n;
}

TEST(plans_are_safe_final_and_reversible)
{
	size_t changes = 0;

	for (int i = 0; i < SITES; i++) {
		CLEANUP(site_done) struct site s;

		site_make(&s);
		changes += check_site(&s);
	}
	assert_true(changes > SITES);
}

RUN_TESTS(cmocka_unit_test(plans_are_safe_final_and_reversible))
