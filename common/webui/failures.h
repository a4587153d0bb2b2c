/* Failed replies across all chats. Snapshots are left out. */
#pragma once

#include "webui/chat.h"
#include "webui/rates.h"

enum reach {
	REACH_ALL,    /* every reply in the period, however long that takes */
	REACH_RECENT, /* for a period that began lately: reads only what was written lately */
	REACH_LATEST, /* stops as soon as the latest failure is certain, and keeps only that */
};

struct failure_query {
	enum reach reach;
	usec_t since, until; /* of a reply's start; 0 is no limit */
	const char *model;   /* Open WebUI's id or the upstream one; NULL is any */
};

struct failure {
	char *chat_id;
	struct message reply;
};

struct failures {
	VEC(struct failure) list; /* oldest first */
	struct rates rates;	  /* of all the replies in the period */
	struct strv damage;	  /* one sentence for each chat that could not be read whole */
	bool own_chats_only;	  /* the token is no administrator's */
	/*
	 * The start of the oldest reply that may still be running, or 0. A reply fails after its
	 * start, so a caller that polls asks again from here, and knows repeats by their id.
	 */
	usec_t running_since;
};

int failures_find(struct webui *w, const struct failure_query *query, struct failures *ret,
		  struct error *err);
void failures_done(struct failures *failures);

/* Adds a finding for each cause and model, and one for damaged chats. */
void failures_report(const struct failures *failures, struct report *report);
