/* Reading the settings of an estimate, and finding a server that runs already. */
#include "llama/machine.h"

#include "base/file.h"
#include "base/number.h"
#include "base/proc.h"

int llama_settings_read(const struct settings *settings, uint64_t *ret_margin, unsigned *ret_build,
			struct error *err)
{
	const char *margin_text = settings->value[SETTING_MARGIN];
	const char *build_text = settings->value[SETTING_BUILD];
	int64_t margin = LLAMA_DEFAULT_MARGIN, build = 0;

	if (margin_text && parse_mib(margin_text, &margin, err) < 0)
		return error_wrap(err, -EINVAL, "margin");
	if (build_text && (parse_int(startswith(build_text, "b") ?: build_text, &build) < 0 ||
			   build < 1 || build > INT32_MAX))
		return error_set(err, -EINVAL, "build: '%s' is not a number such as 9222",
				 build_text);
	*ret_margin = (uint64_t)margin;
	*ret_build = (unsigned)build;
	return 0;
}

const struct gpu_set *llama_any_card(void)
{
	static struct gpu card = {.name = "GPU", .context = 600 * MIB, .context_assumed = true};
	static const struct gpu_set set = {.gpus = &card, .n = 1};

	return &set;
}

/* The process as a server, if its command line names the same model file. */
static struct llama_server *server_of(pid_t pid, const struct llama_server *like)
{
	CLEANUP(strv_done) struct strv argv = {0};
	CLEANUP(llama_server_freep) struct llama_server *server = NULL;
	AUTOFREE char *wanted = realpath(llama_server_model_path(like), NULL);
	AUTOFREE char *cwd = proc_link(pid, "cwd");
	AUTOFREE char *named = NULL;
	AUTOFREE char *path = NULL;

	if (proc_argv(pid, &argv) < 0 || !argv.n)
		return NULL;
	server = llama_server_with(like, argv.items + 1);
	if (server->args.main.hf_repo)
		return streq(server->args.main.hf_repo, like->args.main.hf_repo) ? TAKE(server)
										 : NULL;
	named = server->args.main.path ? path_join(cwd, server->args.main.path) : NULL;
	path = named ? realpath(named, NULL) : NULL;
	return path && streq(path, wanted) ? TAKE(server) : NULL;
}

void llama_running_find(const struct llama_server *server, struct gpu_set *gpus,
			struct llama_running *ret)
{
	*ret = (struct llama_running){0};
	for (struct gpu *gpu = gpus->gpus; gpu && gpu < gpus->gpus + gpus->n; gpu++)
		for (size_t i = 0; i < gpu->n_holders; i++) {
			const struct gpu_holder *holder = &gpu->holders[i];

			if (!ret->pid && (ret->server = server_of(holder->pid, server)))
				ret->pid = holder->pid;
			if (ret->pid != holder->pid)
				continue;
			ret->bytes += holder->bytes;
			gpu->free = MIN(gpu->free + holder->bytes, gpu->total);
		}
}
