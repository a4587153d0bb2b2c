/* The rule table, row by row, and the sequences that are judged on top of it. */
#include "test.h"

#include "base/file.h"
#include "logs/rules.h"

/* The findings of a log and of llama-server's output beside it, as "cause/model*count ...". */
static char *findings_of(const char *log, const char *output, bool first_cause_only)
{
	const struct logs_history inputs[] = {{NULL, log, strlen(log)},
					      {NULL, output, strlen(output)}};
	CLEANUP(logs_result_done) struct logs_result result = {0};
	CLEANUP(strbuf_done) struct strbuf text = {0};
	struct error err;

	if (logs_scan(&(struct logs_query){.histories = inputs, .n_histories = 2}, &result, &err) <
	    0)
		return xstrdup(err.message);
	vec_foreach(item, &result.report.findings) {
		const struct finding *f = *item;

		strbuf_separate(&text, " ");
		strbuf_puts(&text, cause_name(f->cause));
		if (first_cause_only)
			break;
		if (f->model)
			strbuf_printf(&text, "/%s", f->model);
		if (f->count > 1)
			strbuf_printf(&text, "*%d", (int)f->count);
	}
	return text.len ? strbuf_take(&text) : xstrdup("none");
}

static char *fixture(const char *name)
{
	AUTOFREE char *path = path_join("tests/fixtures/logs", name);
	char *text = NULL;

	assert_int_equal(file_read_text(path, MIB, &text, NULL), 0);
	return text;
}

static int differs(const char *what, const char *expected, char *actual)
{
	const bool same = streq(expected, actual);

	if (!same)
		print_error("# %s: %s, not %s\n", what, actual, expected);
	free(actual);
	return !same;
}

TEST(every_row_has_a_line_that_it_wins)
{
	CLEANUP(matcher_freep) struct matcher *matcher = matcher_new();
	AUTOFREE char *text = fixture("rules.tsv");
	AUTOFREE bool *won = xcalloc(rule_count, sizeof(*won));
	int wrong = 0;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *expected = strsep(&line, "\t");
		struct event e;

		if (!line)
			continue;
		if (matcher_match(matcher, SPAN(line), &e) && e.rule->literal)
			won[e.rule - rule_table] = true;
		wrong += differs(line, expected, findings_of(line, "", true));
	}
	for (size_t i = 0; i < rule_count; i++) {
		assert_in_range(strlen(rule_table[i].literal), 7, 255);
		if (!won[i])
			print_error("# no line for row %zu, %s\n", i, rule_table[i].literal);
		wrong += !won[i];
	}
	assert_int_equal(wrong, 0);
}

/* The search samples every fourth byte, so a literal must be found wherever it stands. */
TEST(a_literal_is_found_at_any_offset_and_in_either_case)
{
	CLEANUP(matcher_freep) struct matcher *matcher = matcher_new();

	for (int indent = 0; indent < 300; indent++) {
		AUTOFREE char *line =
			xasprintf("%*s%s", indent, "",
				  indent % 2 ? "NO USABLE GPU FOUND" : "no usable GPU found");
		struct event e;

		assert_true(matcher_match(matcher, SPAN(line), &e));
		assert_int_equal(e.rule->cause, CAUSE_CPU_FALLBACK);
		assert_false(matcher_match(matcher, (struct span){line, strlen(line) - 1}, &e));
	}
}

TEST(go_durations_are_read)
{
	static const struct {
		const char *text;
		usec_t usec;
	} cases[] = {
		{"68.6µs", 68},		{"495.1ms", 495100},   {"5m0.33s", 300330000},
		{"1h2m3s", 3723 * SEC}, {"5m0.3>", 300300000}, {"5m", 0},
	};
	CLEANUP(matcher_freep) struct matcher *matcher = matcher_new();

	array_foreach(c, cases) {
		AUTOFREE char *line = xasprintf(
			"[INFO] Request ::1 \"POST /x HTTP/2.0\" 502 -1 \"a \"b\"\" %s", c->text);
		struct event e;

		assert_true(matcher_match(matcher, SPAN(line), &e));
		assert_int_equal(e.status, 502);
		assert_true(span_is(e.agent, "a \"b\""));
		assert_int_equal(e.duration, c->usec);
	}
}

TEST(stories_end_as_they_say)
{
	AUTOFREE char *text = fixture("stories.txt");
	int wrong = 0, told = 0;

	for (char *next = strstr(text, "\n== "); next; told++) {
		char *log = next + strlen("\n== ");

		next = strstr(log, "\n== ");
		if (next)
			*next = '\0';

		const char *expected = strsep(&log, ":");
		const char *title = strsep(&log, "\n");
		char *output = strstr(log, "\n-- output");

		if (output)
			*output++ = '\0';
		wrong += differs(title, expected, findings_of(log, output ?: "", false));
	}
	assert_true(told > 30);
	assert_int_equal(wrong, 0);
}

TEST(a_reply_is_explained_without_a_log)
{
	static const struct {
		const char *text;
		enum cause cause;
	} cases[] = {
		{"unspecific error: upstream command exited prematurely", CAUSE_START_FAILED},
		{"\n------------\nsource:\n...\nError: Jinja Exception: no system role",
		 CAUSE_CHAT_TEMPLATE_ERROR},
		{"Unable to generate parser for this template", CAUSE_CHAT_TEMPLATE_ERROR},
		{"Model not found", CAUSE_UNKNOWN_MODEL},
		{"something else went wrong", CAUSE_NONE},
		{"", CAUSE_NONE},
	};

	array_foreach(c, cases) {
		CLEANUP(finding_freep) struct finding *f = logs_explain_reply(c->text, "a");

		assert_int_equal(f ? f->cause : CAUSE_NONE, c->cause);
	}
}

RUN_TESTS(cmocka_unit_test(every_row_has_a_line_that_it_wins),
	  cmocka_unit_test(a_literal_is_found_at_any_offset_and_in_either_case),
	  cmocka_unit_test(go_durations_are_read), cmocka_unit_test(stories_end_as_they_say),
	  cmocka_unit_test(a_reply_is_explained_without_a_log))
