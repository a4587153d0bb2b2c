/* From the fleet's estimates to findings. */
#include "base/number.h"
#include "fleet/fleet.h"
#include "gguf/inspect.h"
#include "llama/model.h"
#include "llama/show.h"

#define NAMED_COMPANY 4

void fleet_report_rejection(const struct swap *swap, struct report *report)
{
	if (swap->config_status != -EINVAL)
		return;

	struct finding *f = report_add(report, CAUSE_CONFIG_ERROR, CONFIDENCE_PROVED, NULL);

	finding_summary(f, "llama-swap rejects its config: %s.", swap->config_error.message);
	finding_fix(f, "Correct that%s.",
		    swap->service.pid ? " before the next restart; until then the old config stays"
				      : ", then start llama-swap");
}

struct finding *fleet_report_ignored(const struct swap_ignored *ignored, struct report *report)
{
	struct finding *f =
		report_add(report, CAUSE_CONFIG_KEY_IGNORED, CONFIDENCE_PROVED, ignored->model);

	if (ignored->grave) {
		f->severity = STATUS_CRITICAL;
		finding_fix(f, "Correct that before llama-swap reads the config again.");
	}
	finding_summary(f, "llama-swap ignores %s at %s:%d%s%s%s", ignored->key, ignored->file,
			ignored->line, ignored->hint ? "; " : "", ignored->hint ?: "",
			endswith(ignored->hint ?: "", "?") ? "" : ".");
	return f;
}

static void report_files(const struct fleet_entry *entry, struct report *report)
{
	const struct llama_server *server = entry->server;
	struct finding *f;

	if (server) {
		const struct llama_model *files[] = {server->model, server->draft,
						     server->projector};

		array_foreach(file, files)
			if (*file && gguf_missing_bytes((*file)->header) &&
			    (f = gguf_check((*file)->path, entry->model->id)))
				report_take(report, f);
		return;
	}
	/* A server may well be given its model in a way that we cannot follow. */
	if (entry->status == -ENOEXEC || entry->status == -ENODATA || !entry->last_file)
		return;
	if (entry->status == -EACCES)
		report_unread(report, entry->model->id, "%s", entry->reason.message);
	else if ((f = gguf_check(entry->last_file, entry->model->id)))
		report_take(report, f);
}

static char *name_company(const struct strv *company)
{
	const size_t named = MIN(company->n, NAMED_COMPANY);
	struct strbuf b = {0};

	for (size_t i = 0; i < named; i++) {
		strbuf_separate(&b, i + 1 == company->n ? " and " : ", ");
		strbuf_puts(&b, company->items[i]);
	}
	if (named < company->n)
		strbuf_printf(&b, " and %zu more", company->n - named);
	return strbuf_take(&b);
}

/* Names the other programs on the card, and says so if the model would fit without them. */
static void blame_holders(const struct fleet *fleet, const struct fleet_entry *entry,
			  const struct llama_estimate *e, struct finding *f)
{
	const struct gpu *card =
		e->tightest < entry->gpus.n ? &entry->gpus.gpus[e->tightest] : NULL;
	const struct gpu_holder *largest = NULL;

	for (size_t i = 0; card && i < card->n_holders; i++) {
		const struct gpu_holder *holder = &card->holders[i];

		if (fleet_server_of(&fleet->servers, holder->pid) || !holder->bytes)
			continue;
		largest = largest ?: holder;
		finding_evidence(f, "GPU", 0, "%s (pid %d) holds %s MiB, and is not llama-swap's",
				 *holder->name ? holder->name : "a process", holder->pid,
				 FMT_MIB(holder->bytes));
	}
	if (largest && e->headroom + (int64_t)largest->bytes >= (int64_t)entry->machine.margin)
		str_set(&f->fix, xasprintf("Stop %s (pid %d), and it fits. Otherwise: %s",
					   *largest->name ? largest->name : "that process",
					   largest->pid, finding_get_fix(f)));
}

static void report_crowded(const struct fleet *fleet, const struct fleet_member *member,
			   struct report *report)
{
	const struct fleet_entry *entry = &member->entry;
	CLEANUP(report_done) struct report beside = {0};
	AUTOFREE char *company = name_company(&member->company);

	llama_report(&beside, entry->model->id, entry->server, &member->crowded,
		     &member->crowded_fixes);
	vec_foreach(item, &beside.findings) {
		struct finding *f = *item;

		if (report_find(report, f->cause, f->model))
			continue;
		str_set(&f->summary, xasprintf("llama-swap may load it beside %s. %s", company,
					       finding_get_summary(f)));
		str_set(&f->fix,
			xasprintf("Keep them apart in %s. Otherwise: %s",
				  fleet->swap->config->matrix ? "the matrix's sets"
							      : "one group with swap: true",
				  member->crowded_fixes.list.n || !llama_cause(&member->crowded)
					  ? finding_get_fix(f)
					  : "make the others smaller."));
		report_take(report, finding_copy(f));
	}
}

void fleet_report(const struct fleet *fleet, struct report *report)
{
	fleet_foreach(member, fleet) {
		const struct fleet_entry *entry = &member->entry;

		if (!member->wanted)
			continue;
		report_files(entry, report);
		if (!entry->server ||
		    (entry->launch.renamed && llama_cause(&entry->estimate) == CAUSE_BAD_FLAG))
			continue;

		struct finding *f = llama_report(report, entry->model->id, entry->server,
						 &entry->estimate, &entry->fixes);

		if (f && entry->estimate.verdict != LLAMA_REFUSED &&
		    entry->estimate.headroom < (int64_t)entry->machine.margin)
			blame_holders(fleet, entry, &entry->estimate, f);
		if (member->company.n)
			report_crowded(fleet, member, report);
	}
}
