/* The forms of a webhook's message. Nothing is posted. */
#include "test.h"

#include "check/check.h"

TEST(slack_gets_text_that_calls_nobody)
{
	assert_new_string(check_webhook_json("https://Hooks.Slack.com/services/T/B/x", "box",
					     "<!here> & \"a\""),
			  "{\"text\":\"box\\n&lt;!here&gt; &amp; \\\"a\\\"\",\"mrkdwn\":false}");
}

TEST(discord_gets_content_that_calls_nobody)
{
	static const char *const urls[] = {"https://discord.com/api/webhooks/1/x",
					   "https://ptb.discord.com/api/webhooks/1/x",
					   "https://discordapp.com/api/webhooks/1/x"};

	array_foreach(url, urls)
		assert_new_string(
			check_webhook_json(*url, "box", "@here"),
			"{\"content\":\"box\\n@here\",\"allowed_mentions\":{\"parse\":[]}}");
}

TEST(the_rest_get_plain_text)
{
	assert_null(check_webhook_json("https://ntfy.example/discord.com", "box", "x"));
	assert_null(check_webhook_json("https://notdiscord.com/x", "box", "x"));
}

RUN_TESTS(cmocka_unit_test(slack_gets_text_that_calls_nobody),
	  cmocka_unit_test(discord_gets_content_that_calls_nobody),
	  cmocka_unit_test(the_rest_get_plain_text))
