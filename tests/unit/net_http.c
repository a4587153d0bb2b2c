/* HTTP calls, against two mock servers: the second is the other origin of a redirect. */
#include "test.h"

#include <signal.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "net/http.h"
#include "net/url.h"

static char folder[] = "/tmp/llamavet-http-XXXXXX";
static char *home, *away;

static char *shell(const char *command)
{
	FILE *pipe = popen(command, "r"); // NOLINT(cert-env33-c)
	char line[256] = "";

	assert_non_null(pipe);
	if (!fgets(line, sizeof(line), pipe))
		*line = '\0';
	assert_int_equal(pclose(pipe), 0);
	return xstrdup(strip(line));
}

static char *start_mock(const char *name, const char *routes)
{
	AUTOFREE char *command =
		xasprintf("python3 -S tests/cli/mockserver.py %s/%s %s", folder, name, routes);

	return shell(command);
}

static int start(void **state __attribute__((unused)))
{
	assert_non_null(mkdtemp(folder));
	away = start_mock("away", "'GET /who token=sesame body=known' 'GET /who body=stranger'");

	AUTOFREE char *routes =
		xasprintf("'GET /who token=sesame body=known' 'POST /echo contains=7 body=[7]' "
			  "'* /here status=302 header=Location:/who' "
			  "'GET /away status=302 header=Location:%s/who' "
			  "'GET /file status=302 header=Location:file://%s/away/pid' "
			  "'GET /page type=text/html body=<p>' 'GET /hang hang' "
			  "'GET /flood endless=x' 'GET /drip endless=x pause=0.01' "
			  "'GET /nothing raw=/dev/null' 'GET /closed status=401 body=no'",
			  away, folder);

	home = start_mock("home", routes);
	return 0;
}

static int stop(void **state __attribute__((unused)))
{
	AUTOFREE char *command = xasprintf("kill $(cat %s/*/pid) && rm -r %s", folder, folder);

	free(shell(command));
	free(home);
	free(away);
	return 0;
}

/* Makes the call, and checks its result and that the body or the message holds the text. */
static void expect(const char *path, struct http_request request, int result, const char *text)
{
	CLEANUP(http_response_done) struct http_response response = {0};
	AUTOFREE char *url = url_join(home, path);
	struct error err = {0};

	request.url = url;
	assert_int_equal(http_call(&request, &response, &err), result);
	assert_contains(result < 0 ? err.message : strbuf_str(&response.body), text);
}

TEST(token_stays_with_its_origin)
{
	expect("here", (struct http_request){.token = "sesame"}, 0, "known");
	expect("away", (struct http_request){.token = "sesame"}, 0, "stranger");
	expect("who", (struct http_request){.token = "a\r\nX: b"}, -EINVAL, "line break");
	expect("file", (struct http_request){0}, -EPROTO, "not HTTP");
}

TEST(loopback_needs_no_proxy)
{
	setenv("http_proxy", away, true);
	expect("echo", (struct http_request){.body = "7"}, 0, "[7]");
	unsetenv("http_proxy");
}

static bool stop_at_once(const struct http_response *response, const char *data, size_t len,
			 void *context)
{
	*(bool *)context = response->status == 200 && len && *data == 'x';
	return false;
}

TEST(every_ending_has_its_code)
{
	bool called = false;

	expect("drip", (struct http_request){.timeout = 300 * MSEC}, -ETIMEDOUT, "after 300 ms");
	expect("hang", (struct http_request){.idle_timeout = 300 * MSEC}, -ETIME, "silent for");
	expect("flood", (struct http_request){.max_bytes = MIB}, -EFBIG, "limit of 1");
	expect("nothing", (struct http_request){0}, -ECONNRESET, "without an answer");
	expect("flood", (struct http_request){.on_data = stop_at_once, .context = &called}, 0, "");
	assert_true(called);
}

static void expect_json(const char *path, const cJSON *body, int result, const char *text)
{
	AUTOFREE char *url = url_join(home, path);
	AUTOJSON cJSON *answer = NULL;
	struct error err = {0};

	assert_int_equal(http_json(&(struct http_request){.url = url}, body, &answer, &err),
			 result);
	if (result < 0)
		assert_contains(err.message, text);
	else
		assert_new_string(json_format(answer, false), text);
}

TEST(json_calls)
{
	AUTOJSON cJSON *seven = cJSON_CreateNumber(7);

	expect_json("echo", seven, 0, "[7]");
	expect_json("here", seven, -EREMOTEIO, "HTTP 302: moved to /who");
	expect_json("closed", NULL, -EACCES, "HTTP 401: no");
	expect_json("missing", NULL, -ENOENT, "HTTP 404");
	expect_json("page", NULL, -EBADMSG, "web page");
}

TEST(error_bodies)
{
	static const char *const cases[][2] = {
		{"{\"error\":{\"code\":400,\"message\":\"too\\nlong\"}}", "too long"},
		{"{\"error\":\"no router\",\"src\":\"llama-swap\"}", "no router"},
		{"{\"detail\":\"Model not found\"}", "Model not found"},
		{"<html><head><title>504 Gateway Time-out</title>", "504 Gateway Time-out"},
		{"Too many requests\n", "Too many requests"},
	};

	array_foreach(c, cases)
		assert_new_string(http_error_text((*c)[0], strlen((*c)[0])), (*c)[1]);
	assert_null(http_error_text(NULL, 0));
}

/* Last, because the flag stays set. */
TEST(interrupt_ends_a_call)
{
	interrupt_catch();
	raise(SIGTERM);
	expect("hang", (struct http_request){0}, -EINTR, "interrupted");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(token_stays_with_its_origin),
		cmocka_unit_test(loopback_needs_no_proxy),
		cmocka_unit_test(every_ending_has_its_code),
		cmocka_unit_test(json_calls),
		cmocka_unit_test(error_bodies),
		cmocka_unit_test(interrupt_ends_a_call),
	};

	return cmocka_run_group_tests(tests, start, stop);
}
