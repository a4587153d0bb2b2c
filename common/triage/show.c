/* A diagnosis as one screen of text, and as JSON. */
#include "report/show.h"

#include "llama/show.h"
#include "report/out.h"
#include "report/table.h"
#include "triage/diagnosis.h"

static void label(const char *name)
{
	out_styled(STYLE_BOLD, "%s ", name);
}

static void show_head(const struct diagnosis *d, const struct finding *f)
{
	if (f)
		show_finding_head(f);
	else
		show_verdict(report_status(&d->report), "%s", d->outcome);
	if (d->route.n > 1) {
		AUTOFREE char *route = strv_join(&d->route, " -> ");

		out_wrap("  Model: ", "%s", route);
	}
}

static void show_memory(const struct diagnosis *d)
{
	if (!d->sum)
		return;
	out_heading("GPU memory");
	out_wrap("  ", "%s", d->sum);
	if (d->bar) {
		out("  %s\n", d->bar);
		out_styled(STYLE_DIM, "  %s\n", llama_bar_legend());
	}
}

static void show_suspects(const struct diagnosis *d)
{
	AUTOTABLE struct libscols_table *table = table_new("", "+", NULL);

	if (d->ruled_out.n)
		out_heading("Ruled out");
	vec_foreach(s, &d->ruled_out)
		table_row(table, NULL, s->name, s->fact);
	table_print(table, 2);
}

static void show_fix(const struct diagnosis *d, const struct finding *f)
{
	CLEANUP(strv_done) struct strv lines = {0};

	out("\n");
	label("Fix:");
	out_wrap("", "%s", finding_get_fix(f));
	strv_split(&lines, d->diff ?: "", "\n");
	/* Not indented, so that it can be pasted into patch. */
	vec_foreach(line, &lines) {
		const bool header = line < lines.items + 2 || **line == '@';

		out_styled(header	   ? STYLE_DIM
			   : **line == '+' ? STYLE_GOOD
			   : **line == '-' ? STYLE_BAD
					   : STYLE_PLAIN,
			   "%s\n", *line);
	}
}

static void show_rest(const struct diagnosis *d)
{
	if (d->report.findings.n > 1 || d->notes.n || d->report.unread.n)
		out("\n");
	for (size_t i = 1; i < d->report.findings.n; i++) {
		const struct finding *f = d->report.findings.items[i];

		label("Also:");
		out_wrap("", "%s (%s), %s. %s Fix: %s", cause_name(f->cause),
			 confidence_name(f->confidence), FMT_TIME(f->last), finding_get_summary(f),
			 finding_get_fix(f));
	}
	vec_foreach(note, &d->notes) {
		label("Note:");
		out_wrap("", "%s", *note);
	}
	vec_foreach(u, &d->report.unread) {
		label("Not read:");
		out_wrap("", "%s: %s", u->source, u->reason);
	}
}

void diagnosis_show(const struct diagnosis *d)
{
	const struct finding *f = d->report.findings.n ? d->report.findings.items[0] : NULL;

	show_head(d, f);
	if (d->timeline.n)
		out_heading("Timeline");
	show_evidence(d->timeline.items, d->timeline.n, 2);
	show_memory(d);
	show_suspects(d);
	if (f)
		show_fix(d, f);
	show_rest(d);
}

cJSON *diagnosis_json(struct diagnosis *d)
{
	cJSON *document = report_json(&d->report);

	json_add_string(document, "chat_id", d->chat_id);
	json_add_string(document, "message_id", d->message_id);
	json_add_strings(document, "route", d->route.items);
	json_add_strings(document, "argv", d->argv.items);

	cJSON *timeline = json_add_array(document, "timeline");
	cJSON *ruled_out = json_add_array(document, "ruled_out");

	vec_foreach(e, &d->timeline)
		json_add(timeline, NULL, evidence_json(e));
	vec_foreach(s, &d->ruled_out) {
		cJSON *item = json_add_object(ruled_out, NULL);

		json_add_string(item, "suspect", s->name);
		json_add_string(item, "fact", s->fact);
	}
	json_add_string(document, "diff", d->diff);
	json_add_strings(document, "notes", d->notes.items);
	json_foreach(member, d->estimate)
		json_add(document, member->string, cJSON_Duplicate(member, true));
	if (d->replay)
		json_add(document, "replay", cJSON_Duplicate(d->replay, true));
	return document;
}
