#include "fleet/view.h"

#include "base/settings.h"
#include "logs/measured.h"

/* Whether the config is of another machine, by all signs: its model files are all absent. */
static bool is_from_elsewhere(const struct fleet *fleet)
{
	size_t absent = 0;

	fleet_foreach(member, fleet) {
		if (member->entry.server)
			return false;
		absent += member->entry.status == -ENOENT;
	}
	return absent > 0 && fleet->n_members > 1 && !fleet->swap->service.pid;
}

static void report_models(struct fleet_view *view)
{
	if (!is_from_elsewhere(&view->fleet)) {
		fleet_report(&view->fleet, &view->report);
		return;
	}

	struct finding *f =
		report_add(&view->report, CAUSE_MODEL_FILE_UNREADABLE, CONFIDENCE_POSSIBLE, NULL);

	f->severity = STATUS_WARNING;
	finding_summary(f, "None of this config's model files is on this machine.");
	finding_fix(f, "Run this where llama-swap runs, or mount its models at the same paths.");
}

static int measure_from_files(char *const *files, struct fleet *fleet, struct error *err)
{
	CLEANUP(logs_result_done) struct logs_result result = {0};
	const int r = logs_scan(&(struct logs_query){.files = files, .keep = true}, &result, err);

	fleet_foreach(member, fleet)
		if (r == 0 && member->entry.server)
			logs_measured(&result, member->entry.model->id, member->entry.server,
				      &member->measured);
	return r;
}

/* From what llama-swap remembers of the model's output, if it is loaded now. */
static void measure_from_swap(const struct swap *swap, struct fleet_member *member)
{
	struct logs_history history = {member->entry.model->id};
	const struct logs_query query = {.histories = &history, .n_histories = 1, .keep = true};
	CLEANUP(logs_result_done) struct logs_result result = {0};
	AUTOFREE char *text = NULL;

	if (swap_log_history(&swap->api, history.model, &text, &history.len, NULL) < 0)
		return;
	history.data = text;
	if (logs_scan(&query, &result, NULL) == 0)
		logs_measured(&result, history.model, member->entry.server, &member->measured);
}

static bool is_loaded(const struct fleet *fleet, const struct fleet_member *member)
{
	vec_foreach(server, &fleet->servers.list)
		if (streq(server->model, member->entry.model->id))
			return true;
	return false;
}

/* Asking llama-swap takes a moment for each model, so only named ones are asked about. */
static int measure(const struct fleet_query *query, struct fleet_view *view, struct error *err)
{
	if (query->logs)
		return measure_from_files(query->logs, &view->fleet, err);
	fleet_foreach(member, &view->fleet)
		if (query->models && member->wanted && member->entry.server && view->swap.api.url &&
		    is_loaded(&view->fleet, member))
			measure_from_swap(&view->swap, member);
	return 0;
}

static int survey(const struct fleet_query *query, struct fleet_view *view, struct error *err)
{
	const int r = fleet_survey(&view->fleet, query->models, err) ?: measure(query, view, err);

	if (r < 0)
		return r;
	report_models(view);
	vec_foreach(ignored, &view->swap.config->ignored)
		if (ignored->grave)
			fleet_report_ignored(ignored, &view->report);
	vec_foreach(name, &view->swap.config->unset)
		report_unread(&view->report, "environment",
			      "llama-swap needs %s, which is not set here", *name);
	fleet_foreach(member, &view->fleet) {
		const struct fleet_entry *entry = &member->entry;

		if (member->wanted && entry->server && query->sweep)
			return llama_sweep(entry->server, &entry->machine, query->sweep,
					   &view->sweep, err);
	}
	return 0;
}

int fleet_view_open(const struct settings *settings, const struct fleet_query *query,
		    struct fleet_view *view, struct error *err)
{
	const struct swap *swap = &view->swap;
	const struct gpu_set *gpus = &view->fleet.gpus;
	int r;

	if ((r = swap_open(settings, &view->swap, err)) < 0 ||
	    (r = fleet_open(settings, swap, query->host_free, &view->fleet, err)) < 0)
		return r;
	if (*gpus->problem)
		report_unread(&view->report, "GPU", "%s", gpus->problem);
	if (swap->config) {
		r = survey(query, view, err);
		if (r == 0 && !swap->config->models.n && !swap->config->routes.n &&
		    !view->report.findings.n)
			return error_set(err, -ENODATA, "llama-swap's config defines no model");
		return r;
	}
	fleet_report_rejection(swap, &view->report);
	if (view->report.findings.n)
		return 0;

	/* Without a config, live cards are still worth showing. */
	if (settings->value[SETTING_CONFIG] || query->models || !gpus->n || !gpus->gpus[0].live)
		return error_set(err, swap->config_status, "%s%s", swap->config_error.message,
				 swap->config_status == -ESRCH
					 ? ", or give llama-server's flags after --"
					 : "");
	report_unread(&view->report, "config", "%s", swap->config_error.message);
	return 0;
}

void fleet_view_done(struct fleet_view *view)
{
	report_done(&view->report);
	llama_sweep_done(&view->sweep);
	fleet_done(&view->fleet);
	swap_done(&view->swap);
}
