/* What the database and the API each provide. Records have the API's form, whatever the source. */
#pragma once

#include "webui/webui.h"

/* A chat is read whole, images included. */
#define CHAT_LIMIT (128 * MIB)

enum record {
	RECORD_CONFIG, /* by dotted key, or nested */
	RECORD_MODEL,  /* base_model_id, params, meta */
	RECORD_USER,   /* settings */
	RECORD_FOLDER, /* data */
	RECORD_FILTER, /* the id of a global filter */
};

/*
 * The record has id, user_id, title, chat, updated_at, share_id and folder_id. A snapshot from 0.9
 * on has its own id as share_id, and the live chat's as chat_id if that is known. Where the source
 * knows when a message was last written, it adds that to the message as updated_at.
 */
struct stored_chat {
	cJSON *record; /* NULL if there is no such chat */
	struct strv damage;
};

struct source {
	/* -EBADMSG and -EFBIG concern this chat alone. */
	int (*chat)(struct webui *w, const char *id, struct stored_chat *ret, struct error *err);
	/* Appends the live chats written since then, the latest first, up to the limit. */
	int (*list)(struct webui *w, usec_t since, int64_t limit, struct strv *ids,
		    struct error *err);
	/* Leaves *ret alone if there is none. */
	int (*record)(struct webui *w, enum record kind, const char *id, cJSON **ret,
		      struct error *err);
	/* An uploaded file. False if it cannot be had. */
	bool (*upload)(struct webui *w, const char *id, struct strbuf *bytes, char **ret_type);
	/* How many chats one answer may look through without keeping its caller waiting. */
	int64_t quick_chats;
};

extern const struct source source_database, source_api;

/* What has been learnt about the installation so far. */
struct memo {
	cJSON *records;
	bool denied;	     /* the token may not read all the settings */
	bool own_chats_only; /* nor list the chats of others */

	bool thorough;	       /* questions about all chats look at all, not only at the latest */
	struct strv counted;   /* models that have a reply with a token count */
	struct strv uncounted; /* models that have none */
	struct strv survey;    /* the chats to look through for that, once they are listed */
	size_t surveyed;
};

/* Another handle on the same SQLite file, for another thread. */
int webui_clone(const struct webui *w, struct webui **ret, struct error *err);

/* A variable of the running Open WebUI if that was discovered, or else one of our own. */
const char *webui_variable(const struct webui *w, const char *name);

/* The record, which w keeps, or NULL if there is none or id is NULL. */
int webui_record(struct webui *w, enum record kind, const char *id, const cJSON **ret,
		 struct error *err);

/* Registers the connections' keys as secrets, before any stored error can be printed. */
static inline int webui_protect_keys(struct webui *w, struct error *err)
{
	const cJSON *config;

	return webui_record(w, RECORD_CONFIG, "", &config, err);
}

/* Sets w->generation from the tables and columns, or from the version that the API gives. */
int generation_from_schema(struct webui *w, struct error *err);
int generation_from_api(struct webui *w, struct error *err);

/* Whether every reply has a row in chat_message that can be asked for. */
static inline bool has_reply_rows(const struct webui *w)
{
	return w->db && w->generation >= GENERATION_0_9;
}

/* Parses a chat's JSON, and notes in damage if it had to be mended. */
int stored_json(const char *text, size_t len, cJSON **ret, struct strv *damage, struct error *err);

/* The current row of "SELECT * FROM chat_message" as the message that a history would hold. */
cJSON *message_from_row(struct query *q, struct strv *damage);

/* A row's id without the "<chat id>-" before it. */
const char *bare_message_id(const char *row_id, const char *chat_id);

static inline void stored_chat_done(struct stored_chat *stored)
{
	cJSON_Delete(TAKE(stored->record));
	strv_done(&stored->damage);
}
