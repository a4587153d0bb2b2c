/* A replay as text: the verdict, one column for each leg, then the findings. */
#include "report/show.h"
#include "replay/view.h"
#include "report/out.h"
#include "report/table.h"

#define PROGRESS_INTERVAL (100 * MSEC)
#define MAX_LEGS HOP_KINDS

void replay_show_evictions(const struct replay *r)
{
	AUTOFREE char *names = strv_join(&r->evicts, ", ");

	if (r->evicts.n)
		out_notice("this request %s evict %s", r->evicts_guessed ? "may" : "will", names);
}

void replay_show_progress(const struct exchange *x)
{
	static usec_t shown;
	const usec_t now = clock_monotonic();

	if (now - shown < PROGRESS_INTERVAL)
		return;
	shown = now;
	if (x->events)
		out_progress("%s events, %.1f tokens/s", FMT_INT(x->events),
			     exchange_tokens_per_second(x));
	else
		out_progress("%s", x->loading_events ? "loading the model" : "reading the answer");
}

/* The cells of the table. Each returns a new string, or NULL if the leg has nothing to say. */

static char *count_cell(int64_t n)
{
	return n > 0 ? xstrdup(FMT_INT(n)) : NULL;
}

/* One figure of the run that is shown, or over several runs its range. */
static char *time_cell(const struct leg *leg, size_t offset)
{
	usec_t least = INT64_MAX, most = EXCHANGE_UNKNOWN;

	vec_foreach(x, &leg->runs) {
		const usec_t time = *(const usec_t *)((const char *)x + offset);

		least = time < 0 ? least : MIN(least, time);
		most = MAX(most, time);
	}
	if (most < 0)
		return NULL;
	if (streq(FMT_DURATION(least), FMT_DURATION(most)))
		return xstrdup(FMT_DURATION(most));
	return xasprintf("%s to %s", FMT_DURATION(least), FMT_DURATION(most));
}

static char *outcome_cell(const struct leg *leg)
{
	size_t counts[OUTCOME_COMPLETE + 1] = {0};
	struct strbuf b = {0};

	if (leg->runs.n == 1)
		return xstrdup(outcome_name(leg->runs.items->outcome));
	vec_foreach(x, &leg->runs)
		counts[x->outcome]++;
	for (enum outcome outcome = 0; outcome <= OUTCOME_COMPLETE; outcome++)
		if (counts[outcome]) {
			strbuf_separate(&b, ", ");
			strbuf_printf(&b, "%zu %s", counts[outcome], outcome_name(outcome));
		}
	return strbuf_take(&b);
}

static char *speed_cell(const struct leg *leg)
{
	double least = 0, most = 0;

	vec_foreach(x, &leg->runs) {
		const double rate = exchange_tokens_per_second(x);

		least = rate > 0 && (least == 0 || rate < least) ? rate : least;
		most = MAX(most, rate);
	}
	if (most == 0)
		return NULL;
	return least < most ? xasprintf("%.1f to %.1f", least, most) : xasprintf("%.1f", most);
}

static char *status_cell(const struct leg *leg)
{
	return count_cell(leg_shown(leg)->http_status);
}

static char *finish_cell(const struct leg *leg)
{
	const struct exchange *x = leg_shown(leg);

	return xstrdup(x->finish_reason ?: x->events ? "none" : NULL);
}

static char *ending_cell(const struct leg *leg)
{
	return xstrdup(ending_table[leg_shown(leg)->ending].text);
}

/* clang-format off */
#define AT(member) offsetof(struct exchange, member)
static const struct row {
	const char *title;
	char *(*cell)(const struct leg *leg);
	size_t time_at, count_at; /* without a cell function, one of these */
} rows[] = {
	{"outcome",		outcome_cell},
	{"HTTP status",		status_cell},
	{"load wait",		.time_at = AT(load_wait)},
	{"first token",		.time_at = AT(first_token)},
	{"longest gap",		.time_at = AT(longest_gap)},
	{"total time",		.time_at = AT(duration)},
	{"tokens/s",		speed_cell},
	{"prompt tokens",	.count_at = AT(prompt_tokens)},
	{"reply tokens",	.count_at = AT(completion_tokens)},
	{"content events",	.count_at = AT(content_events)},
	{"reasoning events",	.count_at = AT(reasoning_events)},
	{"tool-call events",	.count_at = AT(tool_call_events)},
	{"loading messages",	.count_at = AT(loading_events)},
	{"malformed events",	.count_at = AT(malformed_events)},
	{"finish reason",	finish_cell},
	{"ended with",		ending_cell},
};
/* clang-format on */

static char *cell(const struct row *row, const struct leg *leg)
{
	if (row->cell)
		return row->cell(leg);
	if (row->time_at)
		return time_cell(leg, row->time_at);
	return count_cell(*(const int64_t *)((const char *)leg_shown(leg) + row->count_at));
}

static void show_legs(const struct replay *r)
{
	const size_t n = MIN(r->legs.n, (size_t)MAX_LEGS);
	char *titles[MAX_LEGS] = {0};

	for (size_t i = 0; i < n; i++)
		titles[i] = xasprintf("+%s", n > 1 ? r->legs.items[i].label : "");

	AUTOTABLE struct libscols_table *table =
		table_new("", titles[0], titles[1], titles[2], titles[3], NULL);

	array_foreach(row, rows) {
		char *cells[MAX_LEGS] = {0};
		bool any = false;

		for (size_t i = 0; i < n; i++)
			any |= (cells[i] = cell(row, &r->legs.items[i])) != NULL;
		if (any)
			table_row(table, NULL, row->title, cells[0] ?: "-", cells[1] ?: "-",
				  cells[2] ?: "-", cells[3] ?: "-");
		array_foreach(text, cells)
			free(*text);
	}
	array_foreach(title, titles)
		free(*title);
	table_print(table, 2);
}

static void show_request(const struct replay *r)
{
	const int messages = cJSON_GetArraySize(json_get(r->request.json, "messages"));
	CLEANUP(strbuf_done) struct strbuf b = {0};
	AUTOFREE char *gaps = strv_join(&r->request.gaps, "; ");

	strbuf_printf(&b, "%s", request_model(&r->request) ?: "no model named");
	if (messages)
		strbuf_printf(&b, ", %d message%s", messages, plural((uint64_t)messages));
	if (r->fill.context)
		strbuf_printf(&b, ", filled to %s of %s tokens", FMT_INT(r->fill.tokens),
			      FMT_INT(r->fill.context));
	out_wrap("  Request  ", "%s", b.data);
	if (*gaps)
		out_wrap("  Lacks    ", "%s", gaps);
	vec_foreach(leg, &r->legs)
		if (leg == r->legs.items || leg->hop != leg[-1].hop)
			out_wrap(leg == r->legs.items ? "  Sent to  " : "           ", "%s",
				 leg_shown(leg)->url);
	vec_foreach(card, &r->watch.cards)
		out_wrap("  VRAM     ", "%s: %s MiB free before, %s at the least, of %s",
			 card->name, FMT_MIB(card->free_before), FMT_MIB(card->least_free),
			 FMT_MIB(card->total));
}

static void show_size(const char *label, const struct request *request, int64_t tokens)
{
	const int messages = cJSON_GetArraySize(json_get(request->json, "messages"));
	AUTOFREE char *body = request_body(request);
	CLEANUP(strbuf_done) struct strbuf b = {0};

	if (messages)
		strbuf_printf(&b, "%d message%s, ", messages, plural((uint64_t)messages));
	if (tokens >= 0)
		strbuf_printf(&b, "%s tokens", FMT_INT(tokens));
	else
		strbuf_puts(&b, FMT_BYTES(strlen(body)));
	out_wrap(label, "%s", b.data);
}

static void show_shrink(const struct replay *r)
{
	const struct shrink_report *s = &r->shrink;

	out_heading("Shortest history that fails, %safter %d tr%s", s->finished ? "" : "so far, ",
		    s->found.tries, s->found.tries == 1 ? "y" : "ies");
	show_size("  Whole    ", &r->request, s->tokens_whole);
	show_size("  Fails    ", &s->found.failing, s->tokens_failing);
	if (s->found.passing.json)
		show_size("  Does not ", &s->found.passing, s->tokens_passing);
	else if (s->finished)
		out_wrap("  ", "Even the shortest fails: either the length is not the cause, or "
			       "the server did not recover from the first failure.");
	if (s->found.last)
		out_wrap("  Kept     ", "messages %zu to %zu and any system message%s",
			 s->found.first, s->found.last,
			 s->found.shortened ? "; the longest has lost its beginning" : "");
}

void replay_show(struct replay *r)
{
	report_sort(&r->report);
	show_verdict(report_status(&r->report), "%s", r->verdict);
	show_request(r);
	out("\n");
	if (r->legs.n)
		show_legs(r);
	if (r->shrink.found.failing.json)
		show_shrink(r);
	vec_foreach(f, &r->report.findings) {
		out("\n");
		show_finding(*f);
	}
	show_unread(&r->report);
}
