/* The event stream parser: each rule of the standard, at every size of piece. */
#include "test.h"

#include "net/sse.h"

static void on_event(const struct sse_event *event, void *context)
{
	strbuf_printf(context, "%s(%s)", event->type, event->data);
}

static void on_stray(const char *line, size_t len, void *context)
{
	strbuf_printf(context, "?%.*s?", (int)len, line);
}

static char *parse(const char *stream, size_t piece)
{
	struct strbuf seen = {0};
	CLEANUP(sse_done) struct sse_parser p = {on_event, on_stray, &seen};

	for (size_t at = 0, len = strlen(stream); at < len; at += piece)
		assert_int_equal(sse_feed(&p, stream + at, MIN(piece, len - at), NULL), 0);

	const char *left = sse_finish(&p);

	if (left)
		strbuf_printf(&seen, "left(%s)", left);
	return strbuf_take(&seen);
}

TEST(follows_the_standard)
{
	static const char *const cases[][2] = {
		{"data: a\n\ndata:b\n\n", "message(a)message(b)"},
		{"data: a\r\ndata: b\r\n\r\n", "message(a\nb)"},
		{"data: a\r\rdata: b\n\r\ndata: c\r\n\n", "message(a)message(b)message(c)"},
		{"data:  a: b \n\n", "message( a: b )"},
		{"data\n\ndata\ndata\n\n", "message()message(\n)"},
		{"event: x\nevent: y\ndata: a\n\ndata: b\n\n", "y(a)message(b)"},
		{"event: x\n\ndata: a\n\n", "message(a)"},
		{": ping\nid: 1\nretry: 5\n\n\n", ""},
		{"\xef\xbb\xbf"
		 "data: a\n\n\xef\xbb\xbf"
		 "data: b\n\n",
		 "message(a)?\xef\xbb\xbf"
		 "data: b?"},
		{"Data: a\ndata : b\n\n", "?Data: a??data : b?"},
		{"data: a\n\n{\"error\":1}", "message(a)?{\"error\":1}?"},
		{"data: a\n", "left(a)"},
		{"data: a", "left(a)"},
	};

	array_foreach(c, cases)
		for (size_t piece = 1; piece <= strlen((*c)[0]); piece++)
			assert_new_string(parse((*c)[0], piece), (*c)[1]);
}

static void assert_refused_when_repeated(const char *start, char last)
{
	CLEANUP(sse_done) struct sse_parser p = {on_event};
	static char block[64 * KIB];
	struct error err;
	int64_t fed = 0;

	memset(block, 'x', sizeof(block));
	memcpy(block, start, strlen(start));
	block[sizeof(block) - 1] = last;
	while (sse_feed(&p, block, sizeof(block), &err) == 0)
		assert_true((fed += (int64_t)sizeof(block)) <= SSE_MAX_BYTES + MIB);
	assert_contains(err.message, "limit of 16");
}

TEST(endless_line_or_event_is_refused)
{
	assert_refused_when_repeated("data:", 'x');
	assert_refused_when_repeated("data:", '\n');
}

RUN_TESTS(cmocka_unit_test(follows_the_standard),
	  cmocka_unit_test(endless_line_or_event_is_refused))
