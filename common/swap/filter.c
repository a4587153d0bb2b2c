#include "swap/filter.h"

#include "swap/yaml.h"

#define MAX_PATH_DEPTH 64

static cJSON *to_json(const struct yaml *node)
{
	if (node->kind == YAML_NULL)
		return cJSON_CreateNull();
	if (node->kind == YAML_BOOL)
		return cJSON_CreateBool(yaml_truth(node));
	if (node->kind == YAML_STRING)
		return cJSON_CreateString(node->text);
	if (node->kind < YAML_LIST)
		return cJSON_CreateNumber(strtod(node->text, NULL));

	cJSON *container = node->kind == YAML_LIST ? cJSON_CreateArray() : cJSON_CreateObject();

	yaml_foreach(child, node)
		json_add(container, child->key, to_json(child));
	return container;
}

/* A parameter's name is a path, as in chat_template_kwargs.enable_thinking. NULL removes it. */
static void set_param(cJSON *object, const char *name, const struct yaml *value)
{
	CLEANUP(strv_done) struct strv keys = {0};

	strv_split(&keys, name, ".");
	if (!keys.n || keys.n > MAX_PATH_DEPTH || streq(name, "model"))
		return;
	for (size_t i = 0; i + 1 < keys.n; i++) {
		if (value && !cJSON_IsObject(json_get(object, keys.items[i])))
			json_set(object, keys.items[i], cJSON_CreateObject());
		object = json_get(object, keys.items[i]);
	}
	if (value)
		json_set(object, keys.items[keys.n - 1], to_json(value));
	else if (cJSON_IsObject(object))
		cJSON_DeleteItemFromObjectCaseSensitive(object, keys.items[keys.n - 1]);
}

void swap_filter_request(const struct swap_model *model, cJSON *body)
{
	const struct yaml *filters = yaml_get(model->node, "filters");
	const struct yaml *by_id =
		yaml_get(yaml_get(filters, "setParamsByID"), json_string(body, "model") ?: "");
	const char *upstream_name = yaml_text(model->node, "useModelName", "");
	CLEANUP(strv_done) struct strv stripped = {0};

	if (*upstream_name)
		json_set(body, "model", cJSON_CreateString(upstream_name));
	strv_split(&stripped,
		   yaml_text(filters, "stripParams", yaml_text(filters, "strip_params", "")), ",");
	vec_foreach(name, &stripped)
		set_param(body, strip(*name), NULL);
	yaml_foreach(param, yaml_get(filters, "setParams"))
		set_param(body, param->key, param);
	yaml_foreach(param, by_id)
		set_param(body, param->key, param);
}
