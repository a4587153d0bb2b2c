#include "bench/subject.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/which.h"
#include "llama/build.h"

/* Our copy of a server takes no part of the real one's place: not its port, nor its log. */
static const struct {
	const char *flag, *variable;
} serving[] = {
	{"--host", "LLAMA_ARG_HOST="},
	{"--port", "LLAMA_ARG_PORT="},
	{"--api-key", "LLAMA_API_KEY="},
	{"--api-key-file", "LLAMA_ARG_API_KEY_FILE="},
	{"--api-prefix", "LLAMA_ARG_API_PREFIX="},
	{"--ssl-key-file", "LLAMA_ARG_SSL_KEY_FILE="},
	{"--ssl-cert-file", "LLAMA_ARG_SSL_CERT_FILE="},
	{"--log-file", "LLAMA_LOG_FILE="},
	{"--log-disable", "LLAMA_ARG_LOG_FILE="},
};

void flags_drop_serving(struct strv *flags)
{
	array_foreach(row, serving)
		llama_argv_drop(flags, row->flag);
}

char *flags_describe(const struct strv *flags)
{
	CLEANUP(strv_done) struct strv rest = {0};

	strv_extend(&rest, flags->items);
	flags_drop_serving(&rest);
	llama_argv_drop(&rest, "--model");
	llama_argv_drop(&rest, "--alias");

	AUTOFREE char *line = rest.n ? shell_join(rest.items) : xstrdup("");

	return secret_mask(line);
}

static void take_environment(struct subject *s, char *const *env)
{
	for (; env && *env; env++) {
		bool wanted = true;

		array_foreach(row, serving)
			wanted &= !startswith(*env, row->variable);
		if (wanted)
			strv_push(&s->env, *env);
	}
}

/* Later flags replace earlier ones in place, but those that may be repeated add up. */
static void add_flags(struct subject *s, char *const *flags)
{
	for (size_t i = 0; flags && flags[i]; i++) {
		const int values = llama_flag_values(flags[i]);
		const bool repeats = llama_flag_same(flags[i], "-ot") ||
				     startswith(flags[i], "--lora") ||
				     startswith(flags[i], "--override-kv");

		if (values == 1 && flags[i + 1] && llama_flag_values(flags[i + 1]) < 0 &&
		    !repeats && !strchr(flags[i], '=')) {
			llama_argv_set(&s->flags, flags[i], flags[i + 1]);
			i++;
		} else {
			strv_push(&s->flags, flags[i]);
		}
	}
}

/* A path that holds from any folder. Links stay: a shard or a library is found beside the name. */
static char *absolute(const char *path)
{
	AUTOFREE char *cwd = getcwd(NULL, 0);

	return path_join(cwd, startswith(path, "./") ?: path);
}

static char *host_path(void *launch, const char *path)
{
	return swap_launch_path(launch, path);
}

static void estimate_from(struct subject *s, const struct bench_request *request,
			  const char *program)
{
	s->build = request->build ?: llama_build_detect(program);

	const struct llama_command command = {
		.argv = s->flags.items ?: (char *[]){NULL},
		.env = s->env.items,
		.build = s->build,
		.host_path = s->entry ? host_path : NULL,
		.context = &s->launch,
	};

	secret_register_words(command.argv);
	s->status = llama_server_open(&command, &s->shelf, &s->server, &s->reason);
}

/* "Qwen3-8B-Q4_K_M" from "/models/Qwen3-8B-Q4_K_M-00001-of-00002.gguf". */
static char *name_of_file(const char *path)
{
	const char *name = path_name(path);
	size_t length = strlen(name);
	const size_t shard = strlen("-00001-of-00002");

	if (length > 5 && strcaseeq(name + length - 5, ".gguf"))
		length -= 5;
	if (length > shard && startswith(name + length - shard, "-00001-of-"))
		length -= shard;
	return xstrndup(name, length);
}

/* What the entry has before the server's own words, if they are its last: numactl, taskset. */
static size_t wrapper_words(const struct subject *s)
{
	const struct strv *whole = &s->entry->argv, *own = &s->launch.argv;

	if (s->launch.scripted || whole->n <= own->n ||
	    !streq(whole->items[whole->n - own->n], own->items[0]))
		return 0;
	return whole->n - own->n;
}

/* Anyone can start a llama-swap. Its commands are run only if it is ours, root's, or was named. */
static bool may_run_config(const struct bench_request *request, const struct swap *swap)
{
	AUTOFREE char *process = xasprintf("/proc/%d", (int)swap->service.pid);
	struct stat info;

	if (request->settings->value[SETTING_CONFIG] || !swap->service.pid)
		return true;
	return stat(process, &info) == 0 && (info.st_uid == 0 || info.st_uid == geteuid());
}

static int take_entry(struct subject *s, const struct bench_request *request,
		      const struct swap *swap, struct error *err)
{
	const struct swap_launch *launch = &s->launch;

	swap_launch_read(swap->config, s->entry, &s->launch);
	if (launch->not_llama)
		return error_set(err, -ENOEXEC, "%s %s, not llama-server; try --served",
				 s->entry->id, launch->not_llama);
	if (launch->image || swap->config->context.root)
		return error_set(err, -ENOEXEC, "%s runs in a container; measure it with --served",
				 s->entry->id);
	if (!may_run_config(request, swap))
		return error_set(err, -EPERM,
				 "llama-swap runs as another user; to run its command for %s as "
				 "yourself, add --config %s, or else use --served",
				 s->entry->id, s->entry->file);
	for (size_t i = 0; i < wrapper_words(s); i++)
		strv_push(&s->program, s->entry->argv.items[i]);
	strv_extend(&s->flags, launch->argv.items + 1);
	s->name = xstrdup(s->entry->id);
	return 0;
}

/* The first llama-server in the config that is on this machine, allocated; or NULL. */
static char *fleet_program(const struct swap_config *config)
{
	vec_foreach(model, &config->models) {
		CLEANUP(swap_launch_done) struct swap_launch launch = {0};

		swap_launch_read(config, model, &launch);

		char *program =
			launch.not_llama || launch.image ? NULL : swap_launch_program(&launch);

		if (program)
			return program;
	}
	return NULL;
}

/* The setting, else the entry's own, else the fleet's, else the one on PATH; as a whole path. */
static char *find_program(const struct subject *s, const struct bench_request *request,
			  const struct swap *swap)
{
	AUTOFREE char *name = xstrdup(request->settings->value[SETTING_SERVER]);

	if (!name && s->entry)
		return swap_launch_program(&s->launch) ?: xstrdup(s->launch.argv.items[0]);
	if (!name && swap->config && !swap->config->context.root && may_run_config(request, swap))
		name = fleet_program(swap->config);
	if (!name)
		name = xstrdup("llama-server");

	AUTOFREE char *path = strchr(name, '/') ? xstrdup(name) : which(name);

	return path ? absolute(path) : TAKE(name);
}

static int no_such_target(const char *target, const struct swap *swap, struct error *err)
{
	CLEANUP(strbuf_done) struct strbuf ids = {0};

	if (!swap->config)
		return error_set(err, -ENOENT,
				 "there is no file %s, and no config to find it in: %s", target,
				 swap->config_error.message);
	vec_foreach(model, &swap->config->models) {
		strbuf_separate(&ids, ", ");
		strbuf_puts(&ids, model->id);
	}
	return error_set(err, -ENOENT,
			 "%s is neither a file nor a model of llama-swap, which has: %s", target,
			 ids.len ? ids.data : "none");
}

static int take_target(struct subject *s, const struct bench_request *request,
		       const struct swap *swap, struct error *err)
{
	const char *target = request->target;
	struct stat info;

	s->entry = swap->config ? swap_config_model(swap->config, target) : NULL;
	if (s->entry)
		return take_entry(s, request, swap, err);
	if (stat(target, &info) < 0)
		return errno == ENOENT && !endswith(target, ".gguf")
			       ? no_such_target(target, swap, err)
			       : error_errno(err, "cannot open %s", target);
	if (!S_ISREG(info.st_mode))
		return error_set(err, -EINVAL, "%s is not a file; name the GGUF itself", target);
	strv_push(&s->flags, "-m");
	strv_take(&s->flags, absolute(target));
	return 0;
}

int subject_open(const struct bench_request *request, const struct swap *swap, struct subject *s,
		 struct error *err)
{
	const int r = request->target ? take_target(s, request, swap, err) : 0;

	if (r < 0)
		return r;
	add_flags(s, request->flags);
	take_environment(s, s->entry ? s->launch.env.items : environ);

	AUTOFREE char *program = find_program(s, request, swap);

	strv_push(&s->program, program);
	estimate_from(s, request, program);

	CLEANUP(llama_args_done) struct llama_args args;

	llama_args_parse(s->flags.items ?: (char *[]){NULL}, s->env.items, s->build, &args);
	if (!args.main.path && !args.main.hf_repo)
		return error_set(err, -EINVAL, "the flags name no model; give a GGUF or -m FILE");
	if (args.embedding)
		return error_set(err, -EINVAL, "an embedding server generates no tokens to time");
	if (request->name)
		str_set(&s->name, xstrdup(request->name));
	else if (!s->name)
		s->name = name_of_file(args.main.path ?: args.main.hf_repo);
	if (args.main.path && !args.main.hf_repo)
		s->path = s->entry ? swap_launch_path(&s->launch, args.main.path)
				   : absolute(args.main.path);
	if (s->path && !s->entry)
		llama_argv_set(&s->flags, "-m", s->path);
	return 0;
}

void subject_open_served(const struct bench_request *request, const struct swap *swap,
			 const char *id, const struct swap_process *process, struct subject *s)
{
	s->name = xstrdup(request->name ?: id);
	s->entry = swap->config ? swap_config_model(swap->config, id) : NULL;
	if (s->entry)
		swap_launch_read(swap->config, s->entry, &s->launch);

	char *const *words = s->launch.argv.items;

	/* What runs may be older than the file. */
	for (size_t i = 0; process && i < process->argv.n && !s->launch.image; i++) {
		if (startswith(path_name(process->argv.items[i]), "llama-server")) {
			words = process->argv.items + i;
			break;
		}
	}
	if (!words)
		return;
	strv_extend(&s->flags, words + 1);
	take_environment(s, s->launch.env.items);
	estimate_from(s, request, s->launch.image ?: words[0]);
}

void subject_done(struct subject *s)
{
	llama_server_freep(&s->server);
	llama_shelf_done(&s->shelf);
	swap_launch_done(&s->launch);
	strv_done(&s->program);
	strv_done(&s->flags);
	strv_done(&s->env);
	free(s->name);
	free(s->path);
}

char *subject_entry(const struct subject *s, const struct strv *flags)
{
	CLEANUP(strv_done) struct strv words = {0};
	AUTOJSON cJSON *name = must_exist(cJSON_CreateString(s->name));
	AUTOFREE char *key = json_format(name, false);
	AUTOFREE char *program = shell_join(s->program.items);
	struct strbuf text = {0};
	size_t line = SIZE_MAX;

	strv_extend(&words, flags->items);
	llama_argv_drop(&words, "--port");
	strbuf_printf(&text, "  %s:\n    cmd: |\n      %s --port ${PORT}", key, program);
	for (size_t i = 0, end; i < words.n; i = end) {
		CLEANUP(strbuf_done) struct strbuf flag = {0};

		for (end = i; end < words.n && (end == i || words.items[end][0] != '-' ||
						isdigit((unsigned char)words.items[end][1]));
		     end++) {
			strbuf_separate(&flag, " ");
			shell_quote(&flag, words.items[end]);
		}

		const bool fits = line < 72 && line + flag.len < 72;

		strbuf_printf(&text, "%s%s", fits ? " " : "\n      ", flag.data);
		line = (fits ? line + 1 : 0) + flag.len;
	}
	strbuf_putc(&text, '\n');
	if (s->entry && s->entry->env.n) {
		AUTOJSON cJSON *list = must_exist(cJSON_CreateArray());

		vec_foreach(variable, &s->entry->env)
			json_add_string(list, NULL, *variable);

		AUTOFREE char *variables = json_format(list, false);

		strbuf_printf(&text, "    env: %s\n", variables);
	}
	return strbuf_take(&text);
}
