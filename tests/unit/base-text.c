/* Numbers, times, quoting, and text made safe to show. */
#include "test.h"

#include <time.h>

#include "base/clock.h"
#include "base/secret.h"
#include "base/text.h"

/* 2026-06-27 14:02:11 UTC */
#define NOW (INT64_C(1782568931) * SEC)

TEST(sizes_are_read_as_people_type_them)
{
	static const struct {
		const char *text;
		int64_t mib;
	} good[] = {{"11000", 11000}, {"11,000 MiB", 11000}, {"24G", 24576}, {"10.5gb", 10752}};
	static const char *const bad[] = {"", "-1", "10,5G", "1e9", "12 apples", "1.2.3"};
	int64_t bytes;

	array_foreach(row, good) {
		assert_int_equal(parse_mib(row->text, &bytes, NULL), 0);
		assert_int_equal(bytes, row->mib * MIB);
	}
	array_foreach(text, bad)
		assert_int_equal(parse_mib(*text, &bytes, NULL), -EINVAL);
}

TEST(numbers_are_grouped)
{
	assert_string_equal(FMT_INT(999), "999");
	assert_string_equal(FMT_INT(-131072), "-131,072");
	assert_string_equal(FMT_INT(INT64_MIN), "-9,223,372,036,854,775,808");
	assert_string_equal(FMT_MIB(-3 * MIB / 2 - 1), "-2");
	assert_string_equal(FMT_BYTES(7 * GIB - 100 * MIB), "6.9 GiB");
}

TEST(durations_in_every_spelling)
{
	static const struct {
		const char *text;
		usec_t usec;
	} good[] = {
		{"90", 90 * SEC},    {"5m0.33s", 300330 * MSEC}, {"68.6µs", 69},
		{"2 days", 2 * DAY}, {"1h 30min", 90 * MINUTE},	 {"495.1ms", 495100},
	};
	static const char *const bad[] = {"", "m", "5 parsecs", "1e3", "-5s", "5 5"};
	usec_t usec;

	array_foreach(row, good) {
		assert_int_equal(parse_duration(row->text, &usec), 0);
		assert_int_equal(usec, row->usec);
	}
	array_foreach(text, bad)
		assert_int_equal(parse_duration(*text, &usec), -EINVAL);
	assert_string_equal(FMT_DURATION(300330 * MSEC), "5 min");
	assert_string_equal(FMT_DURATION(1540 * MSEC), "1.5 s");
	assert_string_equal(FMT_DURATION(26 * HOUR), "1 d 2 h");
}

TEST(times_are_local_unless_they_say_otherwise)
{
	static const char *const good[][2] = {
		{"2026-06-27 14:02", "2026-06-27T12:02:00Z"},
		{"2026-06-27T14:02:11.5Z", "2026-06-27T14:02:11Z"},
		{"2026-06-27T14:02:11-05:00", "2026-06-27T19:02:11Z"},
		{"2026-01-05", "2026-01-04T23:00:00Z"},
		{"27 JUN 2026", "2026-06-26T22:00:00Z"},
		{"June 27, 2026 09:00 UTC", "2026-06-27T09:00:00Z"},
		{" Yesterday 08:00", "2026-06-26T06:00:00Z"},
		{"09:30", "2026-06-27T07:30:00Z"},
		{"2 hours ago", "2026-06-27T12:02:11Z"},
		{"-1d", "2026-06-26T14:02:11Z"},
		{"@1782568931", "2026-06-27T14:02:11Z"},
	};
	static const char *const bad[] = {"", "2026", "01/02/2026", "2026-02-31", "soon", "25:00"};
	usec_t time;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	array_foreach(row, good) {
		assert_int_equal(parse_time((*row)[0], NOW, &time, NULL), 0);
		assert_string_equal(FMT_ISO(time), (*row)[1]);
	}
	array_foreach(text, bad)
		assert_int_equal(parse_time(*text, NOW, &time, NULL), -EINVAL);
}

TEST(words_are_quoted_for_a_shell)
{
	CLEANUP(strv_done) struct strv argv = {0};

	strv_split(&argv, "-m|/my models/a.gguf|it's|$(reboot)", "|");
	strv_push(&argv, "");
	assert_new_string(shell_join(argv.items),
			  "-m '/my models/a.gguf' 'it'\\''s' '$(reboot)' ''");
}

TEST(a_terminal_gets_only_text)
{
	assert_new_string(text_clean("\033[1;31mred\033[0m\r\n"), "red\n");
	assert_new_string(text_clean("\033]0;title\a\xc2\x9b"), "\uFFFD]0;title\uFFFD\uFFFD");
	assert_new_string(text_clean("caf\xe9 \xed\xa0\xbd é"), "caf\uFFFD \uFFFD\uFFFD\uFFFD é");
	assert_new_string(text_line(" a\n\tb ", 0), "a b");
	assert_new_string(text_line("éééééééé", 8), "éééééééé");
	assert_new_string(text_line("ééééééééé", 8), "ééééé...");
}

TEST(secrets_are_masked_by_their_shape)
{
	static const char *const rows[][2] = {
		{"x --api-key hunter2 -c 1", "x --api-key *** -c 1"},
		{"--api-key='a b' -c 1", "--api-key='***' -c 1"},
		{"env: HF_TOKEN=abc LLAMA_API_KEY=def", "env: HF_TOKEN=*** LLAMA_API_KEY=***"},
		{"postgresql://me:p@ss@db/x", "postgresql://***@db/x"},
		{"http://h/x?a=1&token=abc&b=2", "http://h/x?a=1&token=***&b=2"},
		{"Authorization: Bearer abcdefgh.1", "Authorization: Bearer ***"},
		{"{\"api_key\": \"abc\"}", "{\"api_key\": \"***\"}"},
		{"--hf-token=abc --api-key\n\tdef -c 1", "--hf-token=*** --api-key\n\t*** -c 1"},
		{"{'api_key': 'abc'}", "{'api_key': '***'}"},
		{"\"{\\\"api_key\\\":\\\"abc\\\"}\"", "\"{\\\"api_key\\\":\\\"***\\\"}\""},
		{"\"OPENAI_API_KEYS\": [\"a\", \"b\"], 1", "\"OPENAI_API_KEYS\": [***], 1"},
		{"HF_TOKEN: abc # mine\npassword: def", "HF_TOKEN: *** # mine\npassword: ***"},
		{"\"authorization\": \"bearer abc\"", "\"authorization\": \"bearer ***\""},
		{"sent Bearer abcdefg1 twice", "sent Bearer *** twice"},
		{"key sk-0123456789abcdefghij.", "key ***."},
	};
	static const char *const harmless[] = {
		"max_tokens=5 first_token=3 EOS token = 2",
		"--api-key ${env.KEY}",
		"--api-key-file /etc/keys",
		"Use Bearer authentication, or a bearer instrument.",
		"{\"password\": {\"type\": \"string\"}, \"secret\": false}",
		"Here is the secret: salt",
		"Wrong password: try again",
		"task-0123456789abcdefghij",
		"http://host/a@b",
	};

	array_foreach(row, rows)
		assert_new_string(secret_mask((*row)[0]), (*row)[1]);
	array_foreach(text, harmless)
		assert_new_string(secret_mask(*text), *text);
}

TEST(registered_secrets_are_masked_anywhere)
{
	CLEANUP(strv_done) struct strv words = {0};

	strv_split(&words, "--api-key first-secret,1234 MY_TOKEN=other-secret --api-key none", " ");
	secret_register_words(words.items);
	assert_new_string(secret_mask("xfirst-secretx other-secret 1234 51234 none"),
			  "x***x *** *** 51234 none");
	assert_new_string(text_clean("first-\033[1msecret"), "***");
}

RUN_TESTS(cmocka_unit_test(sizes_are_read_as_people_type_them),
	  cmocka_unit_test(numbers_are_grouped), cmocka_unit_test(durations_in_every_spelling),
	  cmocka_unit_test(times_are_local_unless_they_say_otherwise),
	  cmocka_unit_test(words_are_quoted_for_a_shell),
	  cmocka_unit_test(a_terminal_gets_only_text),
	  cmocka_unit_test(secrets_are_masked_by_their_shape),
	  cmocka_unit_test(registered_secrets_are_masked_anywhere))
