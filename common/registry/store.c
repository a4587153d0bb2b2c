/* Chooses between the API and the database. */
#include "registry/store.h"

int store_open(const struct settings *settings, struct store **ret, struct error *err)
{
	const bool names_db = settings->origin[SETTING_DB] == ORIGIN_FLAG &&
			      settings->origin[SETTING_WEBUI_URL] != ORIGIN_FLAG;
	const bool names_url =
		settings->origin[SETTING_WEBUI_URL] == ORIGIN_FLAG && !settings->value[SETTING_DB];
	const bool can_call =
		settings->value[SETTING_WEBUI_TOKEN] && settings->value[SETTING_WEBUI_URL];

	/* What the command line names is never swapped for something that may be another site. */
	if (names_url || (can_call && !names_db))
		return store_open_api(settings, ret, err);
	return store_open_database(settings, ret, err);
}

void store_close(struct store *s)
{
	s->ops->close(s);
	free(s->name);
	free(s);
}

int store_read(struct store *s, struct registry *reg, struct error *err)
{
	registry_done(reg);
	reg->settings = must_exist(cJSON_CreateObject());

	const int r = s->ops->read(s, reg, err);

	registry_finish(reg);
	return r;
}
