/* Links, the states of replies, the tree of a chat, and the rates of failure. */
#include "webui.h"
#include "webui/decode.h"
#include "webui/rates.h"
#include "webui/skim.h"

#define UUID "61fd365a-5f1e-49a1-ab06-a9b82d4863b8"
#define BANNER "━━━━━\\nllama-swap loading model: m\\n...\\n━━━━━\\n"
#define ITEM(type, status, text) \
	"{'type':'" type "','status':'" status "','content':[{'text':'" text "'}]}"

TEST(links_are_taken_as_people_paste_them)
{
	static const struct {
		const char *text, *base;
	} good[] = {
		{UUID, NULL},
		{"\xef\xbb\xbf 61FD365A-5F1E-49A1-AB06-A9B82D4863B8\r\n", NULL},
		{"/s/" UUID, NULL},
		{"c/" UUID, NULL},
		{"https://host/s/" UUID "/", "https://host"},
		{"<HTTP://host:3000/c/" UUID "?a=/s/b#c>", "HTTP://host:3000"},
		{"it keeps failing: https://host/ai/s/" UUID ".", "https://host/ai"},
		{"[look](http://[::1]:8080/s/" UUID ")", "http://[::1]:8080"},
		{"'host/s/" UUID "'", "https://host"},
	};
	static const char *const bad[] = {"",
					  " ",
					  "/",
					  "https://host",
					  "https://host/s/",
					  "a/docs/b",
					  "https://host/s/..",
					  "https://host/s/a%2fb",
					  "é"};

	array_foreach(c, good) {
		CLEANUP(link_done) struct link link = {0};

		assert_int_equal(link_parse(c->text, &link, NULL), 0);
		assert_string_equal(link.id, UUID);
		assert_string_equal(link.base ?: "", c->base ?: "");
	}
	array_foreach(text, bad)
		assert_int_equal(link_parse(*text, &(struct link){0}, NULL), -EINVAL);
}

static const struct {
	const char *members;
	enum state state;
	enum cause cause;
	int http_status;
} replies[] = {
	/* clang-format off */
	{"'error':{'content':null}", STATE_TIMEOUT, CAUSE_CLIENT_TIMEOUT},
	{"'error':{'content':'Timeout on reading data from socket'}", STATE_TIMEOUT, CAUSE_CLIENT_TIMEOUT},
	{"'error':{'content':'<TransferEncodingError: 400, x>'}", STATE_CUT, CAUSE_REPLY_CUT},
	{"'error':{'content':{'code':503}}", STATE_HTTP_ERROR, CAUSE_REPLY_REFUSED, 503},
	{"'error':{'content':{'error':{'code':500,'message':'Jinja Exception'}}}", STATE_HTTP_ERROR, CAUSE_CHAT_TEMPLATE_ERROR, 500},
	{"'error':{'content':{'code':'not_found','message':'no router for requested model'}}", STATE_HTTP_ERROR, CAUSE_UNKNOWN_MODEL},
	{"'error':{'content':'500: Open WebUI: Server Connection Error'}", STATE_HTTP_ERROR, CAUSE_REPLY_REFUSED},
	{"'error':{'content':'429: slow down'}", STATE_HTTP_ERROR, CAUSE_CONCURRENCY_LIMIT, 429},
	{"'error':{'content':'Provider returned HTTP 504'}", STATE_HTTP_ERROR, CAUSE_REVERSE_PROXY_TIMEOUT, 504},
	{"'error':'unspecific error: upstream command exited prematurely'", STATE_HTTP_ERROR, CAUSE_START_FAILED},
	{"'error':{'content':'12:30 is too late'}", STATE_ERROR, CAUSE_UNEXPLAINED},
	{"'error':{'content':'502 words are too many'}", STATE_ERROR, CAUSE_UNEXPLAINED},
	{"'error':{'content':{'detail':'Model not found'}}", STATE_ERROR, CAUSE_UNKNOWN_MODEL},
	{"'error':true,'content':'No.'", STATE_ERROR, CAUSE_UNEXPLAINED},
	{"'error':false,'content':'Yes.'", STATE_OK},
	{"'error':null,'content':[{'type':'text','text':'Yes.'}]", STATE_OK},
	{"'content':''", STATE_UNFINISHED, CAUSE_REPLY_UNFINISHED},
	{"'done':false,'output':[" ITEM("message", "in_progress", "So") "]", STATE_UNFINISHED, CAUSE_REPLY_UNFINISHED},
	{"'done':true,'output':[" ITEM("reasoning", "in_progress", "So") "]", STATE_UNFINISHED},
	{"'done':true,'content':' \\n'", STATE_EMPTY, CAUSE_REPLY_EMPTY},
	{"'done':true,'output':[" ITEM("reasoning", "completed", BANNER) "]", STATE_EMPTY, CAUSE_REPLY_EMPTY},
	{"'done':true,'output':[" ITEM("reasoning", "completed", BANNER "Hm") "]", STATE_REASONING_ONLY, CAUSE_REPLY_EMPTY},
	{"'done':true,'content':'<details type=\\'reasoning\\'>\\n<summary>x</summary>\\n&gt; ━━━━━\\n&gt; llama-swap loading model: m\\n&gt; ━━━━━\\n</details>'", STATE_EMPTY, CAUSE_REPLY_EMPTY},
	{"'content':'<details type=\\'reasoning\\' done=\\'false\\'>\\n> Hm'", STATE_REASONING_ONLY, CAUSE_REPLY_EMPTY},
	{"'done':true,'content':'<details>Written by the model</details>'", STATE_OK},
	/* clang-format on */
};

TEST(a_reply_gets_its_state_and_cause)
{
	array_foreach(c, replies) {
		AUTOFREE char *text = xasprintf("{'role':'assistant',%s}", c->members);
		AUTOJSON cJSON *json = quoted_json(text);
		CLEANUP(message_done) struct message m = {0};

		message_decode(&m, "id", json);
		if (m.state != c->state || message_reading(&m).cause != c->cause ||
		    m.http_status != c->http_status || (m.fate == FATE_FAILED) != !!c->cause)
			fail_msg("%s: %s, status %d", text, state_name(m.state), m.http_status);
	}
}

TEST(skimming_sees_plain_answers_and_nothing_that_only_quotes_one)
{
	size_t len;

	assert_true(skim_has_count("{\"completion_tokens\": 0, \"predicted_n\":12}"));
	assert_false(skim_has_count("{\"output_tokens\": 0, \"x_output_tokens\": 3}"));
	assert_true(skim_content_answers("\"<details type=\\\"reasoning\\\">a</details>\\nYes\""));
	assert_false(skim_content_answers("\"<details type=\\\"reasoning\\\">a</details>\\n\""));
	assert_true(skim_output_answers("[{\"type\":\"message\",\"content\":[{\"text\":\"a\"}]}]"));
	assert_false(skim_output_answers(
		"[{\"type\":\"message\",\"content\":[]},{\"content\":[{\"text\":\"a\"}]}]"));
	assert_false(skim_output_answers(
		"[{\"text\":\"\\\"type\\\":\\\"message\\\"\"},{\"text\":\"a\"}]"));
	assert_string_equal(skim_object("{\"p\":\"k\",\"k\": {\"s\":\"}\\\"\"}}", "k", &len),
			    "{\"s\":\"}\\\"\"}}");
	assert_int_equal(len, 11);
}

static struct chat *decode_messages(cJSON *messages)
{
	CLEANUP(stored_chat_done)
	struct stored_chat stored = {quoted_json("{'updated_at':1000,'chat':{'history':{}}}")};
	struct chat *chat = NULL;

	json_add(json_path(stored.record, "chat.history"), "messages", messages);
	assert_int_equal(chat_decode(&stored, &chat, NULL), 0);
	return chat;
}

TEST(any_parents_give_trees_with_every_message_once)
{
	unsigned seed = 1;

	for (int round = 0; round < 500; round++) {
		const int n = 1 + rand_r(&seed) % 20;
		cJSON *messages = cJSON_CreateObject();
		uint32_t seen = 0;

		for (int i = 0; i < n; i++) {
			cJSON *m = json_add_object(messages, FMT_INT(i));

			json_add_string(m, "parentId", FMT_INT(rand_r(&seed) % (n + 2)));
			json_add_int(m, "timestamp", rand_r(&seed) % 4);
		}

		CLEANUP(chat_freep) struct chat *chat = decode_messages(messages);

		vec_foreach(m, &chat->messages) {
			seen ^= 1U << strtol(m->id, NULL, 10);
			assert_true(!m->parent ||
				    (m->parent < m && streq(m->parent->id, m->parent_id)));
			assert_true(!m->child || m->child == m + 1);
			assert_true(!m->sibling || m->sibling->start >= m->start);
		}
		assert_int_equal(seen, (1U << n) - 1);
	}
}

TEST(an_end_is_only_as_exact_as_what_was_written_after_it_allows)
{
#define FAILED "'role':'assistant','parentId':'q','error':'x','timestamp':"
	CLEANUP(chat_freep)
	struct chat *chat = decode_messages(
		quoted_json("{'q':{},'untouched':{" FAILED "100,'updated_at':130},"
			    "'saved-again':{" FAILED "200,'updated_at':900},"
			    "'exact':{" FAILED "300,'meta':"
			    "{'response_started_at':300.25,'response_ended_at':301.5}},"
			    "'last':{" FAILED "400}}"));
	static const struct {
		const char *id;
		usec_t end;
		enum end_kind kind;
	} ends[] = {{"untouched", 130 * SEC, END_NEAR},
		    {"saved-again", 300250 * MSEC, END_BOUND},
		    {"exact", 301500 * MSEC, END_EXACT},
		    {"last", 1000 * SEC, END_NEAR}};

	array_foreach(c, ends) {
		assert_int_equal(chat_message(chat, c->id)->end, c->end);
		assert_int_equal(chat_message(chat, c->id)->end_kind, c->kind);
	}
	assert_string_equal(chat_turn(chat)->id, "last");
}

/* Sixty days of twenty replies, in no order; from day 40 they fail with the later percentage. */
static usec_t onset_of(int earlier, int later, unsigned seed)
{
	CLEANUP(rates_done) struct rates rates = {0};

	for (int i = 0; i < 1200; i++) {
		const int day = 1 + i * 7 % 60;

		rates_add(&rates, "m", day * DAY + HOUR,
			  rand_r(&seed) % 100 < (day < 40 ? earlier : later));
	}
	rates_finish(&rates);
	assert_int_equal(rates.days.n, 60);
	return rates.models.items[0].onset;
}

TEST(an_onset_is_found_where_the_rate_changes_and_seldom_elsewhere)
{
	int imagined = 0;

	setenv("TZ", "UTC", 1);
	for (unsigned seed = 1; seed <= 500; seed++)
		imagined += onset_of(4, 4, seed) != 0;
	assert_in_range(imagined, 0, 4);
	assert_int_equal(onset_of(4, 60, 1), 40 * DAY);
	assert_int_equal(onset_of(60, 4, 1), 0);
}

RUN_TESTS(cmocka_unit_test(links_are_taken_as_people_paste_them),
	  cmocka_unit_test(a_reply_gets_its_state_and_cause),
	  cmocka_unit_test(skimming_sees_plain_answers_and_nothing_that_only_quotes_one),
	  cmocka_unit_test(any_parents_give_trees_with_every_message_once),
	  cmocka_unit_test(an_end_is_only_as_exact_as_what_was_written_after_it_allows),
	  cmocka_unit_test(an_onset_is_found_where_the_rate_changes_and_seldom_elsewhere))
