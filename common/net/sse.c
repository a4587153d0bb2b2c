/* Follows "Interpreting an event stream" in the HTML standard. Whole lines are read in place. */
#include "net/sse.h"

#include "base/number.h"

#define BOM "\xef\xbb\xbf"

static void dispatch(struct sse_parser *p)
{
	if (p->data.len) {
		strbuf_truncate(&p->data, p->data.len - 1);

		const struct sse_event event = {
			.type = p->type.len ? p->type.data : "message",
			.data = p->data.data,
			.len = p->data.len,
		};

		p->on_event(&event, p->context);
	}
	strbuf_truncate(&p->data, 0);
	strbuf_truncate(&p->type, 0);
}

static bool is_field(const char *name, size_t len, const char *field)
{
	return len == strlen(field) && memcmp(name, field, len) == 0;
}

static void take_line(struct sse_parser *p, const char *line, size_t len)
{
	if (!p->begun && len >= strlen(BOM) && memcmp(line, BOM, strlen(BOM)) == 0) {
		line += strlen(BOM);
		len -= strlen(BOM);
	}
	p->begun = true;
	if (!len) {
		dispatch(p);
		return;
	}

	const char *colon = memchr(line, ':', len);
	const size_t name_len = colon ? (size_t)(colon - line) : len;
	size_t value_at = colon ? name_len + 1 : len;

	value_at += value_at < len && line[value_at] == ' ';
	if (is_field(line, name_len, "data")) {
		strbuf_add(&p->data, line + value_at, len - value_at);
		strbuf_putc(&p->data, '\n');
	} else if (is_field(line, name_len, "event")) {
		strbuf_truncate(&p->type, 0);
		strbuf_add(&p->type, line + value_at, len - value_at);
	} else if (name_len && !is_field(line, name_len, "id") &&
		   !is_field(line, name_len, "retry") && p->on_stray) {
		p->on_stray(line, len, p->context);
	}
}

static const char *find(const char *s, const char *end, char c)
{
	const char *found = memchr(s, c, (size_t)(end - s));

	return found ? found : end;
}

int sse_feed(struct sse_parser *p, const char *bytes, size_t len, struct error *err)
{
	const char *const end = bytes + len;
	/* Each is searched for again only once it is passed, so any mix of them is linear. */
	const char *cr = find(bytes, end, '\r'), *lf = find(bytes, end, '\n');

	for (const char *s = bytes; s < end;) {
		if (TAKE(p->after_cr) && *s == '\n') {
			s++;
			continue;
		}
		cr = cr < s ? find(s, end, '\r') : cr;
		lf = lf < s ? find(s, end, '\n') : lf;

		const char *stop = MIN(cr, lf);
		const size_t n = (size_t)(stop - s);

		if (p->data.len + p->line.len + n > SSE_MAX_BYTES)
			return error_set(err, -EFBIG, "a line or event is over the limit of %s",
					 FMT_BYTES(SSE_MAX_BYTES));
		if (stop == end) {
			strbuf_add(&p->line, s, n);
			break;
		}
		if (p->line.len) {
			strbuf_add(&p->line, s, n);
			take_line(p, p->line.data, p->line.len);
			strbuf_truncate(&p->line, 0);
		} else {
			take_line(p, s, n);
		}
		p->after_cr = *stop == '\r';
		s = stop + 1;
	}
	return 0;
}

const char *sse_finish(struct sse_parser *p)
{
	if (p->line.len)
		take_line(p, p->line.data, p->line.len);
	strbuf_truncate(&p->line, 0);
	if (!p->data.len)
		return NULL;
	strbuf_truncate(&p->data, p->data.len - 1);
	return p->data.data;
}

void sse_done(struct sse_parser *p)
{
	strbuf_done(&p->line);
	strbuf_done(&p->type);
	strbuf_done(&p->data);
}
