/* From stored JSON to messages and chats, before anything else in the installation is asked. */
#pragma once

#include "webui/chat.h"
#include "webui/source.h"

#define MESSAGE_LIMIT 100000

/* A placeholder older than this is no longer taken for a reply that is being written. */
#define RUNNING_LIMIT (30 * MINUTE)

/* The keys of a usage that can hold the output tokens, the best first. */
#define OUTPUT_TOKEN_KEYS 4
extern const char *const output_token_keys[OUTPUT_TOKEN_KEYS];

/* Seconds, or the milliseconds that some releases stored; 0 for what is no time. */
usec_t stored_time(double value);

/*
 * Fills in what the message shows by itself. A reply with an answer comes out as ok, for the
 * judge to look at. The message points to json, but has copies of all its strings.
 */
void message_decode(struct message *m, const char *id, const cJSON *json);
void message_set_state(struct message *m, enum state state);
void message_done(struct message *m);

/* A new array of the chat's messages by id, and the look-up in it. A NULL id finds nothing. */
struct message **chat_index(const struct chat *chat);
struct message *chat_index_find(const struct chat *chat, struct message **index, char *id);

/* Puts the messages of the history in order, as trees whatever their parents claim. */
void chat_arrange(struct chat *chat);

/* Takes the record over. -ENODATA if it has no messages in any known place. */
int chat_decode(struct stored_chat *stored, struct chat **ret, struct error *err);

/* One chat as it is stored: no live chat beside it, and not yet judged. */
int chat_read(struct webui *w, const char *id, struct chat **ret, struct error *err);

/* Whether an error of chat_read() concerns that chat alone. */
static inline bool is_chat_error(int r)
{
	return r == -EBADMSG || r == -EFBIG || r == -ENODATA || r == -ENOENT;
}
