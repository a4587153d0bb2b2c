/* The result of a sync as text or JSON. Both return the exit code. */
#pragma once

#include "registry/sync.h"

int sync_show(struct sync_result *result);
int sync_show_json(struct sync_result *result);
