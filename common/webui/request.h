/* The request that Open WebUI sent upstream for a reply, rebuilt from what it keeps. */
#pragma once

#include "webui/chat.h"

struct rebuilt {
	cJSON *body;	  /* for /v1/chat/completions; its model is the upstream id */
	struct strv gaps; /* what the real request may have had besides, each as a phrase */
};

/* reply is one of the chat's, such as chat_turn(). */
int request_rebuild(struct webui *w, const struct chat *chat, const struct message *reply,
		    struct rebuilt *ret, struct error *err);
void rebuilt_done(struct rebuilt *rebuilt);
