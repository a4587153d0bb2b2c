/* Reads the config's files and takes them through the steps in private.h. */
#include "swap/config.h"

#include "base/file.h"
#include "base/number.h"
#include "base/secret.h"
#include "swap/private.h"
#include "swap/words.h"

#define MAX_FILE (4 * MIB)
#define MAX_NAMES 10000 /* ids and aliases */
#define DEFAULT_HEALTH_TIMEOUT 120
#define MIN_HEALTH_TIMEOUT 15
#define DEFAULT_CONCURRENCY 10

char *const *swap_context_env(const struct swap_context *context)
{
	return context->env.n ? context->env.items : environ;
}

void swap_context_copy(const struct swap_context *context, struct swap_context *ret)
{
	*ret = (struct swap_context){
		.config = xstrdup(context->config),
		.config_dir = xstrdup(context->config_dir),
		.env_hidden = context->env_hidden,
		.cwd = xstrdup(context->cwd),
		.root = xstrdup(context->root),
	};
	strv_extend(&ret->env, context->env.items);
}

void swap_context_done(struct swap_context *context)
{
	free(context->config);
	free(context->config_dir);
	strv_done(&context->env);
	free(context->cwd);
	free(context->root);
	*context = (struct swap_context){0};
}

void swap_config_free(struct swap_config *config)
{
	if (!config)
		return;
	vec_foreach(file, &config->files) {
		free(file->path);
		free(file->text);
		yaml_node_free(file->root);
	}
	vec_foreach(model, &config->models) {
		strv_done(&model->aliases);
		strv_done(&model->argv);
		strv_done(&model->env);
		free(model->proxy);
	}
	vec_foreach(route, &config->routes)
		free(route->name);
	vec_foreach(ignored, &config->ignored) {
		free(ignored->key);
		free(ignored->hint);
	}
	vec_done(&config->files);
	vec_done(&config->models);
	vec_done(&config->groups);
	vec_done(&config->routes);
	vec_done(&config->ignored);
	swap_matrix_free(config->matrix);
	strv_done(&config->api_keys);
	strv_done(&config->unset);
	yaml_node_free(config->root);
	swap_context_done(&config->context);
	free(config);
}

static int compare_id(const void *id, const void *model)
{
	return strcmp(id, ((const struct swap_model *)model)->id);
}

struct swap_model *swap_model_by_id(const struct swap_config *config, const char *id)
{
	if (!config->models.n)
		return NULL;
	return bsearch(id, config->models.items, config->models.n, sizeof(struct swap_model),
		       compare_id);
}

static struct swap_model *model_by_alias(const struct swap_config *config, const char *alias)
{
	vec_foreach(model, &config->models)
		if (strv_contains(&model->aliases, alias))
			return model;
	return NULL;
}

struct swap_model *swap_model_by_name(const struct swap_config *config, const char *name)
{
	return swap_model_by_id(config, name) ?: model_by_alias(config, name);
}

const struct swap_model *swap_config_model(const struct swap_config *config, const char *name)
{
	const struct swap_route *route = swap_config_route(config, name);

	return swap_model_by_name(config, route && !route->peer ? route->target : name);
}

/* `implied` is for a key of setParamsByID, which may repeat the model's own names. */
static int add_alias(const struct swap_config *config, struct swap_model *model,
		     const struct yaml *node, bool implied, struct error *err)
{
	const char *alias = implied ? node->key : node->text;
	const struct swap_model *owner =
		implied ? swap_model_by_name(config, alias) : model_by_alias(config, alias);

	if (implied && yaml_member(yaml_path(model->node, "filters.setParamsByID"), alias) != node)
		return yaml_reject(err, node, "setParamsByID has %s twice", alias);
	if (owner && !(implied && owner == model))
		return yaml_reject(err, node, "the name %s already belongs to %s", alias,
				   owner->id);
	if (!owner)
		strv_push(&model->aliases, alias);
	return 0;
}

static int read_aliases(struct swap_config *config, struct error *err)
{
	size_t names = 0;

	vec_foreach(model, &config->models) {
		const struct yaml *aliases = yaml_get(model->node, "aliases");
		const struct yaml *implied = yaml_path(model->node, "filters.setParamsByID");

		names += 1 + yaml_size(aliases) + yaml_size(implied);
		if (names > MAX_NAMES)
			return error_set(err, -E2BIG,
					 "%s: more than the limit of %s ids and aliases",
					 model->file, FMT_INT(MAX_NAMES));
		yaml_foreach(alias, aliases)
			if (alias->kind != YAML_NULL &&
			    add_alias(config, model, alias, false, err) < 0)
				return -EINVAL;
		yaml_foreach(params, implied)
			if (add_alias(config, model, params, true, err) < 0)
				return -EINVAL;
	}
	return 0;
}

static void read_model(struct swap_model *model)
{
	const struct yaml *node = model->node;
	const int limit = yaml_int(node, "concurrencyLimit", 0);

	model->name = yaml_text(node, "name", "");
	swap_split(yaml_text(node, "cmd", ""), &model->argv);
	yaml_strings(node, "env", &model->env);
	model->proxy = xstrdup(yaml_text(node, "proxy", NULL))
			       ?: (model->port ? xasprintf("http://localhost:%d", model->port)
					       : xstrdup(""));
	model->concurrency_limit = limit > 0 ? limit : DEFAULT_CONCURRENCY;
	model->unlisted = yaml_bool(node, "unlisted", false);
	model->file = node->place.file;
	model->line = node->place.line;
	secret_register_words(model->argv.items);
	secret_register_words(model->env.items);
}

static int read_globals(struct swap_config *config, struct error *err)
{
	const char *logged = yaml_text(config->root, "logToStdout", "proxy");
	const int timeout = yaml_int(config->root, "healthCheckTimeout", DEFAULT_HEALTH_TIMEOUT);

	config->health_check_timeout = MAX(timeout, MIN_HEALTH_TIMEOUT);
	config->logs_upstream = streq(logged, "both") || streq(logged, "upstream");
	yaml_foreach(key, yaml_get(config->root, "apiKeys")) {
		if (key->kind == YAML_NULL)
			continue;
		secret_register(key->text);
		if (!*key->text || strchr(key->text, ' '))
			return yaml_reject(err, key, "an API key is empty or has a space in it");
		if (*key->text != '$' || !(config->context.env_hidden || config->unset.n))
			strv_push(&config->api_keys, key->text);
	}
	return 0;
}

static void note_sequel(struct swap_config *config, const struct swap_file *file)
{
	if (file->root->sequel)
		*vec_push(&config->ignored) = (struct swap_ignored){
			.key = xstrdup("the rest of the file"),
			.hint = xstrdup(
				"it follows a ---, or is indented less than the first line"),
			.file = file->path,
			.line = file->root->sequel,
			.grave = !yaml_get(config->root, "models"),
		};
}

static int resolve(struct swap_config *config, struct error *err)
{
	int r = yaml_parse(config->files.items[0].path, "~", &config->root, err);

	secret_register_words(config->context.env.items);
	vec_foreach(file, &config->files)
		if (r < 0 || (r = swap_file_parse(config, file, err)) < 0 ||
		    (r = swap_merge(config->root, file->root, err)) < 0)
			return r;
	if ((r = swap_expand(config, err)) < 0 || (r = swap_check_schema(config, err)) < 0 ||
	    (r = read_globals(config, err)) < 0)
		return r;
	vec_foreach(file, &config->files)
		note_sequel(config, file);
	vec_foreach(model, &config->models)
		read_model(model);
	r = read_aliases(config, err);
	return r < 0 ? r : swap_read_routing(config, err);
}

static struct swap_config *config_new(const struct swap_context *context)
{
	struct swap_config *config = xcalloc(1, sizeof(*config));

	swap_context_copy(context, &config->context);
	return config;
}

static int add_file(struct swap_config *config, const char *path, struct error *err)
{
	struct swap_file *file = vec_push(&config->files);

	file->path = xstrdup(path);
	return file_read_text(path, MAX_FILE, &file->text, err);
}

static int is_yaml(const struct dirent *entry)
{
	return entry->d_type != DT_DIR &&
	       (endswith(entry->d_name, ".yml") || endswith(entry->d_name, ".yaml"));
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int add_directory(struct swap_config *config, const char *dir, struct error *err)
{
	AUTOFREE struct dirent **entries = NULL;
	const int n = scandir(dir, &entries, is_yaml, compare_names);
	int r = 0;

	if (n < 0)
		return error_errno(err, "cannot read %s", dir);
	for (int i = 0; i < n; i++) {
		AUTOFREE char *path = path_join(dir, entries[i]->d_name);

		r = r < 0 ? r : add_file(config, path, err);
		free(entries[i]);
	}
	return r;
}

int swap_config_load(const struct swap_context *context, struct swap_config **ret,
		     struct error *err)
{
	CLEANUP(swap_config_freep) struct swap_config *config = config_new(context);
	int r;

	if ((context->config && (r = add_file(config, context->config, err)) < 0) ||
	    (context->config_dir && (r = add_directory(config, context->config_dir, err)) < 0))
		return r;
	if (!config->files.n)
		return error_set(err, -ENOENT, "%s has no .yaml files", context->config_dir);
	if ((r = resolve(config, err)) < 0)
		return r;
	*ret = TAKE(config);
	return 0;
}

int swap_config_parse(const struct swap_context *context, const char *text,
		      struct swap_config **ret, struct error *err)
{
	struct swap_file file = {.path = context->config};
	const struct swap_config one = {.context = *context, .files = {&file, 1}};

	return swap_config_reload(&one, &file, text, ret, err);
}

int swap_config_reload(const struct swap_config *config, const struct swap_file *file,
		       const char *text, struct swap_config **ret, struct error *err)
{
	CLEANUP(swap_config_freep) struct swap_config *fresh = config_new(&config->context);

	vec_foreach(old, &config->files)
		*vec_push(&fresh->files) = (struct swap_file){
			.path = xstrdup(old->path),
			.text = xstrdup(old == file ? text : old->text),
		};

	const int r = resolve(fresh, err);

	if (r == 0)
		*ret = TAKE(fresh);
	return r;
}
