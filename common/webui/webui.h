/* An Open WebUI installation, read through its SQLite file, its PostgreSQL database or its API. */
#pragma once

#include "base/str.h"
#include "webui/api.h"
#include "webui/db.h"

/* The releases from which Open WebUI stores or sends something differently. */
enum generation {
	GENERATION_0_6,	   /* messages only inside chat.chat */
	GENERATION_0_8,	   /* chat_message is a partial copy */
	GENERATION_0_9,	   /* the server writes every turn's row; shared_chat */
	GENERATION_0_10,   /* a config row for each key */
	GENERATION_0_11,   /* chat_message.meta */
	GENERATION_0_11_1, /* the chat's parameters beat the model's */
	GENERATION_0_12,   /* empty replies are left out of requests */
	GENERATION_0_13,   /* messages only in chat_message */
};

struct webui {
	const char *name; /* the path or URL, for messages */
	enum generation generation;
	struct db *db;	      /* NULL if it is read through the API */
	struct webui_api api; /* all zeroes unless it is */
	struct strv env;      /* of the running Open WebUI, if discovery found it that way */

	const struct source *source;
	struct memo *memo;
};

/*
 * Opens the source that the settings name: the database, else the API if there is a token, else
 * $DATABASE_URL or $DATA_DIR, else what discovery finds, else the API at the link's host. link may
 * be NULL. -ENOMEDIUM means that nothing is named and nothing was found.
 */
int webui_open(const struct settings *settings, const struct link *link, struct webui **ret,
	       struct error *err);
/* The same, but never the API. */
int webui_open_database(const struct settings *settings, struct webui **ret, struct error *err);
void webui_free(struct webui *w);
DEFINE_CLEANUP(struct webui *, webui_free)

/* "0.9": the first release of the generation. */
const char *generation_name(enum generation generation);

/*
 * The saved setting with that dotted key, such as "openai.api_configs", or NULL if there is none.
 * w owns it. Reading any setting registers the connections' keys as secrets.
 */
int webui_config(struct webui *w, const char *key, const cJSON **ret, struct error *err);
