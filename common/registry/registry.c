/* The registry in memory. */
#include "registry/registry.h"

#include "registry/grants.h"

#define MODELS_FORM "/api/v1/configs/models"
#define TASKS_FORM "/api/v1/tasks/config"

/* clang-format off */
const struct setting_source setting_sources[] = {
	{"openai.enable",		"ENABLE_OPENAI_API",	"/openai/config"},
	{"openai.api_base_urls",	"OPENAI_API_BASE_URLS",	"/openai/config"},
	{KEY_CONNECTIONS,		"OPENAI_API_CONFIGS",	"/openai/config", "/openai/config/update"},
	{"ollama.enable",		"ENABLE_OLLAMA_API",	"/ollama/config"},
	{"ollama.base_urls",		"OLLAMA_BASE_URLS",	"/ollama/config"},
	{"ollama.api_configs",		"OLLAMA_API_CONFIGS",	"/ollama/config"},
	{"ui.default_models",		"DEFAULT_MODELS",	MODELS_FORM, MODELS_FORM},
	{"ui.default_pinned_models",	"DEFAULT_PINNED_MODELS", MODELS_FORM, MODELS_FORM},
	{"ui.model_order_list",		"MODEL_ORDER_LIST",	MODELS_FORM, MODELS_FORM},
	{"task.model.default",		"TASK_MODEL",		TASKS_FORM, TASKS_FORM "/update"},
	{"task.model.external",		"TASK_MODEL_EXTERNAL",	TASKS_FORM, TASKS_FORM "/update"},
	{KEY_CACHE,			"ENABLE_BASE_MODELS_CACHE", "/api/v1/configs/connections"},
	{"evaluation.arena.models",	"EVALUATION_ARENA_MODELS", "/api/v1/evaluations/config"},
	{0},
};
/* clang-format on */

int compare_by_id(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *row_base(const struct row *row)
{
	const char *base = json_string(row->json, "base_model_id");

	return isempty(base) ? NULL : base;
}

bool row_is_active(const struct row *row)
{
	return json_bool(row->json, "is_active", true);
}

cJSON *row_field(const cJSON *row, const char *name)
{
	const char *text = json_string(row, name);
	cJSON *value = NULL;

	if (!text)
		return cJSON_Duplicate(json_get(row, name), true);
	return json_parse(text, strlen(text), &value, NULL) < 0 ? NULL : value;
}

void row_update(cJSON *row, const cJSON *fields)
{
	/* The old form of the grants would contradict the new ones. */
	if (json_get(fields, "access_grants"))
		cJSON_DeleteItemFromObjectCaseSensitive(row, "access_control");
	json_foreach(field, fields)
		json_set(row, field->string, cJSON_Duplicate(field, true));
}

void registry_add_row(struct registry *reg, cJSON *json)
{
	if (!json_string(json, "id")) {
		cJSON_Delete(json);
		return;
	}
	if (!cJSON_IsArray(json_get(json, "access_grants"))) {
		AUTOJSON cJSON *control = row_field(json, "access_control");

		json_set(json, "access_grants", grants_from_control(control));
	}
	*vec_push(&reg->rows) = (struct row){json_string(json, "id"), json};
}

void registry_insert_row(struct registry *reg, cJSON *json)
{
	registry_add_row(reg, json);
	for (struct row *row = vec_last(&reg->rows);
	     row > reg->rows.items && compare_by_id(row - 1, row) > 0; row--) {
		const struct row before = row[-1];

		row[-1] = *row;
		*row = before;
	}
}

void registry_remove_row(struct registry *reg, struct row *row)
{
	cJSON_Delete(row->json);
	reg->rows.n--;
	memmove(row, row + 1, (size_t)(reg->rows.items + reg->rows.n - row) * sizeof(*row));
}

struct row *registry_row(const struct registry *reg, const char *id)
{
	return vec_find_id(&reg->rows, id);
}

struct found *registry_found(const struct registry *reg, const char *id)
{
	return vec_find_id(&reg->found, id);
}

static void add_connections(struct registry *reg, const char *switch_key, const char *urls_key,
			    const char *configs_key)
{
	const bool on = json_bool(reg->settings, switch_key, true);
	const cJSON *configs = json_get(reg->settings, configs_key);
	int index = 0;

	json_foreach(item, json_get(reg->settings, urls_key)) {
		AUTOFREE char *number = xasprintf("%d", index);
		const char *url = cJSON_GetStringValue(item) ?: "";
		const cJSON *config = json_get(configs, number) ?: json_get(configs, url);
		const char *prefix = json_string(config, "prefix_id");
		struct connection *c = vec_push(&reg->connections);

		c->index = streq(configs_key, KEY_CONNECTIONS) ? index : -1;
		c->url = xstrdup(url);
		c->key = config ? xstrdup(config->string) : NULL;
		c->prefix = isempty(prefix) ? NULL : xstrdup(prefix);
		c->enabled = on && *url && json_bool(config, "enable", true);
		json_strings(config, "model_ids", &c->ids);
		index++;
	}
}

void registry_finish(struct registry *reg)
{
	vec_sort(&reg->found, compare_by_id);
	vec_sort(&reg->rows, compare_by_id);
	for (size_t i = reg->rows.n; i-- > 1;)
		if (streq(reg->rows.items[i].id, reg->rows.items[i - 1].id))
			registry_remove_row(reg, &reg->rows.items[i]);

	add_connections(reg, "openai.enable", "openai.api_base_urls", KEY_CONNECTIONS);
	/* Before 0.10, a connection that was never edited is only in the environment. */
	if (!json_get(reg->settings, "openai.api_base_urls"))
		vec_push(&reg->connections)->enabled = true;
	add_connections(reg, "ollama.enable", "ollama.base_urls", "ollama.api_configs");
	if (json_bool(reg->settings, "ollama.enable", false) &&
	    !json_get(reg->settings, "ollama.base_urls"))
		*vec_push(&reg->connections) = (struct connection){.index = -1, .enabled = true};
}

void registry_done(struct registry *reg)
{
	vec_foreach(row, &reg->rows)
		cJSON_Delete(row->json);
	vec_foreach(c, &reg->connections) {
		free(c->url);
		free(c->key);
		free(c->prefix);
		strv_done(&c->ids);
	}
	vec_foreach(group, &reg->groups) {
		free(group->id);
		free(group->name);
	}
	vec_foreach(found, &reg->found)
		free(found->id);
	vec_done(&reg->rows);
	vec_done(&reg->connections);
	vec_done(&reg->groups);
	vec_done(&reg->found);
	strv_done(&reg->pipes);
	cJSON_Delete(reg->settings);
	*reg = (struct registry){0};
}
