/* What llama-swap does to a request on its way to the model's server. */
#pragma once

#include "base/json.h"
#include "swap/config.h"

/* Applies useModelName, stripParams, setParams and setParamsByID to a body, in that order. */
void swap_filter_request(const struct swap_model *model, cJSON *body);
