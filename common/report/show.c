#include "report/show.h"

#include "base/text.h"
#include "report/out.h"

void show_verdict(enum status status, const char *format, ...)
{
	static const char *const words[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};
	va_list ap;

	va_start(ap, format);
	AUTOFREE char *text = xvasprintf(format, ap);
	va_end(ap);
	out_styled(status_style(status), "%s", words[status]);
	out_wrap(": ", "%s", text);
}

static void show_when(const struct finding *f)
{
	const bool one_day = streq(FMT_DATE(f->first), FMT_DATE(f->last));

	if (f->first && f->count > 1 && f->last / SEC > f->first / SEC)
		out("  %s times, %s to %s\n", FMT_INT(f->count), FMT_TIME(f->first),
		    one_day ? FMT_CLOCK(f->last) : FMT_TIME(f->last));
	else if (f->count > 1)
		out("  %s times%s%s\n", FMT_INT(f->count), f->first ? ", " : "",
		    f->first ? FMT_TIME(f->first) : "");
	else if (f->first)
		out("  %s\n", FMT_TIME(f->first));
}

void show_finding_head(const struct finding *f)
{
	show_verdict(f->severity, "%s (%s)%s%s%s%s", cause_name(f->cause),
		     confidence_name(f->confidence), f->model ? ", model " : "", f->model ?: "",
		     f->host ? " on " : "", f->host ?: "");
	show_when(f);
	out_wrap("  ", "%s", finding_get_summary(f));
}

void show_evidence(const struct evidence *list, size_t n, int indent)
{
	size_t source_width = 0;
	bool timed = false;

	for (size_t i = 0; i < n; i++) {
		source_width = MAX(source_width, strlen(list[i].source));
		timed |= list[i].time != 0;
	}
	for (size_t i = 0; i < n; i++) {
		AUTOFREE char *text = text_line(list[i].text, 2 * out_width());

		out_styled(STYLE_DIM, "%*s%-*s%-*s", indent, "", timed ? 9 : 0,
			   list[i].time ? FMT_CLOCK(list[i].time) : "", (int)source_width,
			   list[i].source);
		out_wrap("  ", "%s", text);
	}
}

void show_finding(const struct finding *f)
{
	show_finding_head(f);
	show_evidence(f->evidence.items, f->evidence.n, 4);
	out_styled(STYLE_BOLD, "  Fix:");
	out_wrap(" ", "%s", finding_get_fix(f));
}

void show_unread(const struct report *r)
{
	if (r->unread.n)
		out_heading("Not read");
	vec_foreach(u, &r->unread)
		out_wrap("  ", "%s: %s", u->source, u->reason);
}

int show_report(struct report *r, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	AUTOFREE char *otherwise = xvasprintf(format, ap);
	va_end(ap);

	report_sort(r);
	if (!r->findings.n)
		show_verdict(report_status(r), "%s", otherwise);
	for (size_t i = 0; i < r->findings.n; i++) {
		out("%s", i ? "\n" : "");
		show_finding(r->findings.items[i]);
	}
	show_unread(r);
	return report_status(r);
}

int show_error(const struct error *err, bool json)
{
	if (json) {
		AUTOJSON cJSON *document = report_json(&(struct report){.undecided = true});

		json_add_string(document, "error", err->message);
		out_json(document);
	}
	out_notice("%s", err->message);
	return STATUS_UNKNOWN;
}
