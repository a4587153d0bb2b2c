/* A run from start to end: open the sources, plan, write, and look again. */
#include "registry/sync.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "registry/undo.h"

struct run {
	const struct settings *settings;
	char *dir; /* of the ledger and the undo files */
	int lock;
	struct ledger ledger;
	struct swap_listing listing;
	struct swap_roster roster;
	struct store *store;
	struct registry reg;
	struct lineup lineup;
};

static void run_done(struct run *run)
{
	lineup_done(&run->lineup);
	registry_done(&run->reg);
	store_closep(&run->store);
	swap_roster_done(&run->roster);
	swap_listing_done(&run->listing);
	ledger_done(&run->ledger);
	closep(&run->lock);
	free(run->dir);
}

#define RUN(name, with) CLEANUP(run_done) struct run name = {.settings = (with), .lock = -1}

static int load_ledger(struct run *run, struct error *err)
{
	return settings_state_path(run->settings, "sync", &run->dir, err)
		       ?: ledger_load(run->dir, &run->ledger, err);
}

/* Waits for any other sync of this user to end. */
static int lock_state(struct run *run, struct error *err)
{
	AUTOFREE char *dir = NULL;
	const int r = settings_state_path(run->settings, "sync", &dir, err)
			      ?: mkdir_parents(dir, 0700, err);

	if (r < 0)
		return r;
	run->lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (run->lock < 0 || flock(run->lock, LOCK_EX) < 0)
		return error_errno(err, "cannot lock %s", dir);
	return load_ledger(run, err);
}

static int open_store(struct run *run, struct error *err)
{
	const int r = store_open(run->settings, &run->store, err);

	if (r == 0)
		run->ledger.webui = run->store->name;
	return r;
}

static int list_models(struct run *run, const struct swap *swap, struct error *err)
{
	if (!swap->api.url)
		return error_set(err, -EDESTADDRREQ, "cannot find llama-swap: %s",
				 swap->api_error.message);

	const int r = swap_list_models(&swap->api, &run->listing, err);

	if (r < 0)
		return error_wrap(err, r, "cannot list llama-swap's models");
	if (!run->listing.models.n)
		return error_set(
			err, -ENODATA,
			"llama-swap at %s lists no models, which is no reason to retire any",
			swap->api.url);
	swap_roster_read(swap, &run->roster);
	run->ledger.swap_url = swap->api.url;
	return 0;
}

static int make_plan(struct run *run, const struct swap *swap, const struct wishes *wishes,
		     struct plan *plan, struct error *err)
{
	struct match match = {0};

	lineup_done(&run->lineup);

	const int r =
		store_read(run->store, &run->reg, err)
			?: connection_match(&run->reg, swap->api.url, &run->listing,
					    run->settings->value[SETTING_CONNECTION], &match, err);

	if (r < 0)
		return r;
	lineup_make(&run->reg, &run->ledger, match, &run->listing, &run->roster, &run->lineup);
	return plan_make(&run->lineup, wishes, plan, err);
}

int registry_check(const struct settings *settings, const struct swap *swap, struct report *report,
		   struct error *err)
{
	CLEANUP(plan_done) struct plan plan = {0};
	RUN(run, settings);

	/* Without the ledger there is less proof, and still a plan. */
	load_ledger(&run, NULL);

	const int r = open_store(&run, err) ?: list_models(&run, swap, err)
			      ?: make_plan(&run, swap, &(struct wishes){0}, &plan, err);

	if (r == 0)
		plan_findings(&plan, report);
	return r;
}

/* Notes what llama-swap serves now, and forgets having switched off what is on again. */
static void take_note(struct run *run)
{
	const struct lineup *l = &run->lineup;

	vec_foreach(offer, &l->offers)
		if (l->sure && !offer->shared && (offer->listed || offer->offered))
			ledger_see(&run->ledger, offer->id, l->connection->url, offer->name);
	vec_foreach(row, &run->reg.rows)
		if (row_is_active(row))
			ledger_switch(&run->ledger, row->id, false);
}

static void claim(struct run *run, const char *id, struct strv *claimed)
{
	if (lineup_has_seen(&run->lineup, id))
		return;
	ledger_see(&run->ledger, id, run->lineup.connection->url, NULL);
	strv_push(claimed, id);
}

/* What is retired counts as llama-swap's from now on, and until that is undone. */
static void note_changes(struct run *run, const struct changes *changes, struct strv *claimed)
{
	vec_foreach(id, &run->lineup.disowned)
		claim(run, *id, claimed);
	vec_foreach(c, changes) {
		if (c->action == ACTION_RETIRE || c->action == ACTION_DELETE)
			claim(run, c->id, claimed);
		if (c->action == ACTION_RETIRE || c->action == ACTION_DISABLE)
			ledger_switch(&run->ledger, c->id, true);
	}
}

static int open_sources(struct run *run, struct swap *swap, struct error *err)
{
	const int r = swap_open(run->settings, swap, err);

	if (r < 0)
		return r;
	if (!swap->config && run->settings->value[SETTING_CONFIG])
		return error_set(err, swap->config_status, "%s", swap->config_error.message);
	return list_models(run, swap, err) ?: open_store(run, err);
}

static void describe(const struct run *run, const struct swap *swap, struct sync_result *result)
{
	result->webui = xstrdup(run->store->name);
	result->swap_url = xstrdup(swap->api.url);
	result->connection = connection_describe(run->lineup.connection);
	result->guessed = !run->lineup.sure;
	result->has_grant = run->settings->value[SETTING_GRANT];
	result->models = run->listing.models.n;
	plan_findings(&result->plan, &result->report);
	if (!run->roster.complete)
		report_unread(
			&result->report, "llama-swap's config",
			"without it, an unlisted model looks like one that is gone; use --config");
	if (!run->reg.asked && !result->restart && json_bool(run->reg.settings, KEY_CACHE, false))
		report_unread(
			&result->report, "Open WebUI's cache of models",
			"a newer model stays missing until a restart, or an apply through the API");
}

/* For where a failure costs only proof: later runs then leave more alone. */
static void save_ledger(struct run *run, struct sync_result *result)
{
	struct error err;

	if (ledger_save(run->dir, &run->ledger, &err) < 0)
		result->ledger_error = xstrdup(err.message);
}

int sync_plan(const struct settings *settings, const struct wishes *wishes,
	      struct sync_result *result, struct error *err)
{
	CLEANUP(swap_done) struct swap swap = {0};
	RUN(run, settings);
	struct error state_error;
	const bool has_state = lock_state(&run, &state_error) == 0;
	const int r = open_sources(&run, &swap, err)
			      ?: make_plan(&run, &swap, wishes, &result->plan, err);

	if (r < 0)
		return r;
	take_note(&run);
	if (has_state)
		save_ledger(&run, result);
	else
		result->ledger_error = xstrdup(state_error.message);
	describe(&run, &swap, result);
	return 0;
}

/* Says what a failed write has left behind. */
static int write_failed(const struct run *run, int code, struct error *err)
{
	return error_wrap(err, code, "%s",
			  run->store->ops->atomic
				  ? "nothing was changed"
				  : "stopped partway (a new run or --undo goes on from here)");
}

static int commit(struct run *run, struct error *err)
{
	const int r = run->store->ops->commit(run->store, &run->reg, err);

	return r < 0 ? write_failed(run, r, err) : 0;
}

static int write_changes(struct run *run, const struct changes *changes, struct error *err)
{
	vec_foreach(c, changes) {
		const int r = change_write(c, c->after, run->store, &run->reg, err);

		if (r < 0)
			return write_failed(run, r, err);
	}
	return commit(run, err);
}

/* Rows added on a guess would confirm it, and the next run would retire the orphans. */
static int refuse_guess(const struct run *run, const struct plan *plan, struct error *err)
{
	AUTOFREE char *connection = connection_describe(run->lineup.connection);

	vec_foreach(remark, &plan->remarks)
		if (!run->lineup.sure && remark->reason == REASON_ORPHAN)
			return error_set(err, -ENOTUNIQ,
					 "nothing shows that %s is llama-swap; if it is, add "
					 "--connection %d",
					 connection, run->lineup.connection->index);
	return 0;
}

static int carry_out(struct run *run, struct sync_result *result, struct error *err)
{
	CLEANUP(undo_done) struct undo undo = {0};
	CLEANUP(strv_done) struct strv claimed = {0};
	struct changes *changes = &result->done;
	int r = 0;

	if (changes->items[0].action == ACTION_REFRESH)
		return write_changes(run, changes, err);
	vec_foreach(c, changes)
		r = r ?: change_prepare(c, run->store, &run->reg, err);
	note_changes(run, changes, &claimed);
	/* Both come before the writes, so that a run that is killed halfway leaves them behind. */
	r = r ?: undo_start(run->dir, run->store->name, changes, &claimed, &undo, err)
		    ?: ledger_save(run->dir, &run->ledger, err);
	if (r < 0)
		return error_wrap(err, r, "nothing was changed");
	result->undo_file = xstrdup(undo.path);
	if ((r = write_changes(run, changes, err)) < 0)
		return r;
	r = undo_finish(&undo, err);
	return r < 0 ? error_wrap(err, r, "the changes were made, and --undo takes them back") : 0;
}

int sync_apply(const struct settings *settings, const struct wishes *wishes,
	       struct sync_result *result, struct error *err)
{
	CLEANUP(swap_done) struct swap swap = {0};
	RUN(run, settings);
	int r = lock_state(&run, err);

	if (r < 0)
		return error_wrap(
			err, r, "an apply needs its state folder (--state-dir) for the undo file");
	r = open_sources(&run, &swap, err) ?: run.store->ops->begin(run.store, err)
			?: make_plan(&run, &swap, wishes, &result->plan, err)
			?: refuse_guess(&run, &result->plan, err);
	if (r < 0)
		return r;
	take_note(&run);
	if (result->plan.changes.n) {
		result->done = TAKE(result->plan.changes);
		plan_done(&result->plan);
		if ((r = carry_out(&run, result, err)) < 0)
			return r;
		if ((r = make_plan(&run, &swap, wishes, &result->plan, err)) < 0)
			return error_wrap(err, r,
					  "the changes were made, but checking them failed");
		take_note(&run);
	}
	result->restart = run.store->restart;
	describe(&run, &swap, result);
	save_ledger(&run, result);
	return 0;
}

static int take_back(struct run *run, struct change *c, struct sync_result *result,
		     struct error *err)
{
	if (change_holds(c, c->before, &run->reg))
		return 0;
	if (!change_holds(c, c->after, &run->reg)) {
		finding_summary(report_add(&result->report, CAUSE_UNDO_CONFLICT, CONFIDENCE_PROVED,
					   c->action == ACTION_SET ? NULL : c->id),
				"Edited since \"%s %s\", so that was not undone.",
				action_names[c->action], c->id);
		return 0;
	}

	const int r = change_write(c, c->before, run->store, &run->reg, err);

	if (r < 0)
		return write_failed(run, r, err);
	if (json_get(c->after, "is_active") && c->before)
		ledger_switch(&run->ledger, c->id, c->action == ACTION_RESTORE);
	*vec_push(&result->done) = TAKE(*c);
	return 0;
}

int sync_undo(const struct settings *settings, const char *file, struct sync_result *result,
	      struct error *err)
{
	CLEANUP(undo_done) struct undo undo = {0};
	RUN(run, settings);
	int r = lock_state(&run, err) ?: open_store(&run, err);

	if (r < 0)
		return r;
	r = file ? undo_load(file, &undo, err)
		 : undo_load_latest(run.dir, run.store->name, &undo, err);
	if (r == 0 && !undo.path)
		return error_set(err, -ENOENT, "nothing to undo for %s in %s", run.store->name,
				 run.dir);
	r = r ?: run.store->ops->begin(run.store, err) ?: store_read(run.store, &run.reg, err);
	for (size_t i = undo.changes.n; r == 0 && i-- > 0;)
		r = take_back(&run, &undo.changes.items[i], result, err);
	if ((r = r ?: commit(&run, err)) < 0)
		return r;
	vec_foreach(id, &undo.claimed)
		ledger_forget(&run.ledger, *id);
	r = ledger_save(run.dir, &run.ledger, err) ?: undo_spend(&undo, run.dir, err);
	if (r < 0)
		return error_wrap(err, r,
				  "the changes were undone, but run --undo again to note that");

	result->undoing = true;
	result->webui = xstrdup(run.store->name);
	result->undo_file = xstrdup(undo.path);
	result->restart = run.store->restart;
	return 0;
}

void sync_result_done(struct sync_result *result)
{
	free(result->webui);
	free(result->swap_url);
	free(result->connection);
	free(result->undo_file);
	free(result->ledger_error);
	plan_done(&result->plan);
	changes_done(&result->done);
	report_done(&result->report);
}
