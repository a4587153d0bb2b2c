/* The settings that shape a request, and the order in which Open WebUI lays them over each other.
 */
#pragma once

#include "webui/chat.h"

/* Each is NULL where there is none. They belong to the installation or the chat. */
struct layers {
	enum generation generation;
	const cJSON *defaults; /* the parameters of all models */
	const cJSON *model;    /* the row of the model or preset: params and meta */
	const cJSON *user;     /* the owner's settings: system and params */
	const cJSON *chat;     /* the chat's parameters */
};

int layers_find(struct webui *w, const struct chat *chat, const char *model, struct layers *ret,
		struct error *err);

/* The strongest layer's value for a parameter that steers Open WebUI itself; or NULL. */
const cJSON *params_own(const struct layers *layers, const char *key);

/* Adds the parameters that go upstream to the body. */
void params_apply(const struct layers *layers, cJSON *body);
