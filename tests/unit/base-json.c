/* The JSON wrapper, and reports. */
#include "test.h"

#include "report/report.h"

static cJSON *parsed(const char *text)
{
	cJSON *value = NULL;

	assert_int_equal(json_parse(text, strlen(text), &value, NULL), 0);
	return value;
}

TEST(what_python_writes_is_read)
{
	AUTOJSON cJSON *v =
		parsed("{\"nul\": \"a\\u0000b\", \"half\": \"x\\ud83d\", \"n\": -Infinity,"
		       " \"pair\": \"\\ud83d\\ude00\", \"plain\": \"NaN \\\\u0000\"}");

	assert_string_equal(json_string(v, "nul"), "a\uFFFDb");
	assert_string_equal(json_string(v, "half"), "x\uFFFD");
	assert_string_equal(json_string(v, "pair"), "\U0001F600");
	assert_string_equal(json_string(v, "plain"), "NaN \\u0000");
	assert_true(cJSON_IsNull(json_get(v, "n")));
}

TEST(errors_name_their_cause)
{
	char deep[1001];
	struct error err;
	cJSON *v;

	memset(deep, '[', sizeof(deep));
	assert_int_equal(json_parse(deep, sizeof(deep), &v, &err), -E2BIG);
	assert_contains(err.message, "1000 levels");
	assert_int_equal(json_parse("{} x", 4, &v, &err), -EBADMSG);
	assert_contains(err.message, "after the JSON at byte 4");
	assert_int_equal(json_parse("\"\\ud8", 5, &v, &err), -EBADMSG);
}

TEST(getters_check_case_type_and_range)
{
	AUTOJSON cJSON *v = parsed("{\"a\": {\"big\": 5000000000, \"huge\": 1e300}, \"s\": \"1\"}");

	assert_int_equal(json_int(json_get(v, "a"), "big", 0), 5000000000);
	assert_int_equal(json_int(json_get(v, "a"), "huge", 7), 7);
	assert_int_equal(json_int(v, "s", 7), 7);
	assert_non_null(json_path(v, "a.big"));
	assert_null(json_path(v, "A.big"));
}

TEST(output_is_masked_and_harmless)
{
	AUTOJSON cJSON *v = parsed("[\"--api-key\", \"k\", \"\\u001b\\u009b\\u007f\\t\xff\"]");

	json_mask(v);
	assert_new_string(json_format(v, false),
			  "[\"--api-key\",\"***\",\"\\u001b\\u009b\\u007f\\t\\ufffd\"]");

	AUTOJSON cJSON *object = cJSON_Parse("{\"api_key\":\"abc\",\"eos_token\":\"x\"}");

	json_mask(object);
	assert_new_string(json_format(object, false), "{\"api_key\":\"***\",\"eos_token\":\"x\"}");
}

TEST(the_worst_named_cause_comes_first)
{
	CLEANUP(report_done) struct report r = {.undecided = true};

	assert_int_equal(report_status(&r), STATUS_UNKNOWN);
	report_add(&r, CAUSE_UNEXPLAINED, CONFIDENCE_PROVED, NULL)->severity = STATUS_CRITICAL;
	report_add(&r, CAUSE_SWAP_THRASH, CONFIDENCE_PROVED, NULL);
	report_add(&r, CAUSE_GPU_OOM_KV, CONFIDENCE_LIKELY, NULL);
	report_add(&r, CAUSE_BAD_FLAG, CONFIDENCE_PROVED, NULL);
	report_sort(&r);
	assert_int_equal(r.findings.items[0]->cause, CAUSE_GPU_OOM_KV);
	assert_int_equal(r.findings.items[1]->cause, CAUSE_BAD_FLAG);
	assert_int_equal(r.findings.items[3]->cause, CAUSE_UNEXPLAINED);
	assert_int_equal(report_status(&r), STATUS_CRITICAL);
}

TEST(cause_names_are_unique)
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		assert_int_equal(cause_from_name(cause_name(cause)), cause);
}

RUN_TESTS(cmocka_unit_test(what_python_writes_is_read), cmocka_unit_test(errors_name_their_cause),
	  cmocka_unit_test(getters_check_case_type_and_range),
	  cmocka_unit_test(output_is_masked_and_harmless),
	  cmocka_unit_test(the_worst_named_cause_comes_first),
	  cmocka_unit_test(cause_names_are_unique))
