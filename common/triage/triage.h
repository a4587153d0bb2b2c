/*
 * Joins a stored reply with the logs, the config and the memory arithmetic into one root cause.
 *
 *	gather.c, match.c, memory.c -> judge.c, suspects.c, timeline.c -> show.c, markdown.c
 *	facts (turn.h)                 a diagnosis                        the report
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
