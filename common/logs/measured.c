/* Picking the process whose logged buffers belong beside an estimate. */
#include "logs/measured.h"

#include "base/file.h"

static void copy_buffers(const int64_t logged[LOGS_BUFFERS], struct llama_memory *use)
{
	use->model = (uint64_t)MAX(logged[LOGS_WEIGHTS], 0);
	use->kv = (uint64_t)MAX(logged[LOGS_KV], 0);
	use->rs = (uint64_t)MAX(logged[LOGS_RS], 0);
	use->compute = (uint64_t)MAX(logged[LOGS_COMPUTE], 0);
}

static bool names_file(const char *name, const char *path)
{
	const char *rest = path && *name ? startswith(path_name(path), name) : NULL;

	return streq(rest, "") || streq(rest, ".gguf");
}

bool logs_measured(const struct logs_result *result, const char *id,
		   const struct llama_server *server, struct llama_measured *measured)
{
	const struct logs_life *named = NULL, *last = NULL;
	bool one_model = true;

	vec_foreach(item, &result->lives) {
		const struct logs_life *life = *item;

		if (life->memory.gpu[LOGS_WEIGHTS] <= 0 && life->memory.host[LOGS_WEIGHTS] <= 0)
			continue;
		if (streq(life->model, id) ||
		    names_file(life->model, llama_server_model_path(server)))
			named = life;
		one_model &= !last || streq(last->model, life->model);
		last = life;
	}
	last = named ?: one_model && !id ? last : NULL;
	if (!last)
		return false;
	copy_buffers(last->memory.gpu, &measured->gpu);
	copy_buffers(last->memory.host, &measured->host);
	return true;
}
