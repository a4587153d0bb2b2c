/* Parameters and history, as each generation sends them. tests/stack compares with the wire. */
#include "base/base64.h"
#include "webui.h"
#include "webui/branch.h"
#include "webui/decode.h"
#include "webui/params.h"

static void check_params(enum generation generation, const char *expected)
{
	AUTOJSON cJSON *all = quoted_json(
		"{'defaults':{'top_k':1,'seed':1},"
		"'model':{'params':{'seed':2,'temperature':2,'system':'s','stop':['\\\\n'],"
		"'custom_params':{'kwargs':'{\\'a\\':false}','word':'plain'}}},"
		"'user':{'params':{'temperature':3,'top_p':3,'min_p':3}},"
		"'chat':{'temperature':4,'min_p':null,'stop':'a, b','logit_bias':'5:900',"
		"'stream_response':false,'custom_params':{'max_completion_tokens':'9'}}}");
	const struct layers layers = {generation, json_get(all, "defaults"), json_get(all, "model"),
				      json_get(all, "user"), json_get(all, "chat")};
	AUTOFREE char *whole = xasprintf("{'seed':2,'top_p':3,'kwargs':{'a':false},'word':'plain',"
					 "'logit_bias':{'5':100},'max_tokens':9,%s}",
					 expected);
	AUTOJSON cJSON *body = cJSON_CreateObject();

	params_apply(&layers, body);
	assert_json(body, whole);
	assert_true(cJSON_IsFalse(params_own(&layers, "stream_response")));
}

TEST(parameters_have_their_generations_precedence)
{
	check_params(GENERATION_0_9, "'temperature':2,'stop':['\\n']");
	check_params(GENERATION_0_11, "'temperature':2,'stop':['\\n'],'top_k':1");
	check_params(GENERATION_0_11_1, "'temperature':4,'stop':['a','b'],'top_k':1");
	check_params(GENERATION_0_12, "'temperature':4,'stop':['a','b'],'top_k':1,'min_p':3");
}

/* expected is what the reply becomes in the history of the next one. */
static void check_reply(enum generation generation, const char *provider, const char *reply,
			const char *expected)
{
	AUTOFREE char *text =
		xasprintf("{'chat':{'messages':[{'role':'assistant',%s},{}]}}", reply);
	CLEANUP(stored_chat_done) struct stored_chat stored = {quoted_json(text)};
	CLEANUP(chat_freep) struct chat *chat = NULL;
	CLEANUP(strv_done) struct strv gaps = {0};
	AUTOJSON cJSON *messages = cJSON_CreateArray();

	assert_int_equal(chat_decode(&stored, &chat, NULL), 0);
	branch_add(&(struct webui){.generation = generation},
		   &(struct route){.provider = (char *)provider}, vec_last(&chat->messages),
		   messages, &gaps);
	assert_json(messages, expected);
}

TEST(earlier_reasoning_is_dropped_tagged_or_kept_apart)
{
	const char *reply = "'content':'<details type=\\'reasoning\\'>Hm</details>\\nYes',"
			    "'output':[{'type':'reasoning','content':[{'text':'Hm'}]},"
			    "{'type':'message','content':[{'text':'Yes'}]}]";

	check_reply(GENERATION_0_6, NULL, reply, "[{'role':'assistant','content':'\\nYes'}]");
	check_reply(GENERATION_0_8, NULL, reply,
		    "[{'role':'assistant','content':'<think>Hm</think>\\nYes'}]");
	check_reply(GENERATION_0_11, NULL, reply, "[{'role':'assistant','content':'Yes'}]");
	check_reply(GENERATION_0_11, "llama.cpp", reply,
		    "[{'role':'assistant','content':'Yes','reasoning_content':'Hm'}]");
}

TEST(an_empty_reply_is_sent_only_from_0_8_to_0_11)
{
	check_reply(GENERATION_0_6, NULL, "'content':''", "[]");
	check_reply(GENERATION_0_10, NULL, "'content':''", "[{'role':'assistant','content':''}]");
	check_reply(GENERATION_0_12, NULL, "'content':''", "[]");
}

TEST(tool_calls_are_sent_with_their_results_or_not_at_all)
{
	check_reply(GENERATION_0_12, NULL,
		    "'output':[{'type':'function_call','call_id':'1','name':'f','arguments':'{}'},"
		    "{'type':'function_call','call_id':'2','name':'unanswered'},"
		    "{'type':'function_call_output','call_id':'1','output':[{'text':'4'}]},"
		    "{'type':'message','content':[{'text':'Four'}]}]",
		    "[{'role':'assistant','content':'','tool_calls':[{'id':'1','type':'function',"
		    "'function':{'name':'f','arguments':'{}'}}]},"
		    "{'role':'tool','tool_call_id':'1','content':'4'},"
		    "{'role':'assistant','content':'Four'}]");
}

TEST(base64_has_the_vectors_of_its_rfc)
{
	static const char *const encoded[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg=="};

	for (size_t len = 0; len < ARRAY_SIZE(encoded); len++) {
		CLEANUP(strbuf_done) struct strbuf text = {0};
		CLEANUP(strbuf_done) struct strbuf bytes = {0};

		base64_encode(&text, "foob", len);
		assert_string_equal(strbuf_str(&text), encoded[len]);
		assert_true(base64_decode(&bytes, encoded[len]));
		assert_int_equal(bytes.len, len);
		assert_memory_equal(strbuf_str(&bytes), "foob", len);
	}
}

RUN_TESTS(cmocka_unit_test(parameters_have_their_generations_precedence),
	  cmocka_unit_test(earlier_reasoning_is_dropped_tagged_or_kept_apart),
	  cmocka_unit_test(an_empty_reply_is_sent_only_from_0_8_to_0_11),
	  cmocka_unit_test(tool_calls_are_sent_with_their_results_or_not_at_all),
	  cmocka_unit_test(base64_has_the_vectors_of_its_rfc))
