/* The two states that depend on more than the reply: truncated-length and suspect-cut. */
#pragma once

#include "webui/chat.h"

/* Whether any reply of the model has a token count: 1, 0, or a negative errno. */
int model_is_counted(struct webui *w, const char *model, struct error *err);

/* Marks an answer that lacks the token count which its model's other answers have. */
int judge_count(struct webui *w, struct message *m, struct error *err);
int judge_counts(struct webui *w, struct chat *chat, struct error *err);

/* Marks the answers that reached max_tokens. */
int judge_lengths(struct webui *w, struct chat *chat, struct error *err);
