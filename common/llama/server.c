/* Opening the files that a command line names, and matching its -ot rules against their tensors. */
#include "llama/server.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <sys/stat.h>

#include "llama/hf.h"
#include "llama/model.h"

#define MAX_MATCH_STEPS 10000 /* of one pattern on one name */

DEFINE_CLEANUP(pcre2_code *, pcre2_code_free)
DEFINE_CLEANUP(pcre2_match_data *, pcre2_match_data_free)
DEFINE_CLEANUP(pcre2_match_context *, pcre2_match_context_free)

void llama_shelf_done(struct llama_shelf *shelf)
{
	vec_foreach(model, &shelf->models)
		llama_model_free(*model);
	vec_done(&shelf->models);
}

static bool same_words(const struct strv *a, const struct strv *b)
{
	for (size_t i = 0; i < a->n && i < b->n; i++)
		if (!streq(a->items[i], b->items[i]))
			return false;
	return a->n == b->n;
}

/* Reads the model at a path on this machine, or else the lent header. */
static int shelve(struct llama_shelf *shelf, const struct llama_args *args, const char *path,
		  const struct gguf *lent, const struct llama_model **ret, struct error *err)
{
	CLEANUP(gguf_freep) struct gguf *owned = NULL;
	struct llama_model *model;
	int r;

	vec_foreach(known, &shelf->models)
		if (path && (*known)->path && streq((*known)->path, path) &&
		    same_words(&(*known)->overrides, &args->keys)) {
			*ret = *known;
			return 0;
		}
	if (path && (r = gguf_open(path, &owned, err)) < 0)
		return r;
	r = llama_model_new(owned ?: lent, args->keys.items, &model, err);
	if (r < 0)
		return error_wrap(err, r, "%s", path ?: "the model");
	model->path = xstrdup(path);
	model->owned = TAKE(owned);
	*ret = *vec_push(&shelf->models) = model;
	return 0;
}

static int locate(const struct llama_command *command, const char *path, char **ret,
		  struct error *err)
{
	*ret = command_path(command, path);
	return *ret ? 0 : error_set(err, -ENOENT, "%s is on no volume of this machine", path);
}

/* Also finds the projector that comes with an -hf model. */
static int open_model(const struct llama_command *command, const struct llama_args *args,
		      const struct llama_model_args *model, struct llama_shelf *shelf,
		      const struct llama_model **ret, char **ret_projector, struct error *err)
{
	AUTOFREE char *path = NULL;
	int r;

	if (model->hf_repo)
		r = hf_find(command, model, &path, ret_projector, err);
	else if (!isempty(model->path))
		r = locate(command, model->path, &path, err);
	else if (model->url)
		r = error_set(err, -ENODATA, "the model is downloaded at the start; add -m FILE");
	else
		r = error_set(err, -EINVAL, "the flags name no model; add -m FILE or -hf REPO");
	return r < 0 ? r : shelve(shelf, args, path, NULL, ret, err);
}

/* `companion` is the projector that came with an -hf model, or NULL. */
static int open_projector(const struct llama_command *command, const char *companion,
			  struct llama_shelf *shelf, struct llama_server *server, struct error *err)
{
	const struct llama_args *args = &server->args;
	AUTOFREE char *named = NULL;
	int r;

	if (!args->mmproj_auto)
		return 0;
	if (command->projector_header)
		return shelve(shelf, args, NULL, command->projector_header, &server->projector,
			      err);
	if (args->mmproj && (r = locate(command, args->mmproj, &named, err)) < 0)
		return r;
	return named || companion
		       ? shelve(shelf, args, named ?: companion, NULL, &server->projector, err)
		       : 0;
}

static int open_adapters(const struct llama_command *command, struct llama_server *server,
			 struct error *err)
{
	vec_foreach(adapter, &server->args.adapters) {
		AUTOFREE char *path = NULL;
		const int r = locate(command, *adapter, &path, err);
		struct stat st;

		if (r < 0)
			return r;
		if (stat(path, &st) < 0)
			return error_errno(err, "cannot read %s", path);
		server->adapter_bytes += (uint64_t)st.st_size;
	}
	return 0;
}

static int open_files(const struct llama_command *command, struct llama_shelf *shelf,
		      struct llama_server *server, struct error *err)
{
	const struct llama_args *args = &server->args;
	AUTOFREE char *projector = NULL;
	AUTOFREE char *unused = NULL;
	int r = command->header ? shelve(shelf, args, NULL, command->header, &server->model, err)
				: open_model(command, args, &args->main, shelf, &server->model,
					     &projector, err);

	if (r >= 0 && (args->draft.path || args->draft.hf_repo))
		r = open_model(command, args, &args->draft, shelf, &server->draft, &unused, err);
	if (r < 0)
		return r;
	if (!server->model->n_layers || (server->draft && !server->draft->n_layers))
		return error_set(err, -EBADMSG, "%s is a projector, which belongs after --mmproj",
				 (server->model->n_layers ? server->draft : server->model)->path
					 ?: "the model");
	r = open_projector(command, projector, shelf, server, err);
	if (r >= 0 && server->projector && server->projector->n_layers)
		return error_set(err, -EBADMSG,
				 "%s is a language model, and --mmproj takes a projector",
				 server->projector->path ?: "the file");
	return r < 0 ? r : open_adapters(command, server, err);
}

/* Marks the weights that rule `number` is the first to match. False if it cannot be used. */
static bool match_rule(const struct llama_model *model, const char *pattern, uint16_t number,
		       uint16_t *rules)
{
	int status;
	PCRE2_SIZE offset;
	CLEANUP(pcre2_code_freep)
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &status,
					 &offset, NULL);
	CLEANUP(pcre2_match_data_freep)
	pcre2_match_data *match = must_exist(pcre2_match_data_create(1, NULL));
	CLEANUP(pcre2_match_context_freep)
	pcre2_match_context *limits = must_exist(pcre2_match_context_create(NULL));

	pcre2_set_match_limit(limits, MAX_MATCH_STEPS);
	for (size_t i = 1; code && i < model->weights.n; i++) {
		if (rules[i])
			continue;
		status = pcre2_match(code, (PCRE2_SPTR)model->weights.items[i].tensor->name,
				     PCRE2_ZERO_TERMINATED, 0, 0, match, limits);
		if (status >= 0)
			rules[i] = number;
		else if (status != PCRE2_ERROR_NOMATCH)
			return false;
	}
	return code;
}

static uint16_t *match_overrides(struct llama_args *args, const struct llama_model_args *own,
				 const struct llama_model *model)
{
	uint16_t *rules =
		model && own->overrides.n ? xcalloc(model->weights.n, sizeof(*rules)) : NULL;

	for (size_t i = 0; rules && i < own->overrides.n; i++)
		if (!match_rule(model, own->overrides.items[i].pattern, (uint16_t)(i + 1), rules)) {
			str_set(&args->rejected, xasprintf("-ot cannot use the pattern '%s'",
							   own->overrides.items[i].pattern));
			break;
		}
	return rules;
}

static struct llama_server *with_overrides(struct llama_server *server)
{
	server->overridden = match_overrides(&server->args, &server->args.main, server->model);
	server->draft_overridden =
		match_overrides(&server->args, &server->args.draft, server->draft);
	return server;
}

int llama_server_open(const struct llama_command *command, struct llama_shelf *shelf,
		      struct llama_server **ret, struct error *err)
{
	CLEANUP(llama_server_freep) struct llama_server *server = xcalloc(1, sizeof(*server));
	int r;

	llama_args_parse(command->argv, command->env, command->build, &server->args);
	r = open_files(command, shelf, server, err);
	if (r < 0)
		return r;
	*ret = with_overrides(TAKE(server));
	return 0;
}

struct llama_server *llama_server_with(const struct llama_server *server, char *const *argv)
{
	const struct llama_args *args = &server->args;
	struct llama_server *copy = xmalloc(sizeof(*copy));

	*copy = *server;
	llama_args_parse(argv, args->env.items, args->build_known ? args->build : 0, &copy->args);
	return with_overrides(copy);
}

void llama_server_free(struct llama_server *server)
{
	if (!server)
		return;
	llama_args_done(&server->args);
	free(server->overridden);
	free(server->draft_overridden);
	free(server);
}

const char *llama_server_model_path(const struct llama_server *server)
{
	return server->model->path;
}
