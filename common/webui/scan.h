/* The state of one search for failures, which reads whole chats or, where it can, only rows. */
#pragma once

#include "webui/failures.h"

struct scan {
	struct webui *w;
	const struct failure_query *query;
	struct failures *found;
	usec_t since; /* the query's, and for REACH_LATEST the latest failure's start */
	struct strv wanted, unwanted; /* the models met so far, as the query sorts them */
	size_t unknown_layouts;	      /* chats with no messages in any known place */
};

/* Whether the query asks for such a reply: 1, 0, or a negative errno. */
int scan_wants(struct scan *scan, const char *model, usec_t start, struct error *err);

/* Counts a reply that the query asks for and, if it failed, takes its strings over. */
void scan_add(struct scan *scan, const char *chat_id, struct message *m);

/* Reports a chat's damage, once for each chat. */
void scan_damage(struct scan *scan, const char *chat_id, const char *what);

/* Adds the replies of one chat, or if only_id is given that one alone. */
int scan_chat(struct scan *scan, const char *chat_id, const char *only_id, struct error *err);

/* Adds what another scan of the same query has found, and takes it over. */
void scan_merge(struct scan *scan, struct failures *more);
void scan_done(struct scan *scan);

/* Adds the replies of an SQLite file that have these rowids, both included. */
int scan_row_range(struct scan *scan, int64_t from, int64_t to, struct error *err);
/* Adds all replies of an SQLite file, on several threads if it is large. */
int scan_in_parallel(struct scan *scan, struct error *err);

/* Adds the replies of all chats by their rows in chat_message. */
int scan_rows(struct scan *scan, struct error *err);
