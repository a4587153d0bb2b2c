/* The fleet as text. */
#include "fleet/show.h"

#include <libsmartcols.h>

#include "base/text.h"
#include "llama/show.h"
#include "report/out.h"
#include "report/show.h"
#include "report/table.h"
#include "swap/edit.h"

#define FIGURES_WIDTH 42 /* of the columns beside a model's name and bar */
#define MAX_NAME_WIDTH 28
#define MIN_BAR_WIDTH 10
#define COLUMN_NOW 3
#define COLUMN_SHARED 5

static void show_summary(const struct fleet *fleet, const struct report *report)
{
	size_t wanted = 0, estimated = 0, judged = 0, troubled = 0;

	fleet_foreach(member, fleet) {
		bool found = false;

		if (!member->wanted)
			continue;
		vec_foreach(f, &report->findings)
			found |= streq((*f)->model, member->entry.model->id);
		wanted++;
		estimated += member->entry.server != NULL;
		judged += member->entry.server && !member->entry.estimate.unjudged;
		troubled += found;
	}

	const enum status status = report_status(report);

	if (troubled)
		show_verdict(status, "%zu of %zu model%s need%s attention", troubled, wanted,
			     plural(wanted), troubled == 1 ? "s" : "");
	else if (report->findings.n)
		show_verdict(status, "%s", cause_name(report->findings.items[0]->cause));
	else if (!fleet->swap->config)
		show_verdict(status, "%s MiB of GPU memory are free",
			     FMT_MIB(gpu_set_free(&fleet->gpus)));
	else if (judged)
		show_verdict(status, "%zu of %zu model%s estimated, and %s", judged, wanted,
			     plural(wanted), judged == 1 ? "it fits" : "all fit");
	else
		show_verdict(status, "%zu of %zu model%s estimated", estimated, wanted,
			     plural(wanted));
}

static void show_card(const struct fleet *fleet, const struct gpu *card)
{
	AUTOTABLE struct libscols_table *table = table_new(">", "~", "", NULL);

	if (!card->live) {
		out_wrap("", "%s: %s MiB free", card->name, FMT_MIB(card->free));
		return;
	}
	out_wrap("", "GPU %u, %s: %s of %s MiB used, %s free", card->index, card->name,
		 FMT_MIB(card->total - card->free), FMT_MIB(card->total), FMT_MIB(card->free));
	for (size_t i = 0; i < card->n_holders; i++) {
		const struct gpu_holder *holder = &card->holders[i];
		const struct fleet_server *server = fleet_server_of(&fleet->servers, holder->pid);
		const char *name = *holder->name ? holder->name : "unknown";
		AUTOFREE char *who =
			xasprintf("pid %d%s", holder->pid, server ? ", llama-swap's" : "");

		table_row(table, NULL, holder->bytes ? FMT_MIB(holder->bytes) : "?",
			  server && server->model ? server->model : name, who);
	}
	table_print(table, 2);
}

static void show_machine(const struct fleet *fleet)
{
	out("\n");
	if (fleet->machine.cpu_only)
		out("No GPU: every model runs on the CPU.\n");
	else if (!fleet->gpus.n)
		out_wrap("", "No GPU was found, so the figures are for a card of unknown size. "
			     "Name one with --gpu NAME or --gpu-memory MIB to see what fits.");
	for (size_t i = 0; i < fleet->gpus.n; i++)
		show_card(fleet, &fleet->gpus.gpus[i]);
	if (fleet->host.total)
		out("Host: %s of %s MiB available\n", FMT_MIB(fleet->host.available),
		    FMT_MIB(fleet->host.total));
}

static bool is_cut(const struct llama_estimate *e)
{
	return e->fit_cut_ctx || e->fit_cut_layers || e->fit_cut_experts;
}

static char *headroom_text(const struct llama_estimate *e)
{
	if (e->unjudged || !e->n_devices)
		return xstrdup("-");
	return xasprintf("%s%s", FMT_MIB(e->headroom), is_cut(e) ? "*" : "");
}

/* `scale` is what a bar stands for where the card's size is unknown. */
static void add_row(struct libscols_table *table, const struct fleet_member *member,
		    size_t name_width, uint64_t scale)
{
	const struct llama_estimate *e = &member->entry.estimate;
	const struct llama_device *device = &e->devices[e->tightest];
	const size_t bar_width =
		MAX(out_width() - MIN(out_width(), name_width + FIGURES_WIDTH), MIN_BAR_WIDTH);
	AUTOFREE char *name = text_line(member->entry.model->id, name_width);
	AUTOFREE char *bar = e->n_devices
				     ? llama_bar(&device->use, e->unjudged ? scale : device->free,
						 (unsigned)bar_width)
				     : xstrdup("on the CPU");
	AUTOFREE char *alone = headroom_text(e);
	AUTOFREE char *beside = member->company.n ? headroom_text(&member->crowded) : NULL;

	table_row(table, NULL, name, bar, FMT_MIB(e->gpu.total),
		  member->measured.gpu.total ? FMT_MIB(member->measured.gpu.total) : NULL, alone,
		  beside, FMT_MIB(e->host.total));
}

static void show_bars(const struct fleet *fleet)
{
	AUTOTABLE struct libscols_table *table =
		table_new("MODEL", "", ">GPU", ">NOW", ">SPARE", ">SHARED", ">HOST", NULL);
	bool measured = false, shared = false, cut = false;
	size_t name_width = 0;
	uint64_t scale = 1;

	fleet_foreach(member, fleet) {
		const struct llama_estimate *e = &member->entry.estimate;

		if (!member->wanted || !member->entry.server)
			continue;
		name_width = MIN(MAX(name_width, strlen(member->entry.model->id)), MAX_NAME_WIDTH);
		scale = MAX(scale, e->gpu.total);
		measured |= member->measured.gpu.total > 0;
		shared |= member->company.n > 0;
		cut |= is_cut(e) || is_cut(&member->crowded);
	}
	if (!name_width)
		return;
	fleet_foreach(member, fleet)
		if (member->wanted && member->entry.server)
			add_row(table, member, name_width, scale);
	if (!measured)
		scols_column_set_flags(scols_table_get_column(table, COLUMN_NOW), SCOLS_FL_HIDDEN);
	if (!shared)
		scols_column_set_flags(scols_table_get_column(table, COLUMN_SHARED),
				       SCOLS_FL_HIDDEN);
	out("\n");
	table_print(table, 0);
	out_styled(STYLE_DIM, "%s\n", llama_bar_legend());
	out_styled(STYLE_DIM, "MiB at a full context. %sSPARE is left when it runs alone.\n",
		   measured ? "NOW is measured, " : "");
	if (shared)
		out_styled(
			STYLE_DIM,
			"SHARED is left beside the largest models that may stay loaded with it.\n");
	if (cut)
		out_styled(STYLE_DIM,
			   "* after the server's --fit has lowered the context or the layers.\n");
}

static void show_fixes(const struct fleet *fleet, const struct fleet_entry *entry)
{
	AUTOFREE char *diff = entry->fixes.list.n
				      ? swap_diff_args(fleet->swap->config, entry->model,
						       entry->fixes.list.items[0].args.items)
				      : NULL;

	llama_show_fixes(&entry->fixes);
	if (diff) {
		out_heading("The first of these in the config");
		out("%s", diff);
	}
}

static void show_detail(const struct fleet_view *view, const struct fleet_member *member)
{
	const struct fleet_entry *entry = &member->entry;
	AUTOFREE char *command = shell_join(entry->model->argv.items);

	out_heading("%s", entry->model->id);
	out_wrap("  ", "%s", command);
	llama_show_estimate(entry->server, &entry->estimate,
			    fleet_is_measured(member) ? &member->measured : NULL);
	if (member->company.n) {
		AUTOFREE char *company = strv_join(&member->company, ", ");
		AUTOFREE char *sum = llama_sum(&member->crowded);

		out_wrap("  ", "Beside %s: %s.", company, sum);
	}
	if (view->sweep.flag)
		llama_sweep_show(&view->sweep);
	else
		show_fixes(&view->fleet, entry);
	llama_show_assumptions(entry->server, &entry->estimate);
}

static void show_unestimated(const struct fleet *fleet)
{
	bool any = false;

	fleet_foreach(member, fleet) {
		if (!member->wanted || member->entry.server)
			continue;
		if (!any)
			out_heading("Not estimated");
		any = true;
		out_wrap("  ", "%s: %s", member->entry.model->id, member->entry.reason.message);
	}
}

void fleet_show(struct fleet_view *view, bool detail)
{
	const struct fleet *fleet = &view->fleet;
	struct report *report = &view->report;

	if (!fleet->swap->config && report->findings.n) {
		show_finding(report->findings.items[0]);
		return;
	}
	report_sort(report);
	show_summary(fleet, report);
	show_machine(fleet);
	if (!detail)
		show_bars(fleet);
	fleet_foreach(member, fleet)
		if (detail && member->wanted && member->entry.server)
			show_detail(view, member);
	show_unestimated(fleet);
	vec_foreach(f, &report->findings) {
		out("\n");
		show_finding(*f);
	}
	show_unread(report);
}
