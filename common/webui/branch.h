/* The messages of a rebuilt request. */
#pragma once

#include "webui/request.h"
#include "webui/route.h"

/* Adds a gap unless it is there already. */
void gap_add(struct strv *gaps, const char *gap);

/* Appends the branch that leads to the reply, as the installation's generation sends it. */
void branch_add(struct webui *w, const struct route *route, const struct message *reply,
		cJSON *messages, struct strv *gaps);

/* Whether an entry of a message's files goes upstream as an image. */
bool is_image(const cJSON *file);
