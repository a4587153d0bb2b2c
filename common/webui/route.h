/* From the id of a model in Open WebUI to the id that goes upstream. */
#pragma once

#include "webui/webui.h"

struct route {
	char *base;	/* the preset's base model; NULL if the id is no preset */
	char *prefix;	/* the connection's prefix that was removed, without its dot; or NULL */
	char *upstream; /* what llama-swap is asked for */
	char *url;	/* of the connection as Open WebUI knows it; NULL if several could be it */
	char *provider; /* the connection's, such as "llama.cpp"; or NULL */
};

/* Follows the settings as they are now. */
int route_find(struct webui *w, const char *model, struct route *ret, struct error *err);
void route_done(struct route *route);
