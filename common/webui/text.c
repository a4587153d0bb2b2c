#include "webui/text.h"

#define DETAILS_OPEN "<details type=\""
#define DETAILS_CLOSE "</details>"
#define SUMMARY_CLOSE "</summary>"
#define BANNER_RULE "━━━━━"
#define BANNER_WORDS "llama-swap loading model:"

void add_parts(struct strbuf *b, const cJSON *parts)
{
	strbuf_puts(b, cJSON_GetStringValue(parts) ?: "");
	json_foreach(part, cJSON_IsArray(parts) ? parts : NULL)
		strbuf_puts(b, json_string(part, "text") ?: "");
}

void add_item_text(struct strbuf *b, const cJSON *item)
{
	const cJSON *summary = json_get(item, "summary");

	add_parts(b, json_first(summary) ? summary : json_get(item, "content"));
}

/* The block's lines, which are stored as a Markdown quotation below a summary. */
static void add_quoted(struct strbuf *b, const char *block, const char *end)
{
	const char *summary =
		memmem(block, (size_t)(end - block), SUMMARY_CLOSE, strlen(SUMMARY_CLOSE));
	const char *s = summary ? summary + strlen(SUMMARY_CLOSE)
				: memchr(block, '>', (size_t)(end - block));

	while (s && s < end) {
		const char *newline = memchr(s, '\n', (size_t)(end - s));
		const char *stop = newline ? newline + 1 : end;

		s = startswith(s, ">") ?: startswith(s, "&gt;") ?: s;
		strbuf_add(b, s, (size_t)(stop - s));
		s = stop;
	}
}

void add_without_details(struct strbuf *b, const char *content, struct strbuf *reasoning)
{
	for (const char *block; (block = strstr(content, DETAILS_OPEN));) {
		const char *end = strstr(block, DETAILS_CLOSE) ?: strchr(block, '\0');

		strbuf_add(b, content, (size_t)(block - content));
		if (reasoning && startswith(block, DETAILS_OPEN "reasoning\""))
			add_quoted(reasoning, block, end);
		content = *end ? end + strlen(DETAILS_CLOSE) : end;
	}
	strbuf_puts(b, content);
}

void split_reply(const cJSON *message, struct strbuf *answer, struct strbuf *reasoning)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};

	json_foreach(item, json_get(message, "output")) {
		const char *type = json_string(item, "type");

		strbuf_truncate(&text, 0);
		if (streq(type, "reasoning"))
			add_item_text(reasoning, item);
		else if (streq(type, "message"))
			add_parts(&text, json_get(item, "content"));
		if (!only_space(text.data)) {
			strbuf_separate(answer, "\n");
			strbuf_puts(answer, text.data);
		}
	}
	if (answer->len)
		return;
	strbuf_truncate(&text, 0);
	add_parts(&text, json_get(message, "content"));
	add_without_details(answer, strbuf_str(&text), reasoning->len ? NULL : reasoning);
}

bool has_own_reasoning(const char *reasoning)
{
	const char *rest = startswith(reasoning + strspn(reasoning, WHITESPACE), BANNER_RULE);

	if (!rest || !startswith(rest + strspn(rest, WHITESPACE), BANNER_WORDS))
		return !only_space(reasoning);
	return !only_space(startswith(strstr(rest, BANNER_RULE), BANNER_RULE));
}
