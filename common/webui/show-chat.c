/* One chat as a tree. It is indented where it forks, so that a long chat keeps its width. */
#include "base/text.h"
#include "report/out.h"
#include "report/show.h"
#include "webui/show.h"

#define SHORT_ID 8
#define INDENT_LIMIT 8 /* forks; deeper ones are drawn at this depth */
#define DAMAGE_LINES 10

struct margin {
	char *first, *rest; /* before a message's first line, and before its others */
};

static size_t room_beside(const char *margin)
{
	return MAX(out_width(), text_width(margin, strlen(margin)) + 20) -
	       text_width(margin, strlen(margin));
}

/* Like out_wrap(), but with the tree's lines before every line of text. */
static void show_folded(const char *margin, enum style style, const char *text)
{
	const size_t room = room_beside(margin);
	AUTOFREE char *line = text_line(text, 0);

	for (const char *s = line; *s; s += strspn(s, " ")) {
		size_t len = strcspn(s, " ");

		while (s[len]) {
			const size_t longer = len + 1 + strcspn(s + len + 1, " ");

			if (text_width(s, longer) > room)
				break;
			len = longer;
		}
		out_styled(STYLE_DIM, "%s", margin);
		out_styled(style, "%.*s", (int)len, s);
		out("\n");
		s += len;
	}
}

static void show_text(const char *margin, const char *text, bool full)
{
	AUTOFREE char *shown = full ? text_clean(text) : text_line(text, room_beside(margin));

	for (char *rest = shown; !isempty(rest);) {
		out_styled(STYLE_DIM, "%s", margin);
		out("%s\n", strsep(&rest, "\n"));
	}
}

static enum style reply_style(const struct message *m)
{
	if (m->fate == FATE_FAILED)
		return STYLE_BAD;
	return m->state == STATE_OK ? STYLE_GOOD : STYLE_WARN;
}

static char *describe_figures(const struct message *m)
{
	static const char *const hedges[] = {
		[END_BOUND] = "at most ", [END_NEAR] = "about ", [END_EXACT] = ""};
	struct strbuf b = {0};

	if (m->compute && m->end_kind != END_EXACT)
		strbuf_printf(&b, "computed for %s", FMT_DURATION(m->compute));
	else if (m->end_kind != END_EXACT && m->end_kind != END_UNKNOWN && m->end == m->start)
		strbuf_puts(&b, "took under a second");
	else if (m->end_kind != END_UNKNOWN)
		strbuf_printf(&b, "took %s%s", hedges[m->end_kind],
			      FMT_DURATION(m->end - m->start));
	if (m->output_tokens) {
		strbuf_separate(&b, ", ");
		strbuf_printf(&b, "%s token%s in, %s out", FMT_INT(m->input_tokens),
			      plural((uint64_t)m->input_tokens), FMT_INT(m->output_tokens));
	}
	if (!m->output_tokens && m->state == STATE_OK) {
		strbuf_separate(&b, ", ");
		strbuf_puts(&b, "no token count to show that it ended well");
	}
	if (m->output_tokens && m->tokens_per_second > 0)
		strbuf_printf(&b, ", %.1f tokens/s", m->tokens_per_second);
	return strbuf_take(&b);
}

static void show_reply_details(const struct message *m, const char *margin, bool full)
{
	AUTOFREE char *figures = describe_figures(m);

	show_folded(margin, STYLE_DIM, figures);
	show_folded(margin, reply_style(m), message_reading(m).words ?: "");
	if (!isempty(m->error) && !streq(m->error, m->text)) {
		AUTOFREE char *error = text_line(m->error, full ? 0 : 3 * room_beside(margin));
		AUTOFREE char *labelled = xasprintf("Stored error: %s", error);

		show_folded(margin, STYLE_PLAIN, labelled);
	}
	if (m->selected) {
		AUTOFREE char *note =
			xasprintf("It came from %s, but %s was selected.", m->model, m->selected);

		show_folded(margin, STYLE_WARN, note);
	}
}

static void show_message(const struct message *m, const struct margin *margin, bool full)
{
	AUTOFREE char *inner = xasprintf("%s  ", margin->rest);
	AUTOFREE char *who = text_line((m->state ? m->model : m->role) ?: "(unnamed)", 40);
	AUTOFREE char *id = text_line(m->id, 0);
	const bool same_day = m->parent && m->parent->start &&
			      streq(FMT_DATE(m->parent->start), FMT_DATE(m->start));

	out_styled(STYLE_DIM, "%s", margin->first);
	out_styled(m->state ? STYLE_BOLD : STYLE_ACCENT, "%s", who);
	if (m->state)
		out_styled(reply_style(m), "  %s", state_name(m->state));
	if (m->start)
		out_styled(STYLE_DIM, "  %s", same_day ? FMT_CLOCK(m->start) : FMT_TIME(m->start));
	if (m->state)
		out_styled(STYLE_DIM, "  [%.*s]", SHORT_ID, id);
	out("\n");
	show_text(inner, m->text, full);
	if (m->state)
		show_reply_details(m, inner, full);
}

/* forks[i] says whether the i-th fork above the message has further branches. */
static struct margin draw_margin(const bool *forks, size_t depth, bool begins_branch)
{
	const bool unicode = out_unicode();
	const char *const through = unicode ? "│  " : "|  ";
	struct strbuf first = {0}, rest = {0};

	for (size_t i = depth - MIN(depth, INDENT_LIMIT); i < depth; i++) {
		const char *const branch =
			forks[i] ? (unicode ? "├─ " : "|- ") : (unicode ? "└─ " : "`- ");

		strbuf_puts(&rest, forks[i] ? through : "   ");
		strbuf_puts(&first, begins_branch && i + 1 == depth ? branch
				    : forks[i]			    ? through
								    : "   ");
	}
	return (struct margin){strbuf_take(&first), strbuf_take(&rest)};
}

static void show_tree(const struct chat *chat, bool full)
{
	const struct message *const items = chat->messages.items;
	AUTOFREE size_t *depths = xcalloc(chat->messages.n + 1, sizeof(*depths));
	AUTOFREE bool *forks = xcalloc(chat->messages.n + 1, sizeof(*forks));

	vec_foreach(m, &chat->messages) {
		const bool begins_branch = (m->parent ? m->parent->child : items)->sibling;
		const size_t depth = (m->parent ? depths[m->parent - items] : 0) + begins_branch;

		depths[m - items] = depth;
		if (begins_branch)
			forks[depth - 1] = m->sibling;

		const struct margin margin = draw_margin(forks, depth, begins_branch);

		show_message(m, &margin, full);
		free(margin.first);
		free(margin.rest);
	}
}

static struct tally count_replies(const struct chat *chat)
{
	struct tally tally = {0};

	vec_foreach(m, &chat->messages) {
		tally.replies += m->state != STATE_NONE;
		tally.failed += m->fate == FATE_FAILED;
	}
	return tally;
}

static void show_snapshot(const struct chat *chat)
{
	const struct {
		size_t n;
		const char *what;
	} changes[] = {{chat->since_shared.added, "added"},
		       {chat->since_shared.changed, "changed"},
		       {chat->since_shared.removed, "removed"}};
	CLEANUP(strbuf_done) struct strbuf b = {0};

	array_foreach(change, changes)
		if (change->n) {
			strbuf_separate(&b, ", ");
			strbuf_printf(&b, "%zu message%s %s", change->n, plural(change->n),
				      change->what);
		}
	if (b.len && count_replies(chat->live).failed > count_replies(chat).failed)
		strbuf_puts(&b, ", and more replies have failed");
	out_wrap("  ", "This is the snapshot that was shared%s%s. %s%s%s",
		 chat->updated ? " on " : "", chat->updated ? FMT_TIME(chat->updated) : "",
		 b.len	      ? "The live chat differs: "
		 : chat->live ? "The live chat is the same"
			      : "The live chat could not be read",
		 strbuf_str(&b), b.len ? ". To see it:" : ".");
	if (b.len)
		out("    llamavet chat %s\n", chat->id);
}

void show_webui_source(const struct webui *w, const struct strv *damage)
{
	out_wrap("  ", "Read from %s", w->name);
	for (size_t i = 0; i < MIN(damage->n, DAMAGE_LINES); i++)
		out_wrap("  Damaged: ", "%s", damage->items[i]);
	if (damage->n > DAMAGE_LINES)
		out("  Damaged: %zu more, which --json lists\n", damage->n - DAMAGE_LINES);
}

static void show_chat_verdict(const struct chat *chat, enum status status)
{
	const struct tally tally = count_replies(chat);
	const struct message *turn = chat_turn(chat);
	AUTOFREE char *title = text_line(chat->title, 30);

	if (tally.failed)
		show_verdict(status, "%s; %jd of %jd %s failed in \"%s\"", state_name(turn->state),
			     (intmax_t)tally.failed, (intmax_t)tally.replies,
			     tally.replies == 1 ? "reply" : "replies", title);
	else
		show_verdict(status, "no failure in %jd %s of \"%s\"%s", (intmax_t)tally.replies,
			     tally.replies == 1 ? "reply" : "replies", title,
			     chat->damage.n ? ", which is damaged" : "");
}

int chat_show(const struct webui *w, const struct chat *chat, struct report *report, bool full)
{
	const enum status status = report_status(report);

	show_chat_verdict(chat, status);
	show_webui_source(w, &chat->damage);
	if (chat->snapshot)
		show_snapshot(chat);
	out("\n");
	show_tree(chat, full);
	if (count_replies(chat).failed) {
		AUTOFREE char *id =
			text_line((chat->snapshot ? chat->share_id : chat->id) ?: "", 0);

		out_heading("For the cause and the fix");
		out("  llamavet triage %s\n", id);
	}
	return status;
}
