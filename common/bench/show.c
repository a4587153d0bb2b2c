/* A benchmark as text. */
#include "bench/show.h"

#include <stdio.h>

#include "report/out.h"
#include "report/show.h"
#include "report/table.h"

#define BAR_COLUMNS 20

static const char *format_speed(char buf[static FMT_SIZE], double speed, double like)
{
	if (like >= 99.95)
		return format_int(buf, (int64_t)(speed + 0.5));
	snprintf(buf, FMT_SIZE, "%.1f", speed);
	return buf;
}
#define FMT_SPEED(speed) format_speed((char[FMT_SIZE]){0}, speed, speed)

static const char *format_rate(char buf[static 2 * FMT_SIZE], struct rate rate)
{
	if (rate.spread <= 0)
		return format_speed(buf, rate.mean, rate.mean);
	snprintf(buf, 2 * FMT_SIZE, "%.20s %s %.20s", FMT_SPEED(rate.mean),
		 out_unicode() ? "±" : "+-",
		 format_speed((char[FMT_SIZE]){0}, rate.spread, rate.mean));
	return buf;
}
#define FMT_RATE(rate) format_rate((char[2 *FMT_SIZE]){0}, rate)

static const char *band(const struct bench_result *result)
{
	return band_name(band_of(result->generation.mean));
}

static void show_memory(const struct trial *trial)
{
	const struct llama_memory *use = &trial->estimate.gpu;
	const int64_t vram = trial->result.vram;

	if (trial->estimated && use->total)
		out_wrap("  GPU memory  ", "%s%s; predicted %s, and %s at a full context",
			 vram ? FMT_MIB(vram) : "none seen", vram ? " MiB" : "",
			 FMT_MIB(use->total - use->pool), FMT_MIB(use->total));
	else if (vram)
		out_wrap("  GPU memory  ", "%s MiB", FMT_MIB(vram));
}

static void show_trial(const struct bench *bench, const struct trial *trial)
{
	const struct bench_result *result = &trial->result;
	const struct measurement *m = &trial->measurement;

	out("\n");
	out_wrap("  Generation  ", "%s tokens/s: %s over %d tokens, %s over %d",
		 FMT_RATE(m->generation), FMT_SPEED(m->short_runs.mean), SHORT_RUN_TOKENS,
		 FMT_SPEED(m->long_runs.mean), LONG_RUN_TOKENS);
	if (trial->expected.high > 0)
		out_wrap("  Expected    ", "%s to %s, from the bytes read for each token",
			 FMT_SPEED(trial->expected.low), FMT_SPEED(trial->expected.high));
	if (m->prompt.mean > 0)
		out_wrap("  Prompt      ", "%s tokens/s over %s tokens", FMT_RATE(m->prompt),
			 FMT_INT(m->runs.items[0].prompt.tokens));
	if (result->load_time)
		out_wrap("  Load        ", "%s", FMT_DURATION(result->load_time));
	show_memory(trial);
	out_wrap("  Ran on      ", "%s%s%s%s", result->machine, *result->build ? ", build " : "",
		 result->build, m->from_log ? "; timed by its log" : "");
	if (*result->flags)
		out_wrap("  Flags       ", "%s", result->flags);
	if (bench->fleet.list.n > 1)
		out_wrap("  Fleet       ", "number %zu of %zu; see llamavet bench --fleet",
			 bench->rank, bench->fleet.list.n);
}

static const char *standing_in_sweep(const struct bench *bench, const struct trial *trial)
{
	if (trial->state != TRIAL_MEASURED)
		return trial->why ?: "not run";
	return trial == bench->winner ? "winner" : trial->tied ? "tie" : "slower";
}

static void show_sweep(const struct bench *bench)
{
	const bool gpu = bench->trials.items[0].estimate.n_devices;
	AUTOTABLE struct libscols_table *table =
		gpu ? table_new(">VALUE", ">GENERATION", ">PROMPT", "RESULT", ">GPU", ">PREDICTED",
				">SPARE", NULL)
		    : table_new(">VALUE", ">GENERATION", ">PROMPT", "RESULT", NULL);

	vec_foreach(trial, &bench->trials) {
		const bool ran = trial->state == TRIAL_MEASURED;

		table_row(table, NULL, trial->value, ran ? FMT_RATE(trial->result.generation) : "-",
			  ran ? FMT_RATE(trial->result.prompt) : "-",
			  standing_in_sweep(bench, trial),
			  trial->result.vram ? FMT_MIB(trial->result.vram) : "-",
			  FMT_MIB(trial->estimate.gpu.total), FMT_MIB(trial->estimate.headroom));
	}
	out_heading("%s, in tokens/s%s", bench->swept, gpu ? " and MiB" : "");
	table_print(table, 2);
}

static void show_headline(const struct bench *bench)
{
	const struct bench_result *result = &bench->winner->result;
	const enum status status = report_status(&bench->report);
	size_t tied = 0;

	vec_foreach(trial, &bench->trials)
		tied += trial->tied;
	if (!bench->swept) {
		show_verdict(status, "%s generates %s tokens/s, which is %s", result->model,
			     FMT_SPEED(result->generation.mean), band(result));
		return;
	}

	const char *wins = bench->report.undecided ? "leads an unfinished sweep" : "wins";

	if (bench->by_prompt)
		show_verdict(status, "%s %s %s for %s at %s prompt tokens/s", bench->swept,
			     bench->winner->value, wins, result->model,
			     FMT_SPEED(result->prompt.mean));
	else
		show_verdict(status, "%s %s %s for %s at %s tokens/s, which is %s", bench->swept,
			     bench->winner->value, wins, result->model,
			     FMT_SPEED(result->generation.mean), band(result));
	if (tied > 1)
		out_wrap("  ", "%zu values tie on %s speed, and this one leaves most memory free.",
			 tied, bench->by_prompt ? "prompt" : "generation");
}

static int show_rest(struct bench *bench)
{
	report_sort(&bench->report);
	vec_foreach(f, &bench->report.findings) {
		out("\n");
		show_finding(*f);
	}
	show_unread(&bench->report);
	return report_status(&bench->report);
}

int bench_show(struct bench *bench)
{
	if (bench->winner)
		show_headline(bench);
	else
		show_report(&bench->report, "nothing was measured");
	if (bench->swept && bench->trials.n)
		show_sweep(bench);
	if (bench->winner) {
		show_trial(bench, bench->winner);
		show_rest(bench);
	}
	vec_foreach(note, &bench->notes) {
		out("\n");
		out_wrap("Note: ", "%s", *note);
	}
	if (bench->entry) {
		out_heading("The entry for llama-swap's config, under models:");
		out("%s", bench->entry);
	}
	if (bench->diff) {
		out_heading("As a change to the config, which keeps the entry's other keys:");
		out("%s", bench->diff);
	}
	return report_status(&bench->report);
}

int bench_show_logs(struct bench *bench)
{
	AUTOTABLE struct libscols_table *table =
		table_new("~MODEL", ">GENERATION", "BAND", ">PROMPT", ">REPLIES", ">LOAD", NULL);

	if (!bench->trials.n)
		return show_report(&bench->report, "no timing lines");
	vec_foreach(trial, &bench->trials) {
		const struct bench_result *result = &trial->result;

		table_row(table, NULL, result->model, FMT_SPEED(result->generation.mean),
			  band(result),
			  result->prompt.mean > 0 ? FMT_SPEED(result->prompt.mean) : "-",
			  FMT_INT(trial->measurement.replies),
			  result->load_time ? FMT_DURATION(result->load_time) : "-");
	}
	show_verdict(report_status(&bench->report),
		     "the log has %stimings of %zu model%s, in tokens/s",
		     bench->report.findings.n ? "problems, and " : "", bench->trials.n,
		     plural(bench->trials.n));
	out("\n");
	table_print(table, 2);
	return show_rest(bench);
}

static void add_standing(struct libscols_table *table, const struct standing *standing,
			 double fastest, bool with_machine)
{
	const struct bench_result *result = standing->latest;
	CLEANUP(strbuf_done) struct strbuf bar = {0};
	AUTOFREE char *name = with_machine ? xasprintf("%s (%s)", result->model, result->machine)
					   : xstrdup(result->model);

	for (int i = 0;
	     i < BAR_COLUMNS && (!i || i + 0.5 < BAR_COLUMNS * result->generation.mean / fastest);
	     i++)
		strbuf_puts(&bar, out_unicode() ? "█" : "#");
	table_row(table, NULL, name, FMT_SPEED(result->generation.mean), bar.data,
		  standing->before ? "SLOWED" : band(result), FMT_DATE(result->time));
}

int bench_show_fleet(struct bench *bench)
{
	AUTOTABLE struct libscols_table *table =
		table_new("~MODEL", ">TOKENS/S", "", "BAND", "MEASURED", NULL);
	const size_t n = bench->fleet.list.n;
	bool several = false;

	if (!n)
		return show_report(&bench->report,
				   "nothing has been measured yet; try llamavet bench MODEL");

	const struct bench_result *first = bench->fleet.list.items[0].latest;

	vec_foreach(standing, &bench->fleet.list)
		several |= !streq(standing->latest->machine, first->machine);
	vec_foreach(standing, &bench->fleet.list)
		add_standing(table, standing, first->generation.mean, several);
	show_verdict(report_status(&bench->report), "%zu model%s%s%s, by generation speed", n,
		     plural(n), several ? "" : " on ", several ? "" : first->machine);
	out("\n");
	table_print(table, 2);
	return show_rest(bench);
}
