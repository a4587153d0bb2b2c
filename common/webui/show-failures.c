/* Failures across all chats: the rates by model and by day, and then the replies. */
#include <stdio.h>

#include "report/out.h"
#include "report/show.h"
#include "report/table.h"
#include "webui/show.h"

#define NO_MODEL "(unnamed)"
#define FMT_WEEKDAY(time) format_time((char[FMT_SIZE]){0}, time, "%a %F", false)
#define FMT_RATE(tally) format_rate((char[FMT_SIZE]){0}, tally)

static const char *format_rate(char buf[static FMT_SIZE], struct tally tally)
{
	const double percent = 100.0 * (double)tally.failed / (double)tally.replies;

	snprintf(buf, FMT_SIZE, "%.*f%%", percent > 0 && percent < 10, percent);
	return buf;
}

static void show_models(const struct rates *rates)
{
	AUTOTABLE struct libscols_table *table =
		table_new("MODEL", ">REPLIES", ">FAILED", ">RATE", NULL);

	out_heading("By model");
	vec_foreach(rate, &rates->models)
		table_row(table, NULL, rate->model ?: NO_MODEL, FMT_INT(rate->tally.replies),
			  FMT_INT(rate->tally.failed), FMT_RATE(rate->tally));
	table_print(table, 2);
}

static void show_onsets(const struct rates *rates)
{
	vec_foreach(rate, &rates->models)
		if (rate->onset)
			out_wrap("  ", "It began on %s for %s: %s failed since, %s before.",
				 FMT_WEEKDAY(rate->onset), rate->model ?: NO_MODEL,
				 FMT_RATE(rate->after), FMT_RATE(rate->before));
}

/* The model with the most failures that day, as "coder, 12 of 30"; NULL if none failed. */
static char *worst_of_day(const struct rates *rates, usec_t day)
{
	struct tally worst = {0};
	const char *model = NULL;

	vec_foreach(rate, &rates->models) {
		const struct day_rate *its = days_find(&rate->days, day);

		if (its && its->tally.failed > worst.failed) {
			worst = its->tally;
			model = rate->model ?: NO_MODEL;
		}
	}
	if (!model)
		return NULL;
	return xasprintf("%s, %s of %s", model, FMT_INT(worst.failed), FMT_INT(worst.replies));
}

static void show_days(const struct rates *rates, size_t limit)
{
	const size_t first = first_shown(rates->days.n, limit);
	AUTOTABLE struct libscols_table *table =
		table_new("DAY", ">REPLIES", ">FAILED", ">RATE", "~MOST FAILURES", NULL);

	if (first)
		out_heading("By day, the latest %zu of %s", limit, FMT_INT(rates->days.n));
	else if (rates->days.n)
		out_heading("By day");
	for (size_t i = first; i < rates->days.n; i++) {
		const struct day_rate *day = &rates->days.items[i];
		AUTOFREE char *worst = worst_of_day(rates, day->start);

		table_row(table, NULL, FMT_WEEKDAY(day->start), FMT_INT(day->tally.replies),
			  FMT_INT(day->tally.failed), FMT_RATE(day->tally), worst);
	}
	table_print(table, 2);
}

/* The year is left out so that a chat's whole id fits in 80 columns. */
static void show_replies(const struct failures *failures, size_t limit)
{
	const size_t first = first_shown(failures->list.n, limit);
	AUTOTABLE struct libscols_table *table = table_new("TIME", "STATE", "~MODEL", "CHAT", NULL);

	if (first)
		out_heading("Failed replies, the latest %zu of %s (-n 0 shows all)", limit,
			    FMT_INT(failures->list.n));
	else
		out_heading("Failed replies");
	for (size_t i = first; i < failures->list.n; i++) {
		const struct failure *f = &failures->list.items[i];
		char time[FMT_SIZE] = "";

		if (f->reply.start)
			format_time(time, f->reply.start, "%m-%d %H:%M", false);
		table_row(table, NULL, time, state_name(f->reply.state), f->reply.model ?: NO_MODEL,
			  f->chat_id);
	}
	table_print(table, 2);
}

int failures_show(const struct webui *w, const struct failures *failures, struct report *report,
		  size_t limit)
{
	const struct tally all = failures->rates.tally;
	const char *replies = all.replies == 1 ? "reply" : "replies";
	const enum status status = report_status(report);

	if (all.failed)
		show_verdict(status, "%s of %s %s failed (%s)", FMT_INT(all.failed),
			     FMT_INT(all.replies), replies, FMT_RATE(all));
	else if (all.replies)
		show_verdict(status, "no failure in %s %s", FMT_INT(all.replies), replies);
	else
		show_verdict(status, "there are no such replies to judge");
	show_onsets(&failures->rates);
	show_webui_source(w, &failures->damage);
	if (all.failed) {
		show_models(&failures->rates);
		show_days(&failures->rates, limit);
		show_replies(failures, limit);
		out_heading("For the cause and the fix");
		out("  llamavet triage CHAT\n");
	}
	show_unread(report);
	return status;
}
