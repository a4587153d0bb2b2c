/* Outcomes and counts of answers that no real server gives on demand, at every size of piece. */
#include "test.h"

#include "replay/reader.h"

#define DATA(json) "data: " json "\n\n"
#define DELTA(members) DATA("{\"choices\":[{\"delta\":{" members "}}]}")
#define TEXT DELTA("\"content\":\"a\"")
#define THINK(text) DELTA("\"reasoning_content\":\"" text "\"")
#define STOP DATA("{\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}")
#define DONE DATA("[DONE]")
#define BANNER THINK("━━━━━") THINK("loading") THINK("━━━━━") THINK("\\n") THINK(" ")
#define TYPED(type, members) "event: " type "\n" DATA("{\"type\":\"" type "\"" members "}")

static struct exchange read_answer(const char *body, int result, size_t piece)
{
	CLEANUP(reader_done) struct reader r;
	struct exchange x;

	reader_init(&r, &x);
	x.http_status = 200;
	for (size_t at = 0, len = strlen(body); at < len; at += piece)
		reader_feed(&r, body + at, MIN(piece, len - at), (usec_t)at);
	reader_finish(&r, result, "reason");
	return x;
}

static const struct {
	const char *body;
	int result;
	/* The outcome; events of content, reasoning, tool calls and loading; the error. */
	const char *expected;
} cases[] = {
	{TEXT STOP DONE, 0, "complete 1 0 0 0"},
	{TEXT STOP, -ECONNRESET, "complete 1 0 0 0"},
	{TEXT DONE, 0, "complete 1 0 0 0"},
	{TEXT STOP DONE, -ETIME, "complete 1 0 0 0"},
	{": hi\n\n" DATA("{\"sources\":[]}") TEXT DATA("") STOP, 0, "complete 1 0 0 0"},
	{DELTA("\"content\":\"[DONE] \\\"error\\\"\""), 0, "cut 1 0 0 0"},
	{DELTA("\"content\":\"\\ud83d\\u0000\"") STOP, 0, "complete 1 0 0 0"},
	{DATA("{\"error\":null,\"choices\":[{\"text\":\"a\"}]}") DONE, 0, "complete 1 0 0 0"},
	{DELTA("\"tool_calls\":[{}]") STOP, 0, "complete 0 0 1 0"},
	{DELTA("\"content\":\"\",\"tool_calls\":[]") STOP DONE, 0, "empty 0 0 0 0"},
	{THINK("hm") DELTA("\"content\":\"\\n\"") STOP, 0, "reasoning-only 1 1 0 0"},
	{BANNER STOP DONE, 0, "empty 0 0 0 5"},
	{BANNER THINK("hm") STOP DONE, 0, "reasoning-only 0 1 0 5"},
	{BANNER, 0, "cut 0 0 0 5"},
	{"", 0, "cut 0 0 0 0"},
	{TEXT "data: [DONE]", 0, "cut 1 0 0 0"},
	{TEXT "data: {\"choi", -ECONNRESET, "cut 1 0 0 0 reason"},
	{TEXT, -ETIME, "stalled 1 0 0 0 reason"},
	{TEXT STOP, -ETIMEDOUT, "timeout 1 0 0 0 reason"},
	{TEXT, -EINTR, "interrupted 1 0 0 0 reason"},
	{TEXT DATA("{\"error\":{\"message\":\"no\"}}") DONE, 0, "stream-error 1 0 0 0 no"},
	{TEXT DATA("{\"error\":{}}") DONE, 0, "stream-error 1 0 0 0 {\"error\":{}}"},
	{TEXT "{\"error\":\"no\"}", -ETIME, "stream-error 1 0 0 0 no"},
	{TEXT "data: {\"error\":\"no\"}", 0, "stream-error 1 0 0 0 no"},
	{"error: {\"message\":\"no\"}\n\n" DONE, 0, "stream-error 0 0 0 0 no"},
	{"event: error\n" DATA("no"), 0, "stream-error 0 0 0 0 no"},
	{"{\n \"error\": {\n  \"message\": \"no\"\n }\n}", 0, "stream-error 0 0 0 0 no"},
	{DATA("oops"), 0, "cut 0 0 0 0 an event that is not JSON: oops"},
	{TEXT DATA("oops"), 0, "cut 1 0 0 0"},
	{TEXT DATA("oops") DONE, 0, "malformed 1 0 0 0 an event that is not JSON: oops"},
	{DATA("{\"a\":1}") DONE, 0, "malformed 0 0 0 0 an event of no known form: {\"a\":1}"},
	{"<title>Sign in</title>", 0, "cut 0 0 0 0 neither events nor JSON: Sign in"},
	{"{\"choices\":[{\"mess", 0, "cut 0 0 0 0"},
	{"{\"choices\":[{\"message\":{\"content\":\"\"}}]}", 0, "empty 0 0 0 0"},
	{"{\"data\":[{\"embedding\":[1]}]}", 0, "complete 0 0 0 0"},
	{TYPED("response.output_text.delta", ",\"delta\":\"a\""), 0, "cut 1 0 0 0"},
	{TYPED("response.reasoning_text.delta", ",\"delta\":\"a\"")
		 TYPED("response.incomplete", ""),
	 0, "reasoning-only 0 1 0 0"},
	{TYPED("response.function_call_arguments.delta", "") TYPED("response.completed", ""), 0,
	 "complete 0 0 1 0"},
	{TYPED("response.failed", ",\"response\":{\"error\":{\"message\":\"no\"}}"), 0,
	 "stream-error 0 0 0 0 no"},
	{TYPED("content_block_delta", ",\"delta\":{\"thinking\":\"a\"}") TYPED("ping", "")
		 TYPED("message_stop", ""),
	 0, "reasoning-only 0 1 0 0"},
	{TYPED("content_block_start", ",\"content_block\":{\"type\":\"tool_use\"}")
		 TYPED("message_delta", ",\"delta\":{\"stop_reason\":\"tool_use\"}"),
	 0, "complete 0 0 1 0"},
	{TYPED("error", ",\"error\":{\"message\":\"no\"}"), 0, "stream-error 0 0 0 0 no"},
};

TEST(outcomes_do_not_depend_on_pieces)
{
	array_foreach(c, cases)
		for (size_t piece = 1; piece <= strlen(c->body) + 1; piece++) {
			CLEANUP(exchange_done)
			struct exchange x = read_answer(c->body, c->result, piece);

			assert_new_string(xasprintf("%s %d %d %d %d%s%s", outcome_name(x.outcome),
						    (int)x.content_events, (int)x.reasoning_events,
						    (int)x.tool_call_events, (int)x.loading_events,
						    x.error ? " " : "", x.error ?: ""),
					  c->expected);
		}
}

static void feed(struct reader *r, const char *text, usec_t time)
{
	assert_true(reader_feed(r, text, strlen(text), time));
}

TEST(loading_messages_are_not_tokens)
{
	CLEANUP(exchange_done) struct exchange x;
	CLEANUP(reader_done) struct reader r;

	reader_init(&r, &x);
	feed(&r, THINK("━━━━━"), 1 * MSEC);
	feed(&r, THINK("━━━━━"), 9 * SEC);
	feed(&r, DELTA("\"role\":\"assistant\""), 10 * SEC);
	feed(&r, TEXT, 20 * SEC);
	feed(&r, TEXT, 23 * SEC);
	feed(&r, TEXT STOP, 24 * SEC);
	reader_finish(&r, 0, "");
	assert_int_equal(x.load_wait, 9 * SEC);
	assert_int_equal(x.first_token, 20 * SEC);
	assert_int_equal(x.longest_gap, 3 * SEC);
	assert_int_equal(x.events, 5);
	assert_float_equal(exchange_tokens_per_second(&x), 0.5, 0.001);
}

TEST(timings_give_the_load_wait_and_usage)
{
	CLEANUP(exchange_done) struct exchange x;
	CLEANUP(reader_done) struct reader r;

	reader_init(&r, &x);
	feed(&r, TEXT, 5 * SEC);
	feed(&r,
	     DATA("{\"choices\":[],\"timings\":{\"cache_n\":10,\"prompt_n\":30,\"prompt_ms\":2000,"
		  "\"predicted_n\":7,\"predicted_per_second\":42}}") DONE,
	     6 * SEC);
	reader_finish(&r, 0, "");
	assert_int_equal(x.load_wait, 3 * SEC);
	assert_int_equal(x.prompt_tokens, 40);
	assert_int_equal(x.completion_tokens, 7);
	assert_float_equal(exchange_tokens_per_second(&x), 42, 0.001);
}

static void assert_cause(struct exchange x, enum cause cause)
{
	CLEANUP(finding_freep) struct finding *f = exchange_finding(&x, NULL);

	assert_string_equal(cause_name(f->cause), cause_name(cause));
}

TEST(a_proxy_is_blamed_only_for_a_round_silence)
{
	struct exchange x = {.outcome = OUTCOME_CUT, .ending = ENDING_BROKEN, .http_status = 200};
	char nginx[] = "nginx/1.22.1";

	x.silence = 60 * SEC + 20 * MSEC;
	assert_cause(x, CAUSE_STREAM_CUT);
	x.server = nginx;
	assert_cause(x, CAUSE_REVERSE_PROXY_TIMEOUT);
	x.silence = 60 * SEC - 290 * MSEC;
	assert_cause(x, CAUSE_REVERSE_PROXY_TIMEOUT);
	x.silence = 20 * MSEC;
	assert_cause(x, CAUSE_STREAM_CUT);
	x.silence = 2500 * MSEC;
	assert_cause(x, CAUSE_STREAM_CUT);
}

RUN_TESTS(cmocka_unit_test(outcomes_do_not_depend_on_pieces),
	  cmocka_unit_test(loading_messages_are_not_tokens),
	  cmocka_unit_test(timings_give_the_load_wait_and_usage),
	  cmocka_unit_test(a_proxy_is_blamed_only_for_a_round_silence))
