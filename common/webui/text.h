/* The text in a stored message, which each generation keeps in its own way. */
#pragma once

#include "base/json.h"
#include "base/str.h"

static inline bool only_space(const char *s)
{
	return !s || !s[strspn(s, WHITESPACE)];
}

/* A string as it is, or the "text" members of a list of parts, one after the other. */
void add_parts(struct strbuf *b, const cJSON *parts);

/* What an item of output says: a message's content, or a reasoning item's summary or content. */
void add_item_text(struct strbuf *b, const cJSON *item);

/*
 * Appends content without the <details type="..."> blocks in which Open WebUI used to keep
 * reasoning and tool calls. The reasoning goes to its own buffer, unless that is NULL.
 */
void add_without_details(struct strbuf *b, const char *content, struct strbuf *reasoning);

/* A reply's answer and its reasoning, from its output or else from its content. */
void split_reply(const cJSON *message, struct strbuf *answer, struct strbuf *reasoning);

/* Whether the reasoning is more than the banner that llama-swap sends while a model loads. */
bool has_own_reasoning(const char *reasoning);
