/* URL helpers. */
#include "test.h"

#include "net/url.h"

TEST(base_is_normalised)
{
	static const char *const cases[][2] = {
		{"host:8080", "http://host:8080"},
		{":8080", "http://127.0.0.1:8080"},
		{" https://host/llm/v1/\r\n", "https://host/llm"},
		{"HTTP://[::1]:80//?x=1", "HTTP://[::1]:80"},
		{"http://v1", "http://v1"},
	};

	array_foreach(c, cases) {
		AUTOFREE char *url = NULL;

		assert_int_equal(url_base((*c)[0], &url, NULL), 0);
		assert_string_equal(url, (*c)[1]);
	}
}

TEST(bad_base_is_refused)
{
	static const char *const cases[] = {"",		"file:///x",	    "http://",	   "a b",
					    "host:0",	"host:99999999999", "http://[::1", "h:80x",
					    "a\\@b:80", "http://a@b@c"};
	struct error err;
	char *url;

	array_foreach(typed, cases) {
		assert_int_equal(url_base(*typed, &url, &err), -EINVAL);
		assert_contains(err.message, "not an http or https URL");
	}
}

TEST(joins_and_escapes)
{
	assert_new_string(url_join("http://h/", "/a"), "http://h/a");
	assert_new_string(url_join("http://h", "a"), "http://h/a");
	assert_new_string(url_escape("a/b c?é", ""), "a%2Fb%20c%3F%C3%A9");
	assert_new_string(url_escape("a/b#", "/"), "a/b%23");
}

TEST(origins)
{
	assert_true(url_same_origin("https://Host/a", "https://user@host:443?b"));
	assert_false(url_same_origin("https://host", "http://host:443"));
	assert_false(url_same_origin("http://host", "http://host:81"));
	assert_false(url_same_origin("http://host", "http://host@other"));
	assert_false(url_same_origin(NULL, NULL));
	assert_new_string(url_host("http://[FE80::1]:1/"), "fe80::1");
	assert_int_equal(url_port("https://host"), 443);
}

TEST(loopback)
{
	assert_true(url_is_loopback("http://127.3.2.1:1"));
	assert_true(url_is_loopback("http://LOCALHOST"));
	assert_true(url_is_loopback("http://[::1]"));
	assert_true(url_is_loopback("http://0.0.0.0:8080"));
	assert_false(url_is_loopback("http://127.0.0.1.example"));
	assert_false(url_is_loopback("http://localhost@example"));
}

RUN_TESTS(cmocka_unit_test(base_is_normalised), cmocka_unit_test(bad_base_is_refused),
	  cmocka_unit_test(joins_and_escapes), cmocka_unit_test(origins),
	  cmocka_unit_test(loopback))
