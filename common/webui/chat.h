/* One chat with all its branches. */
#pragma once

#include "webui/message.h"
#include "webui/webui.h"

struct chat {
	char *id;	/* always the live chat's; NULL if the API does not reveal it */
	char *share_id; /* NULL if it is not shared */
	char *title;
	usec_t updated; /* for a snapshot, when it was taken */

	/* Depth first, so a parent comes before its children; siblings by their start. */
	VEC(struct message) messages;
	struct strv damage; /* what had to be mended or skipped, each as a sentence */

	bool snapshot;
	struct chat *live; /* of a snapshot, if it could be read */
	struct {
		size_t added, changed, removed;
	} since_shared; /* the live chat's messages against the snapshot's */

	cJSON *record; /* as stored, in the API's form */
};

/* Loads the snapshot or the live chat that has this id. -ENOENT if there is neither. */
int chat_load(struct webui *w, const char *id, struct chat **ret, struct error *err);
void chat_free(struct chat *chat);
DEFINE_CLEANUP(struct chat *, chat_free)

/* The message whose id is this one, or is the only one to begin with it; else NULL. */
const struct message *chat_message(const struct chat *chat, const char *id);

/* The reply in question: the latest that failed, else the latest. NULL if there is no reply. */
const struct message *chat_turn(const struct chat *chat);

/* Adds the findings that the chat shows by itself: its failed replies and its damage. */
void chat_report(const struct chat *chat, struct report *report);
