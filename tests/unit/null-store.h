/* A store that takes every write and keeps none, so that changes reach only the registry. */
#pragma once

#include "registry/store.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
static int null_row(struct store *s, const cJSON *row, struct error *err)
{
	return 0;
}

static int null_update(struct store *s, const cJSON *row, const cJSON *fields, struct error *err)
{
	return 0;
}

static int null_set(struct store *s, const char *key, const cJSON *value, struct error *err)
{
	return 0;
}
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

static const struct store_ops null_ops = {
	.create = null_row,
	.update = null_update,
	.remove = null_row,
	.set = null_set,
};
static struct store null_store = {&null_ops};

/* Fills reg from {"rows": [...], "settings": {...}}. */
static void registry_from(struct registry *reg, const cJSON *site)
{
	const cJSON *settings = json_get(site, "settings");

	reg->settings = settings ? cJSON_Duplicate(settings, true) : cJSON_CreateObject();
	json_foreach(row, json_get(site, "rows"))
		registry_add_row(reg, cJSON_Duplicate(row, true));
	registry_finish(reg);
}
