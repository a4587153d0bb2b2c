/* A replay for people and as JSON. */
#pragma once

#include "replay/replay.h"

/* On standard error, before anything is sent. */
void replay_show_evictions(const struct replay *r);
/* For replay_options.progress. */
void replay_show_progress(const struct exchange *x);

void replay_show(struct replay *r);
cJSON *replay_json(struct replay *r);
