/* The table of quants, and the recommendation. */
#include "hub/show.h"

#include "base/file.h"
#include "base/text.h"
#include "report/out.h"
#include "report/show.h"
#include "report/table.h"

static char *speed_text(struct speed_range speed)
{
	const int decimals = speed.high < 10;

	return xasprintf("%.*f-%.*f", decimals, speed.low, decimals, speed.high);
}

static const struct offer *described(const struct advice *advice)
{
	const struct offer *offer = advice->best ?: advice->offers.items;

	while (offer->status < 0)
		offer++;
	return offer;
}

static void show_site(const struct advice *advice, const struct site *site)
{
	const struct facts *facts = &described(advice)->facts;
	const size_t results = site->speeds.gpu.results + site->speeds.host.results;
	AUTOFREE char *summary = facts_summary(facts);
	AUTOFREE char *architecture = text_line(facts->architecture ?: "no architecture", 40);
	AUTOFREE char *cards = history_machine(&site->gpus);
	CLEANUP(strbuf_done) struct strbuf machine = {0};

	if (site->gpus.n)
		strbuf_printf(&machine, "%s with %s MiB free", cards,
			      FMT_MIB(gpu_set_free(&site->gpus)));
	else
		strbuf_puts(&machine, "no GPU (--gpu plans for one)");
	if (site->machine.host_free)
		strbuf_printf(&machine, "; %s of RAM available",
			      FMT_BYTES(site->machine.host_free));
	else
		strbuf_puts(&machine, "; RAM not judged (see --host-memory)");

	out_wrap("  Model     ", "%s, %s", architecture, summary);
	if (advice->projector)
		out_wrap("            ", "with the projector %s (%s), unless --no-projector",
			 path_name(advice->projector->path), FMT_BYTES(advice->projector->size));
	out_wrap("  Context   ", "%s tokens (--ctx); trained for %s", FMT_INT(advice->context),
		 facts->context ? FMT_INT(facts->context) : "an unknown length");
	out_wrap("  Machine   ", "%s", machine.data);
	if (results)
		out_wrap("  Speeds    ", "early in a chat, from bandwidth and %zu benchmark%s",
			 results, plural(results));
	else
		out_wrap("  Speeds    ",
			 "early in a chat, from bandwidth; llamavet bench narrows the ranges");
}

static const char *needs(const struct offer *offer)
{
	if (offer->status < 0)
		return "not read";
	if (!offer->runs)
		return offer->estimate.verdict == LLAMA_OOM_HOST ? "more RAM" : "does not fit";
	return offer->changes ?: offer->estimate.verdict == LLAMA_TIGHT ? "fits, barely" : "fits";
}

static void show_offers(const struct advice *advice)
{
	AUTOTABLE struct libscols_table *table =
		table_new("", "QUANT", ">SIZE", ">BITS", ">GPU MiB", ">TOKENS/S", "+NEEDS", NULL);

	vec_foreach(offer, &advice->offers) {
		AUTOFREE char *bits = xasprintf("%.1f", facts_bits_per_weight(&offer->facts));
		AUTOFREE char *speed = speed_text(offer->speed);

		table_row(table, NULL, offer == advice->best ? "*" : " ", offer->quant->name,
			  FMT_BYTES(offer->quant->size), offer->header ? bits : NULL,
			  offer->runs ? FMT_MIB(offer->estimate.gpu.total) : NULL,
			  offer->runs ? speed : NULL, needs(offer));
	}
	out("\n");
	table_print(table, 0);
}

static char *choice_of(const struct offer *offer, const struct target *target)
{
	const bool main_branch = streq(target->revision, "main");

	return xasprintf("%s%s%s:%s", target->repo, main_branch ? "" : "@",
			 main_branch ? "" : target->revision, offer->quant->name);
}

static void show_best(const struct advice *advice, const struct target *target,
		      const struct site *site)
{
	const struct offer *best = advice->best;
	AUTOFREE char *choice = choice_of(best, target);
	AUTOFREE char *command = shell_join((char *const[]){choice, NULL});
	AUTOFREE char *flags = shell_join(best->args.items);

	out_heading("Recommended: %s", best->quant->name);
	out("  Download  llamavet fetch %s%s\n", command,
	    advice->without_projector ? " --no-projector" : "");
	out_wrap("  Flags     ", "%s", flags);
	if (best->cost)
		out_wrap("  Costs     ", "%s", best->cost);
	if (best->estimate.host_read)
		out_wrap("  RAM       ", "%s", FMT_BYTES(offer_host_bytes(best)));
	if (site->fleet_size)
		out_wrap("  Fleet     ",
			 "%zu model%s measured here, with a median of %.0f tokens/s",
			 site->fleet_size, plural(site->fleet_size), site->fleet_speed);
}

static void add_offer(cJSON *list, const struct offer *offer)
{
	cJSON *object = json_add_object(list, NULL);
	cJSON *files, *speed;

	json_add_string(object, "name", offer->quant->name);
	json_add_int(object, "size", offer->quant->size);
	files = json_add_array(object, "files");
	vec_foreach(shard, &offer->quant->shards)
		json_add_string(files, NULL, (*shard)->path);
	if (offer->status < 0) {
		json_add_string(object, "reason", offer->reason.message);
		return;
	}
	json_add_double(object, "bits_per_weight", facts_bits_per_weight(&offer->facts), 2);
	json_add_bool(object, "fits", offer->fits);
	if (!offer->runs)
		return;
	json_add_strings(object, "args", offer->args.items);
	json_add_string(object, "cost", offer->cost);
	json_add_int(object, "context", offer->estimate.slot_ctx);
	json_add_mib(object, "gpu_mib", (int64_t)offer->estimate.gpu.total);
	json_add_mib(object, "host_mib", (int64_t)offer_host_bytes(offer));
	speed = json_add_object(object, "tokens_per_second");
	json_add_double(speed, "low", offer->speed.low, 1);
	json_add_double(speed, "likely", offer->speed.likely, 1);
	json_add_double(speed, "high", offer->speed.high, 1);
	json_add_string(object, "band", band_name(band_of(offer->speed.likely)));
}

static int show_json(const struct advice *advice, const struct site *site, struct report *report)
{
	AUTOJSON cJSON *document = report_json(report);
	cJSON *list;

	json_add_string(document, "repo", advice->repo.name);
	facts_json(json_add_object(document, "model"), &described(advice)->facts);
	json_add_int(document, "context", advice->context);
	json_add_string(document, "projector", advice->projector ? advice->projector->path : NULL);
	json_add_string(document, "recommended", advice->best ? advice->best->quant->name : NULL);
	if (site->fleet_size)
		json_add_double(document, "fleet_tokens_per_second", site->fleet_speed, 1);
	list = json_add_array(document, "quants");
	vec_foreach(offer, &advice->offers)
		add_offer(list, offer);
	out_json(document);
	return report_status(report);
}

int advice_show(const struct advice *advice, const struct target *target, const struct site *site,
		struct report *report, bool json)
{
	const struct offer *best = advice->best;

	if (json)
		return show_json(advice, site, report);
	report_sort(report);
	vec_foreach(finding, &report->findings) {
		show_finding(*finding);
		out("\n");
	}
	if (!report->findings.n)
		show_verdict(STATUS_OK, "%s fits; expect %.0f to %.0f tokens/s, most likely %s",
			     best->quant->name, best->speed.low, best->speed.high,
			     band_name(band_of(best->speed.likely)));
	show_site(advice, site);
	show_offers(advice);
	if (best)
		show_best(advice, target, site);
	show_unread(report);
	return report_status(report);
}
