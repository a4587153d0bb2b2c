/* The result of a sync as text or JSON. */
#include "registry/show.h"

#include "base/text.h"
#include "report/out.h"
#include "report/show.h"

#define ACTION_WIDTH 9

static void show_headline(const struct sync_result *r)
{
	const enum status status = report_status(&r->report);
	const size_t pending = r->plan.changes.n, done = r->done.n;
	const char *rest = pending		  ? "more are needed"
			   : r->report.findings.n ? cause_name(r->report.findings.items[0]->cause)
						  : NULL;

	if (r->undoing)
		show_verdict(status, "undid %zu change%s%s", done, plural(done),
			     r->report.findings.n ? ", and left what was edited since" : "");
	else if (done)
		show_verdict(status, "made %zu change%s; %s%s", done, plural(done),
			     rest ? "still open: " : "Open WebUI is in step with llama-swap",
			     rest ?: "");
	else if (pending)
		show_verdict(status, "%zu change%s would bring Open WebUI in step with llama-swap",
			     pending, plural(pending));
	else if (rest)
		show_verdict(status, "%s", finding_get_summary(r->report.findings.items[0]));
	else
		show_verdict(status, "Open WebUI is in step with llama-swap");
}

static void show_sources(const struct sync_result *r)
{
	out_wrap("  Open WebUI  ", "%s", r->webui);
	if (r->swap_url)
		out_wrap("  llama-swap  ", "%s, %s model%s; %s %s", r->swap_url, FMT_INT(r->models),
			 plural(r->models), r->guessed ? "probably" : "known there as",
			 r->connection);
	if (r->guessed)
		out_wrap("              ", "Confirm that with --connection.");
}

static char *subject(const struct change *c)
{
	return text_line(c->action == ACTION_SET ? "setting" : c->id, 0);
}

/* Ids are never cut or folded: one that is too long for its column gets the line to itself. */
static void show_changes(const char *title, const struct changes *changes)
{
	size_t column = 0;

	vec_foreach(c, changes) {
		AUTOFREE char *id = subject(c);
		const size_t width = text_width(id, strlen(id));

		if (width <= out_width() * 2 / 5)
			column = MAX(column, width);
	}
	if (changes->n)
		out_heading("%s", title);
	vec_foreach(c, changes) {
		AUTOFREE char *id = subject(c);
		const size_t width = text_width(id, strlen(id));

		out("  %-*s%s", ACTION_WIDTH, action_names[c->action], id);
		if (width > column)
			out("\n  %*s", ACTION_WIDTH + (int)column, "");
		else
			out("%*s", (int)(column - width), "");
		out_wrap("  ", "%s", c->detail);
	}
}

static void show_remarks(const char *title, const struct plan *plan, enum reason first,
			 enum reason end)
{
	for (enum reason reason = first; reason < end; reason++) {
		CLEANUP(strbuf_done) struct strbuf ids = {0};

		vec_foreach(remark, &plan->remarks) {
			if (remark->reason != reason)
				continue;
			strbuf_separate(&ids, ", ");
			strbuf_puts(&ids, remark->id);
			if (remark->detail)
				strbuf_printf(&ids, " (%s)", remark->detail);
		}
		if (!ids.len)
			continue;
		if (title)
			out_heading("%s", TAKE(title));

		AUTOFREE char *label = xasprintf("  %s: ", reason_table[reason].name);

		out_wrap(label, "%s", ids.data);
		out_wrap("    ", "%s", reason_table[reason].advice);
	}
}

static bool has_action(const struct changes *changes, enum action action)
{
	vec_foreach(c, changes)
		if (c->action == action)
			return true;
	return false;
}

static void show_next_steps(const struct sync_result *r)
{
	const struct changes *pending = &r->plan.changes;

	if (pending->n || r->done.n)
		out("\n");
	if (pending->n)
		out_wrap(
			"Fix: ", "Run this again with --apply.%s%s",
			has_action(pending, ACTION_ADD) && !r->has_grant
				? " To let users see the new models, add --grant everyone, group:NAME "
				  "or like:MODEL."
				: "",
			has_action(pending, ACTION_DISABLE)
				? " To keep a preset working, add --replace OLD=NEW."
				: "");
	if (r->undo_file && !r->undoing)
		out_wrap("Undo: ", "--undo takes this back, from %s", r->undo_file);
	if (r->restart)
		out_wrap("Restart Open WebUI: ", "%s.", r->restart);
	else if (r->done.n)
		out("No restart is needed; users see the change when they reload the page.\n");
}

int sync_show(struct sync_result *r)
{
	report_sort(&r->report);
	show_headline(r);
	show_sources(r);
	show_changes(r->undoing ? "Undone" : "Done", &r->done);
	show_changes("Plan", &r->plan.changes);
	show_remarks("Not visible to every user", &r->plan, 0, REASON_FIRST_LEFT);
	show_remarks("Left alone", &r->plan, REASON_FIRST_LEFT, REASON_COUNT);
	if (r->undoing && r->report.findings.n) {
		out_heading("Left alone; the old values are in %s", r->undo_file);
		vec_foreach(f, &r->report.findings)
			out_wrap("  ", "%s", finding_get_summary(*f));
	}
	show_unread(&r->report);
	if (r->ledger_error) {
		out_heading("Not remembered");
		out_wrap(
			"  ",
			"%s. Without the record of what llama-swap has served, more rows are left alone; see --state-dir.",
			r->ledger_error);
	}
	show_next_steps(r);
	return report_status(&r->report);
}

static void add_changes(cJSON *list, const struct changes *changes)
{
	vec_foreach(c, changes) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "action", action_names[c->action]);
		json_add_string(item, "id", c->id);
		json_add_string(item, "detail", c->detail);
	}
}

int sync_show_json(struct sync_result *r)
{
	AUTOJSON cJSON *document = report_json(&r->report);

	json_add_string(document, "webui", r->webui);
	json_add_string(document, "swap_url", r->swap_url);
	json_add_string(document, "connection", r->connection);
	add_changes(json_add_array(document, "plan"), &r->plan.changes);
	add_changes(json_add_array(document, "done"), &r->done);

	cJSON *hidden = json_add_array(document, "hidden"),
	      *left = json_add_array(document, "left");

	vec_foreach(remark, &r->plan.remarks) {
		cJSON *item =
			json_add_object(remark->reason < REASON_FIRST_LEFT ? hidden : left, NULL);

		json_add_string(item, "id", remark->id);
		json_add_string(item, "reason", reason_table[remark->reason].name);
		json_add_string(item, "detail", remark->detail);
	}
	json_add_string(document, "undo_file", r->undo_file);
	json_add_string(document, "ledger_error", r->ledger_error);
	json_add_bool(document, "restart_needed", r->restart);
	out_json(document);
	return report_status(&r->report);
}
