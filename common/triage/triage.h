/*
 * Joins a stored reply with the logs, the config and the memory arithmetic into one root cause.
 *
 *	facts (turn.h)	gather.c, match.c, memory.c
 *	the cause	judge.c, from logged.c and infer.c
 *	a diagnosis	triage.c, with timeline.c, suspects.c, remedy.c and replay.c
 *	the report	show.c, markdown.c
 */
#pragma once

#include "swap/swap.h"
#include "webui/message.h"
#include "webui/webui.h"

/* All borrowed for as long as the triage lives. */
struct triage_sources {
	const struct settings *settings;
	struct webui *webui;
	const struct swap *swap;
	char *const *logs; /* NULL-terminated files in place of the journal, or NULL */
};

struct triage;

struct triage *triage_new(const struct triage_sources *sources);
void triage_free(struct triage *t);
DEFINE_CLEANUP(struct triage *, triage_free)

/*
 * The root cause of one reply, as a finding of the caller's, or NULL if nothing went wrong after
 * all. Its model is llama-swap's id where that is known. This reads the logs around the reply and
 * llama-server's output, and loads no model. A quoted line may hold chat text.
 */
struct finding *triage_cause(struct triage *t, const struct message *reply);
