/*
 * A diagnosis for a bug tracker. Log lines and errors can quote a chat, so whatever they share with
 * it is left out; and everything from outside stands in code blocks, where it is never markup.
 */
#include "base/text.h"
#include "report/out.h"
#include "triage/diagnosis.h"

/* This many bytes in common with a message are a quotation. So is a whole shorter message. */
#define QUOTATION 16
#define SHORTEST_MESSAGE 6
#define LINE_COLUMNS 400
#define OMITTED "[chat text]"

static void mark_quotations(const char *text, const char *private, bool *quoted)
{
	const size_t private_len = strlen(private ?: ""), len = strlen(text);
	const size_t window = MIN(private_len, QUOTATION);

	for (size_t i = 0; window >= SHORTEST_MESSAGE && i + window <= len; i++)
		if (memmem(private, private_len, text + i, window))
			memset(quoted + i, true, window);
}

static char *scrub(const char *line, const struct chat *chat)
{
	AUTOFREE char *text = text_line(line, LINE_COLUMNS);
	AUTOFREE bool *quoted = xcalloc(strlen(text), sizeof(*quoted));
	struct strbuf b = {0};

	for (; chat; chat = chat->live) {
		mark_quotations(text, chat->title, quoted);
		vec_foreach(m, &chat->messages) {
			AUTOFREE char *folded = text_line(m->text, 0);

			mark_quotations(text, folded, quoted);
			/* An error of no known kind may quote anything. */
			if (m->state == STATE_ERROR)
				mark_quotations(text, m->error, quoted);
		}
	}
	for (size_t i = 0; text[i]; i++) {
		if (!quoted[i])
			strbuf_putc(&b, text[i]);
		else if (!i || !quoted[i - 1])
			strbuf_puts(&b, OMITTED);
	}
	return strbuf_take(&b);
}

static void add_line(struct strbuf *b, const char *prefix, const char *line,
		     const struct chat *chat)
{
	AUTOFREE char *scrubbed = scrub(line, chat);

	strbuf_printf(b, "%s%s\n", prefix, scrubbed);
}

/* Prints and empties b, in a fence that is longer than any in it. */
static void show_block(const char *title, const char *language, struct strbuf *b)
{
	CLEANUP(strbuf_done) struct strbuf fence = {0};

	strbuf_puts(&fence, "```");
	while (strstr(strbuf_str(b), fence.data))
		strbuf_putc(&fence, '`');
	if (b->len)
		out("\n### %s\n\n%s%s\n%s%s\n", title, fence.data, language, b->data, fence.data);
	strbuf_truncate(b, 0);
}

/* These errors print the tool call or the messages, which a chat's text does not all hold. */
static bool quotes_chat(const struct finding *f)
{
	return f &&
	       (f->cause == CAUSE_TOOL_CALL_PARSE_ERROR || f->cause == CAUSE_CHAT_TEMPLATE_ERROR ||
		f->cause == CAUSE_REPLY_REFUSED || f->cause == CAUSE_UNEXPLAINED);
}

static void show_findings(const struct diagnosis *d, const struct chat *chat, struct strbuf *b)
{
	vec_foreach(item, &d->report.findings) {
		const struct finding *f = *item;
		AUTOFREE char *head =
			xasprintf("%s (%s), model %s, %s time%s", cause_name(f->cause),
				  confidence_name(f->confidence), f->model ?: "unknown",
				  FMT_INT(f->count), plural(f->count));

		add_line(b, "", head, NULL);
		add_line(b, "  ",
			 quotes_chat(f) ? cause_table[f->cause].meaning : finding_get_summary(f),
			 chat);
		add_line(b, "  Fix: ", finding_get_fix(f), NULL);
	}
	show_block("Findings", "text", b);
}

void diagnosis_show_markdown(const struct diagnosis *d, const struct chat *chat)
{
	const struct finding *f = d->report.findings.n ? d->report.findings.items[0] : NULL;
	CLEANUP(strbuf_done) struct strbuf b = {0};
	AUTOFREE char *command = shell_join(d->argv.items);

	if (d->report.findings.n)
		out("## %s (%s)\n\n%s\n", cause_name(f->cause), confidence_name(f->confidence),
		    cause_table[f->cause].meaning);
	else
		out("## No failure found\n\nResult: %s.\n", d->outcome);
	show_findings(d, chat, &b);

	vec_foreach(e, &d->timeline) {
		AUTOFREE char *prefix = xasprintf("%-20s %-12s ", FMT_ISO(e->time), e->source);

		add_line(&b, prefix, quotes_chat(f) ? "[left out: it may quote the chat]" : e->text,
			 chat);
	}
	show_block("Timeline", "text", &b);
	if (*command)
		strbuf_printf(&b, "%s\n", command);
	show_block("Command line", "sh", &b);
	if (d->sum)
		add_line(&b, "", d->sum, NULL);
	show_block("GPU memory", "text", &b);
	vec_foreach(s, &d->ruled_out)
		strbuf_printf(&b, "%s: %s\n", s->name, s->fact);
	show_block("Ruled out", "text", &b);
	strbuf_puts(&b, d->diff ?: "");
	show_block("Change to the config", "diff", &b);
	vec_foreach(note, &d->notes)
		add_line(&b, "", *note, chat);
	vec_foreach(u, &d->report.unread)
		strbuf_printf(&b, "Not read: %s\n", u->source);
	show_block("Notes", "text", &b);
	out("\nMade by llamavet %s, without chat text or secrets.\n", VERSION);
}
