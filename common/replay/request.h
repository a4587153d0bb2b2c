/* The request to replay: where it comes from, and the changes that the user asks for. */
#pragma once

#include "base/json.h"
#include "base/settings.h"
#include "swap/api.h"
#include "webui/link.h"

#define REQUEST_MAX_BYTES (64 * MIB)
#define CHAT_PATH "/v1/chat/completions"

/* All zeroes is none. */
struct request {
	cJSON *json;
	char *exact;	   /* the bytes as they were given; NULL once json has changed */
	char *path;	   /* where llama-swap takes it */
	char *webui_model; /* Open WebUI's id for the model, if a chat named it */
	struct strv gaps;  /* what a rebuilt request may lack */
};

/* A JSON object; whole lines above and below it, such as a shell prompt, are skipped. */
int request_from_text(const char *text, struct request *ret, struct error *err);
/* The same from a file; "-" is standard input. */
int request_from_file(const char *path, struct request *ret, struct error *err);
/* The turn of a chat that failed, or the reply with that id unless it is NULL. */
int request_from_chat(const struct settings *settings, const struct link *link,
		      const char *reply_id, struct request *ret, struct error *err);
/* which is a capture's number, or "last" for the newest, of that model unless it is NULL. */
int request_from_capture(const struct swap_api *api, const char *which, const char *model,
			 struct request *ret, struct error *err);
/* A streamed request of one user message, in the form that path takes. NULL is a chat's. */
void request_from_prompt(const char *prompt, const char *path, struct request *ret);

void request_copy(const struct request *from, struct request *ret);
void request_done(struct request *request);

/* NULL if it names none. */
const char *request_model(const struct request *request);

/* Returns the JSON for the caller to change. */
cJSON *request_edit(struct request *request);

/*
 * Applies KEY=VALUE. Dots in the key lead into objects. The value is JSON if it parses, else a
 * string; an empty one removes the key.
 */
int request_set(struct request *request, const char *assignment, struct error *err);

/* The bytes to send. */
char *request_body(const struct request *request);

/* The string that holds a message's text: its content, or the longest of its parts. Or NULL. */
cJSON *message_text_value(const cJSON *message);
