/* Chats and failures, as text and as JSON. Each function returns the exit code. */
#pragma once

#include "webui/failures.h"

/* full shows each message whole, not only its first line's worth. */
int chat_show(const struct webui *w, const struct chat *chat, struct report *report, bool full);
int chat_show_json(const struct webui *w, const struct chat *chat, struct report *report);

/* limit is how many of the latest failures and days are shown; 0 is all. */
int failures_show(const struct webui *w, const struct failures *failures, struct report *report,
		  size_t limit);
int failures_show_json(const struct webui *w, const struct failures *failures,
		       struct report *report, size_t limit);

/* The index from which the last limit of n items begin. */
static inline size_t first_shown(size_t n, size_t limit)
{
	return limit && n > limit ? n - limit : 0;
}

/* Says what was read, and what of it was damaged. */
void show_webui_source(const struct webui *w, const struct strv *damage);
