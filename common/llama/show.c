/* An estimate as text. */
#include "llama/show.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "llama/model.h"
#include "report/out.h"
#include "report/show.h"
#include "report/table.h"

#define BAR_COLUMNS 60
#define LABEL_COLUMNS 18
#define FIGURE_COLUMNS 10

const char *llama_verdict_text(const struct llama_estimate *estimate)
{
	static const char *const texts[] = {
		[LLAMA_FITS] = "fits",
		[LLAMA_TIGHT] = "tight",
		[LLAMA_REFUSED] = "refused",
		[LLAMA_OOM_WEIGHTS] = "does not load",
		[LLAMA_OOM_KV] = "does not load",
		[LLAMA_OOM_COMPUTE] = "does not load",
		[LLAMA_OOM_WARMUP] = "does not load",
		[LLAMA_OOM_RUNTIME] = "aborts in a chat",
		[LLAMA_OOM_HOST] = "too little RAM",
	};

	if (llama_fits(estimate) && estimate->unjudged)
		return "no card to judge by";
	if (llama_fits(estimate) && estimate->fit_cut_layers)
		return "layers on the CPU";
	return texts[estimate->verdict];
}

char *llama_bar(const struct llama_memory *use, uint64_t size, unsigned columns)
{
	static const char *const marks[2][5] = {{"#", "=", "+", "-", "."},
						{"█", "▓", "▒", "░", "·"}};
	const char *const *mark = marks[out_unicode()];
	const uint64_t ends[] = {use->model, use->model + use->kv + use->rs,
				 use->total - use->context - use->pool, use->total};
	struct strbuf bar = {0};

	for (unsigned column = 0; column < columns; column++) {
		const double middle = (column + 0.5) * (double)size / columns;
		size_t part = 0;

		while (part < ARRAY_SIZE(ends) && middle >= (double)ends[part])
			part++;
		strbuf_puts(&bar, column + 1 == columns && use->total > size ? ">" : mark[part]);
	}
	return strbuf_take(&bar);
}

const char *llama_bar_legend(void)
{
	return out_unicode() ? "█ weights  ▓ cache  ▒ compute  ░ overhead  · free  > too much"
			     : "# weights  = cache  + compute  - overhead  . free  > too much";
}

static void show_all_well(const struct llama_estimate *e)
{
	if (!e->n_devices)
		show_verdict(STATUS_OK, "it runs on the CPU, in %s MiB",
			     FMT_MIB(e->host.total - e->host.pool));
	else if (e->unjudged)
		show_verdict(STATUS_OK, "it needs %s MiB; give --gpu NAME to see whether that fits",
			     FMT_MIB(e->gpu.total));
	else
		show_verdict(STATUS_OK, "it fits in %s MiB, with %s to spare at a full context",
			     FMT_MIB(e->gpu.total), FMT_MIB(e->headroom));
}

void llama_show_verdict(struct report *report, const struct llama_estimate *estimate)
{
	if (!report->findings.n)
		show_all_well(estimate);
	report_sort(report);
	vec_foreach(item, &report->findings) {
		const struct finding *f = *item;

		show_verdict(f->severity, "%s (%s)", cause_name(f->cause),
			     confidence_name(f->confidence));
		out_wrap("  ", "%s", finding_get_summary(f));
		out_wrap("  Fix: ", "%s", finding_get_fix(f));
	}
}

static void show_settings(const struct llama_server *server, const struct llama_estimate *e)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};
	const char *path = llama_server_model_path(server);
	AUTOFREE char *name = text_line(path ? path_name(path) : "The model", out_width());

	strbuf_printf(&text, "Context %s%s", FMT_INT(e->ctx),
		      e->fit_cut_ctx ? " (set by --fit)" : "");
	if (e->slot_ctx < e->ctx)
		strbuf_printf(&text, ", %s for one chat", FMT_INT(e->slot_ctx));
	strbuf_printf(&text, "; %u slot%s; %u of %u layers on the GPU%s", e->slots,
		      plural(e->slots), e->gpu_layers, e->layers,
		      e->fit_cut_layers ? " (set by --fit)" : "");
	if (e->cpu_expert_layers)
		strbuf_printf(&text, "; experts of %u on the CPU%s", e->cpu_expert_layers,
			      e->fit_cut_experts ? " (set by --fit)" : "");
	out_heading("%s", name);
	out_wrap("  ", "%s; flash attention %s; build %u.", text.data, e->flash_attn ? "on" : "off",
		 server->args.build);
}

/* One column of the sums. */
struct column {
	char title[FIGURE_COLUMNS + 8];
	const struct llama_memory *use;
};

static size_t list_columns(const struct llama_estimate *e, const struct llama_measured *measured,
			   struct column *columns)
{
	size_t n = 0;

	for (unsigned d = 0; d < e->n_devices; d++) {
		const struct llama_device *device = &e->devices[d];

		columns[n] = (struct column){"GPU", &device->use};
		if (e->n_devices > 1)
			snprintf(columns[n].title, sizeof(columns[n].title), "GPU %u", d);
		n++;
	}
	if (measured && e->n_devices)
		columns[n++] = (struct column){"measured", &measured->gpu};
	columns[n++] = (struct column){"host", &e->host};
	if (measured && (measured->host.model || measured->host.compute))
		columns[n++] = (struct column){"measured", &measured->host};
	return n;
}

static void show_figure(enum style style, const char *text)
{
	out_styled(style, "%*s", FIGURE_COLUMNS, text);
}

static void show_sums(const struct column *columns, size_t n)
{
	static const struct {
		const char *label;
		size_t member;
	} rows[] = {
		{"Weights", offsetof(struct llama_memory, model)},
		{"KV cache", offsetof(struct llama_memory, kv)},
		{"Recurrent state", offsetof(struct llama_memory, rs)},
		{"Compute buffer", offsetof(struct llama_memory, compute)},
		{"Driver, program", offsetof(struct llama_memory, context)},
		{"Growth in use", offsetof(struct llama_memory, pool)},
		{"Total", offsetof(struct llama_memory, total)},
	};

	out_styled(STYLE_DIM, "\n  %-*s", LABEL_COLUMNS, "MiB");
	for (size_t i = 0; i < n; i++)
		show_figure(STYLE_DIM, columns[i].title);
	array_foreach(row, rows) {
		const enum style style = streq(row->label, "Total") ? STYLE_BOLD : STYLE_PLAIN;
		uint64_t figures[LLAMA_MAX_GPUS + 3], any = 0;

		for (size_t i = 0; i < n; i++) {
			memcpy(&figures[i], (const char *)columns[i].use + row->member,
			       sizeof(any));
			any |= figures[i];
		}
		if (any)
			out_styled(style, "\n  %-*s", LABEL_COLUMNS, row->label);
		for (size_t i = 0; any && i < n; i++)
			show_figure(style, figures[i] ? FMT_MIB(figures[i]) : "-");
	}
	out("\n");
}

static void show_room(const struct llama_estimate *e)
{
	out("  %-*s", LABEL_COLUMNS, "Free before");
	for (unsigned d = 0; d < e->n_devices; d++)
		show_figure(STYLE_PLAIN, FMT_MIB(e->devices[d].free));
	out("\n  %-*s", LABEL_COLUMNS, "Headroom");
	for (unsigned d = 0; d < e->n_devices; d++)
		show_figure(e->devices[d].headroom < 0 ? STYLE_BAD : STYLE_GOOD,
			    FMT_MIB(e->devices[d].headroom));
	out("\n\n");
	for (const struct llama_device *d = e->devices; d < e->devices + e->n_devices; d++) {
		const unsigned columns =
			(unsigned)MIN(BAR_COLUMNS, out_width() - LABEL_COLUMNS - 2);
		AUTOFREE char *bar = llama_bar(&d->use, d->free, columns);
		AUTOFREE char *name = text_line(d->name, LABEL_COLUMNS - 2);

		out("  %s %s\n", bar, name);
	}
	out_styled(STYLE_DIM, "  %s\n", llama_bar_legend());
}

void llama_show_estimate(const struct llama_server *server, const struct llama_estimate *estimate,
			 const struct llama_measured *measured)
{
	struct column columns[LLAMA_MAX_GPUS + 3];

	show_settings(server, estimate);
	show_sums(columns, list_columns(estimate, measured, columns));
	if (estimate->n_devices && !estimate->unjudged)
		show_room(estimate);
}

void llama_show_fixes(const struct llama_fixes *fixes)
{
	AUTOTABLE struct libscols_table *table = table_new("FLAGS", ">SPARE", "+COST", NULL);

	if (!fixes->list.n)
		return;
	vec_foreach(fix, &fixes->list)
		table_row(table, NULL, fix->changes, FMT_MIB(fix->estimate.headroom), fix->cost);
	out_heading("Any one of these makes it fit, cheapest first");
	table_print(table, 2);
}

void llama_show_assumptions(const struct llama_server *server,
			    const struct llama_estimate *estimate)
{
	CLEANUP(strv_done) struct strv assumptions = {0};

	llama_assumptions(server, estimate, &assumptions);
	if (assumptions.n)
		out_heading("Assumed");
	vec_foreach(text, &assumptions)
		out_wrap("  - ", "%s", *text);
	if (estimate->gpu_least < estimate->gpu.total)
		out_wrap("  ", "So the GPU total lies between %s and %s MiB; the larger is used.",
			 FMT_MIB(estimate->gpu_least), FMT_MIB(estimate->gpu.total));
}
