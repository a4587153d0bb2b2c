/* The rules, applied to the text of an error reply instead of a log. */
#include "logs/facts.h"

/* A reply may quote a template over many lines, with the reason last. */
static bool match_reply(struct matcher *matcher, const char *text, struct event *ret)
{
	for (struct span rest = SPAN(text); rest.len;)
		if (matcher_match(matcher, take_until(&rest, '\n'), ret) && ret->rule->cause &&
		    ret->rule->cause != CAUSE_UNEXPLAINED && !(ret->rule->flags & UNIT))
			return true;
	return false;
}

struct finding *logs_explain_reply(const char *text, const char *model)
{
	static struct matcher *matcher; /* kept, since a caller may have thousands of texts */
	/* llama-server logs such a message behind these words, and some rows ask for them. */
	AUTOFREE char *as_logged = xasprintf("got exception: %s", text ?: "");
	struct claim claim;
	struct event e = {0};

	matcher = matcher ?: matcher_new();
	if (!match_reply(matcher, text ?: "", &e) && !match_reply(matcher, as_logged, &e))
		return NULL;
	claim_set(&claim, &e);
	return claim_finding(&claim, model);
}
