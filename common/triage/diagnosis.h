/* Everything that llamavet-triage has to say about one chat, and its three views. */
#pragma once

#include "triage/triage.h"
#include "webui/chat.h"

/* More failed replies than this in one chat are counted, but not examined. */
#define TRIAGE_MAX_TURNS 20

/* Something that an operator might blame, and the fact that clears it. */
struct suspect {
	const char *name;
	char *fact;
};

/* The findings cover every failed reply; the rest is about the reply behind the first of them. */
struct diagnosis {
	struct report report;
	char *outcome; /* what became of the reply, if there is no finding */

	char *chat_id;
	char *message_id;
	struct strv route; /* the model's names, from the user's choice to llama-swap's id */
	struct strv argv;  /* the command line, or empty */

	VEC(struct evidence) timeline;
	VEC(struct suspect) ruled_out;
	struct strv notes;

	char *sum;	 /* the memory arithmetic, or NULL */
	char *bar;	 /* and its picture */
	cJSON *estimate; /* as llamavet-vram gives it, or NULL */
	char *diff;	 /* the fix, against llama-swap's config; or NULL */
	cJSON *replay;	 /* or NULL */
};

/*
 * Diagnoses the failed replies on every branch, or only the reply whose id is message. With replay
 * it sends the request again, which loads the model.
 */
int triage_chat(struct triage *t, const struct chat *chat, const char *message, bool replay,
		struct diagnosis *ret, struct error *err);
void diagnosis_done(struct diagnosis *d);

void diagnosis_show(const struct diagnosis *d);
cJSON *diagnosis_json(struct diagnosis *d);
/* For a bug tracker: without the chat's text, title and ids. */
void diagnosis_show_markdown(const struct diagnosis *d, const struct chat *chat);
