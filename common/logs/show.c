#include "logs/show.h"

#include "logs/rules.h"
#include "report/out.h"
#include "report/show.h"
#include "report/table.h"

static usec_t mean_load_time(const struct logs_model *m)
{
	return m->timed_loads ? m->load_time / m->timed_loads : 0;
}

static double failure_rate(const struct logs_model *m)
{
	return m->requests ? (double)MIN(m->failed_requests, m->requests) / (double)m->requests : 0;
}

static char *speed_cell(const struct logs_speed *s)
{
	return s->time ? xasprintf("%.1f", logs_tokens_per_second(s)) : xstrdup("-");
}

static void show_models(const struct logs_result *result)
{
	AUTOTABLE struct libscols_table *table =
		table_new("~MODEL", ">REQUESTS", ">FAILED", ">LOADS", ">LOAD TIME", ">PROMPT T/S",
			  ">GEN T/S", NULL);
	bool any_speed = false;

	vec_foreach(m, &result->models) {
		AUTOFREE char *name = xasprintf("%s%s%s", m->name ?: "(none)",
						m->host ? " on " : "", m->host ?: "");
		AUTOFREE char *failed =
			m->failed_requests ? xasprintf("%s (%.1f%%)", FMT_INT(m->failed_requests),
						       100 * failure_rate(m))
					   : xstrdup("0");
		AUTOFREE char *loads = m->failed_loads
					       ? xasprintf("%s, %s failed", FMT_INT(m->loads),
							   FMT_INT(m->failed_loads))
					       : xstrdup(FMT_INT(m->loads));
		AUTOFREE char *prompt = speed_cell(&m->prompt);
		AUTOFREE char *generation = speed_cell(&m->generation);

		table_row(table, NULL, name, FMT_INT(m->requests), failed, loads,
			  m->timed_loads ? FMT_DURATION(mean_load_time(m)) : "-", prompt,
			  generation);
		any_speed |= m->generation.time || m->prompt.time;
	}
	if (!result->models.n) {
		out("No model was asked for or loaded.\n");
		return;
	}
	table_print(table, 0);
	if (!any_speed)
		out_wrap("", "Speeds come from llama-server's output; logToStdout: both in "
			     "llama-swap's config logs it.");
}

static void add_speed(cJSON *object, const char *key, const struct logs_speed *s)
{
	if (s->time)
		json_add_double(object, key, logs_tokens_per_second(s), 2);
	else
		json_add_string(object, key, NULL);
}

static void add_seconds(cJSON *object, const char *key, usec_t duration)
{
	if (duration)
		json_add_double(object, key, (double)duration / SEC, 2);
	else
		json_add_string(object, key, NULL);
}

static void add_models(const struct logs_result *result, cJSON *document)
{
	cJSON *list = json_add_array(document, "models");

	vec_foreach(m, &result->models) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "model", m->name);
		if (m->host)
			json_add_string(item, "host", m->host);
		json_add_int(item, "requests", m->requests);
		json_add_int(item, "failed_requests", m->failed_requests);
		json_add_double(item, "failure_rate", failure_rate(m), 4);
		json_add_int(item, "loads", m->loads);
		json_add_int(item, "failed_loads", m->failed_loads);
		add_seconds(item, "mean_load_s", mean_load_time(m));
		add_seconds(item, "longest_load_s", m->longest_load);
		add_speed(item, "prompt_tokens_per_s", &m->prompt);
		add_speed(item, "generation_tokens_per_s", &m->generation);
	}
}

/* "1,204 lines, 2026-06-27 14:02:11 to 16:40:09" */
static char *extent(const struct logs_result *r)
{
	if (!r->first)
		return xasprintf("%s line%s", FMT_INT(r->lines), plural(r->lines));
	return xasprintf("%s line%s, %s to %s", FMT_INT(r->lines), plural(r->lines),
			 FMT_TIME(r->first),
			 streq(FMT_DATE(r->first), FMT_DATE(r->last)) ? FMT_CLOCK(r->last)
								      : FMT_TIME(r->last));
}

void logs_show(struct logs_result *result)
{
	AUTOFREE char *read = extent(result);

	show_report(&result->report, "no failure in %s%s", read,
		    result->report.undecided ? ", but an input was not read" : "");
}

void logs_show_summary(struct logs_result *result)
{
	AUTOFREE char *read = extent(result);
	CLEANUP(strv_done) struct strv causes = {0};

	vec_foreach(f, &result->report.findings)
		if (!strv_contains(&causes, cause_name((*f)->cause)))
			strv_push(&causes, cause_name((*f)->cause));

	AUTOFREE char *list = strv_join(&causes, ", ");

	show_verdict(report_status(&result->report), "%s in %s", causes.n ? list : "no failure",
		     read);
	out("\n");
	show_models(result);
	show_unread(&result->report);
}

cJSON *logs_json(struct logs_result *result, bool with_models)
{
	cJSON *document = report_json(&result->report);

	json_add_int(document, "lines", (int64_t)result->lines);
	json_add_time(document, "first", result->first);
	json_add_time(document, "last", result->last);
	if (with_models)
		add_models(result, document);
	return document;
}

/* The wordings that name the cause by themselves; those with a pattern need more than that. */
static void collect_signs(enum cause cause, struct strv *ret)
{
	for (size_t i = 0; i < rule_count && cause != CAUSE_UNEXPLAINED; i++) {
		const struct rule *rule = &rule_table[i];
		const bool names_it =
			rule->kind == EV_DEVICE_FULL
				? cause == CAUSE_GPU_OOM_RUNTIME
				: rule->cause == cause && rule->kind != EV_DEVICE_WHERE;

		if (names_it && !endswith(rule->literal, " ") &&
		    (!rule->pattern || strlen(rule->literal) >= 18) &&
		    !strv_contains(ret, rule->literal))
			strv_push(ret, rule->literal);
	}
}

void logs_show_cause(enum cause cause)
{
	const struct cause_info *info = &cause_table[cause];
	CLEANUP(strv_done) struct strv signs = {0};

	collect_signs(cause, &signs);
	out_styled(STYLE_BOLD, "%s", info->name);
	out(" (%s)\n", status_name(info->severity));
	out_wrap("  ", "%s", info->meaning);
	if (signs.n)
		out("  Lines that show it:\n");
	vec_foreach(sign, &signs)
		out_wrap("    ", "%s", *sign);
	out_wrap("  Fix: ", "%s", info->fix);
}

cJSON *logs_cause_json(enum cause cause)
{
	const struct cause_info *info = &cause_table[cause];
	CLEANUP(strv_done) struct strv signs = {0};
	cJSON *object = must_exist(cJSON_CreateObject());

	collect_signs(cause, &signs);
	json_add_string(object, "cause", info->name);
	json_add_string(object, "severity", status_name(info->severity));
	json_add_string(object, "meaning", info->meaning);
	json_add_strings(object, "lines", signs.items);
	json_add_string(object, "fix", info->fix);
	return object;
}

char *logs_similar_causes(const char *name)
{
	CLEANUP(strv_done) struct strv words = {0};
	CLEANUP(strv_done) struct strv similar = {0};

	strv_split(&words, name, "-_ ");
	for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++)
		vec_foreach(word, &words)
			if (strcasestr(cause_name(cause), *word) && similar.n < 8 &&
			    !strv_contains(&similar, cause_name(cause)))
				strv_push(&similar, cause_name(cause));
	return strv_join(&similar, ", ");
}
