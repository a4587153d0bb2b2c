#include "check/show.h"

#include "base/text.h"
#include "check/metrics.h"
#include "report/out.h"
#include "report/show.h"

#define HEADLINE_WIDTH 60
#define NOTHING_READ "no source could be read"

static char *title(const char *cause, const char *model, const char *subject)
{
	const char *what = model ?: subject;

	return xasprintf("%s%s%s%s", cause, what ? " (" : "", what ?: "", what ? ")" : "");
}

static char *title_of_finding(const struct finding *f)
{
	return title(cause_name(f->cause), f->model, json_string(f->extra, "subject"));
}

static char *title_of_record(const cJSON *record)
{
	return title(json_string(record, "cause") ?: "", json_string(record, "model"),
		     json_string(record, "subject"));
}

/* To a monitoring system, whatever follows a bar on any line is performance data. */
static void drop_bars(char *text)
{
	for (; text && (text = strchr(text, '|'));)
		*text = '/';
}

static void drop_all_bars(struct report *report)
{
	vec_foreach(item, &report->findings) {
		struct finding *f = *item;

		str_set(&f->summary, xstrdup(finding_get_summary(f)));
		str_set(&f->fix, xstrdup(finding_get_fix(f)));
		drop_bars(f->summary);
		drop_bars(f->fix);
		drop_bars(f->model);
		drop_bars(f->host);
		vec_foreach(evidence, &f->evidence)
			drop_bars(evidence->text);
	}
	vec_foreach(unread, &report->unread) {
		drop_bars(unread->source);
		drop_bars(unread->reason);
	}
}

static char *headline(const struct check *check)
{
	const struct report *report = &check->report;
	const size_t n = report->findings.n;
	AUTOFREE char *first = n ? title_of_finding(report->findings.items[0]) : NULL;
	AUTOFREE char *cut = text_line(first ?: "", HEADLINE_WIDTH - strlen(" and 99 more"));

	drop_bars(cut);
	if (n)
		return n > 1 ? xasprintf("%s and %zu more", cut, n - 1) : TAKE(cut);
	if (report->undecided)
		return xstrdup(NOTHING_READ);
	if (report->unread.n)
		return xasprintf("no problems in %zu source%s, %zu not read", check->read.n,
				 plural(check->read.n), report->unread.n);
	return xstrdup("no problems");
}

static void show_performance(const struct check *check)
{
	size_t events = 0;

	vec_foreach(problem, &check->problems)
		events += problem->event;
	out(" | problems=%zu;;;0 incidents=%zu;;;0 unread=%zu;;;0", check->problems.n - events,
	    events, check->report.unread.n);
	vec_foreach(gauge, &check->gauges) {
		const struct gauge_info *info = &gauge_table[gauge->id];

		if (!info->short_name)
			continue;
		out(" %s%s=%.0f%s;", info->short_name, gauge->label ?: "", gauge->value,
		    info->unit);
		if (gauge->most > 0)
			out("%.0f:;;0;%.0f", gauge->least, gauge->most);
		else
			out(";;0");
	}
	out(" time=%.3fs;;;0\n", (double)(clock_monotonic() - check->started) / SEC);
}

void check_show_status(struct check *check)
{
	static const char *const words[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};
	struct report *report = &check->report;

	report_sort(report);
	drop_all_bars(report);

	AUTOFREE char *text = headline(check);

	out("LLAMAVET ");
	out_styled(status_style(report_status(report)), "%s", words[report_status(report)]);
	out(": %s", text);
	show_performance(check);
	vec_foreach(f, &report->findings) {
		out("\n");
		show_finding(*f);
	}
	show_unread(report);
}

void check_show_failure(const struct error *err)
{
	AUTOFREE char *text = text_line(err->message, 0);

	drop_bars(text);
	out("LLAMAVET UNKNOWN: %s\n", text);
}

void check_show_news(struct check *check)
{
	const char *gap = "";

	report_sort(&check->report);
	vec_foreach(f, &check->report.findings)
		if (json_bool((*f)->extra, "new", false)) {
			out("%s", gap);
			show_finding(*f);
			gap = "\n";
		}
	json_foreach(record, check->recovered) {
		AUTOFREE char *text = title_of_record(record);

		out("%s", gap);
		out_styled(STYLE_GOOD, "RECOVERED");
		out_wrap(": ", "%s", text);
		gap = "";
	}
	if (check->newly_blind) {
		out("%s", gap);
		show_verdict(STATUS_UNKNOWN, NOTHING_READ);
		show_unread(&check->report);
	}
}

static void add_line(struct strbuf *b, const char *label, const char *text)
{
	AUTOFREE char *clean = text_line(text, 0);

	strbuf_printf(b, "%s%s\n", label, clean);
}

char *check_news_text(const struct check *check)
{
	struct strbuf b = {0};

	for (enum status severity = STATUS_CRITICAL; severity > STATUS_OK; severity--)
		vec_foreach(problem, &check->problems) {
			const struct finding *f = problem->finding;

			if (!problem->fresh || f->severity != severity)
				continue;

			AUTOFREE char *text = title_of_finding(f);

			add_line(&b,
				 severity == STATUS_CRITICAL ? "CRITICAL: " : "WARNING: ", text);
			add_line(&b, "", finding_get_summary(f));
			add_line(&b, "Fix: ", finding_get_fix(f));
		}
	json_foreach(record, check->recovered) {
		AUTOFREE char *text = title_of_record(record);

		add_line(&b, "RECOVERED: ", text);
	}
	if (check->newly_blind)
		add_line(&b, "UNKNOWN: ", NOTHING_READ);
	return strbuf_take(&b);
}

cJSON *check_json(struct check *check)
{
	cJSON *document = report_json(&check->report);
	cJSON *recovered = json_add_array(document, "recovered");
	cJSON *metrics = json_add_array(document, "metrics");

	json_foreach(record, check->recovered) {
		cJSON *copy = json_add(recovered, NULL, cJSON_Duplicate(record, true));

		cJSON_DeleteItemFromObjectCaseSensitive(copy, "since");
		json_add_time(copy, "since", json_int(record, "since", 0));
	}
	vec_foreach(gauge, &check->gauges) {
		const struct gauge_info *info = &gauge_table[gauge->id];
		cJSON *item = json_add_object(metrics, NULL);

		json_add_string(item, "name", info->metric);
		if (info->label)
			json_add_string(item, info->label, gauge->label);
		json_add_double(item, "value", gauge->value, 3);
	}
	json_add_strings(document, "read", check->read.items);
	return document;
}
