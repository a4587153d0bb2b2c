/* The search for the shortest failing history, against faults whose answer is known. */
#include "test.h"

#include "replay/shrink.h"

/* A system message, then u0 a0 u1 a1 … up to the last user's message. */
static struct request history(int turns)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};
	struct request request;

	strbuf_puts(&b, "{\"messages\":[{\"role\":\"system\",\"content\":\"s\"}");
	for (int i = 0; i < 2 * turns - 1; i++)
		strbuf_printf(&b, ",{\"role\":\"%s\",\"content\":\"%c%d.\"}",
			      i % 2 ? "assistant" : "user", i % 2 ? 'a' : 'u', i / 2);
	strbuf_puts(&b, "]}");
	assert_int_equal(request_from_text(b.data, &request, NULL), 0);
	return request;
}

static int count_messages(const struct request *request)
{
	return cJSON_GetArraySize(json_get(request->json, "messages"));
}

static int fails_when_long(const struct request *candidate, void *context)
{
	const cJSON *first = json_first(json_get(candidate->json, "messages"));

	assert_string_equal(json_string(first, "role"), "system");
	assert_string_equal(json_string(first->next, "role"), "user");
	assert_string_equal(json_string(first->prev, "role"), "user");
	return count_messages(candidate) >= *(int *)context;
}

static int fails_on_text(const struct request *candidate, void *context)
{
	AUTOFREE char *body = request_body(candidate);

	return strstr(body, context) != NULL;
}

TEST(finds_any_threshold)
{
	for (int turns = 1; turns <= 20; turns++)
		for (int limit = 2; limit <= 2 * turns; limit += 2) {
			CLEANUP(request_done) struct request request = history(turns);
			CLEANUP(shrunk_done) struct shrunk found;

			assert_int_equal(shrink(&request, fails_when_long, &limit, &found), 0);
			assert_int_equal(count_messages(&found.failing), limit);
			assert_in_range(found.tries, 0, 10);
		}
}

TEST(finds_a_bad_message_anywhere)
{
	for (int i = 0; i < 2 * 12 - 1; i++) {
		CLEANUP(request_done) struct request request = history(12);
		AUTOFREE char *text = xasprintf("%c%d.", i % 2 ? 'a' : 'u', i / 2);
		CLEANUP(shrunk_done) struct shrunk found;

		assert_int_equal(shrink(&request, fails_on_text, text, &found), 0);
		assert_true(fails_on_text(&found.failing, text));
		assert_int_equal(count_messages(&found.failing), i % 2 ? 4 : 2);
		assert_int_equal(found.first, i / 2 * 2 + 2);
	}
}

TEST(shortens_a_long_message_between_characters)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};
	CLEANUP(request_done) struct request request;
	CLEANUP(shrunk_done) struct shrunk found;
	char bad[] = "!";

	for (int i = 0; i < 4001; i++)
		strbuf_puts(&text, i == 3010 ? bad : "€");
	request_from_prompt(text.data, NULL, &request);
	assert_int_equal(shrink(&request, fails_on_text, bad, &found), 0);

	const cJSON *kept =
		message_text_value(json_first(json_get(found.failing.json, "messages")));

	assert_true(found.shortened);
	assert_in_range(strlen(kept->valuestring), 2971, 2971 + text.len / 64);
	assert_non_null(startswith(kept->valuestring, "€"));
}

static int gives_up_second(const struct request *candidate __attribute__((unused)), void *context)
{
	return ++*(int *)context < 2 ? 1 : -ECANCELED;
}

TEST(keeps_the_best_when_stopped)
{
	CLEANUP(request_done) struct request request = history(8);
	CLEANUP(shrunk_done) struct shrunk found;
	int calls = 0;

	assert_int_equal(shrink(&request, gives_up_second, &calls, &found), -ECANCELED);
	assert_int_equal(count_messages(&found.failing), 8);
	assert_int_equal(found.first, 10);
}

RUN_TESTS(cmocka_unit_test(finds_any_threshold), cmocka_unit_test(finds_a_bad_message_anywhere),
	  cmocka_unit_test(shortens_a_long_message_between_characters),
	  cmocka_unit_test(keeps_the_best_when_stopped))
