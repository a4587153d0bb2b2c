/* The fleet as text and as JSON. */
#pragma once

#include "fleet/view.h"

/* The report's document with the members gpus, host and models. */
cJSON *fleet_json(struct fleet_view *view);

/* The verdict, the cards and a bar for each model; with `detail`, each one's whole estimate. */
void fleet_show(struct fleet_view *view, bool detail);
