/* Which sources this user can read on this machine: what `llamavet` alone prints. */
#pragma once

#include "base/json.h"
#include "base/settings.h"

struct source_state {
	const char *name;
	bool readable;
	char *detail; /* where it is; or why it cannot be read, and how to change that */
};

struct sources {
	VEC(struct source_state) list;
};

/* Opens each source once. It loads no model. Fails only on a setting that makes no sense. */
int sources_probe(const struct settings *settings, struct sources *ret, struct error *err);
void sources_done(struct sources *sources);

void sources_show(const struct sources *sources);
cJSON *sources_json(const struct sources *sources);
