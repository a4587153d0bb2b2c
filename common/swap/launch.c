#include "swap/launch.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/number.h"
#include "base/proc.h"
#include "base/secret.h"
#include "swap/private.h"
#include "swap/words.h"

#define MAX_WRAPPERS 4
#define SERVICE_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Programs that take a .gguf file or llama-server's name, and are not it or not here. */
static const char *const other_programs[] = {
	"vllm",	  "sglang", "whisper", "sd-server", "koboldcpp", "ollama",
	"python", "tabby",  "ssh",     "mlx_lm",    "kubectl",
};

/* Also of a Windows path, whose backslashes llama-swap keeps only inside quotes. */
static const char *program_name(const char *word)
{
	const char *backslash = strrchr(word, '\\');

	return path_name(backslash ? backslash + 1 : word);
}

static bool is_llama_server(const char *word)
{
	const char *name = program_name(word);

	return *word != '-' && !strchr(word, '=') &&
	       (strstr(name, "llama-server") || strstr(name, "llama_server")) &&
	       !endswith(name, ".log");
}

static const char *other_program(const char *word)
{
	array_foreach(program, other_programs)
		if (startswith(program_name(word), *program))
			return *program;
	return NULL;
}

static bool is_one_of(const char *word, const char *const *names)
{
	while (*names && !streq(path_name(word), *names))
		names++;
	return *names;
}
#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

/* Whether the flags name a model as llama-server's do, which gives away a renamed one. */
static bool names_gguf(char *const *words)
{
	for (; words[0] && words[1]; words++)
		if (IS_ONE_OF(words[0], "-hf", "--hf-repo") ||
		    (IS_ONE_OF(words[0], "-m", "--model") && endswith(words[1], ".gguf")))
			return true;
	return false;
}

/* A renamed server behind wrappers: the last path before its model that is no flag's value. */
static char *const *skip_wrappers(char *const *words)
{
	char *const *program = words;

	for (char *const *w = words + 1; *w && !names_gguf((char *[]){w[-1], *w, NULL}); w++) {
		const bool is_value = *w[-1] == '-' && !strchr(w[-1], '=') && !streq(w[-1], "--");

		if (!is_value && **w != '-' && strchr(*w, '/') && !strchr(*w, '='))
			program = w;
	}
	return program;
}

static bool is_engine(const char *word)
{
	return IS_ONE_OF(word, "docker", "podman", "nerdctl");
}

/* The last command of `sh -c SCRIPT`, without its redirections. A cd before it is followed. */
static void read_script(const char *script, struct swap_launch *launch, struct strv *ret)
{
	CLEANUP(strv_done) struct strv words = {0};

	swap_split(script, &words);
	for (size_t i = 0; i < words.n; i++) {
		char *word = words.items[i];

		if (streq(word, "|") || word[strspn(word, "12&")] == '>')
			break;
		if (endswith(word, ";"))
			word[strlen(word) - 1] = '\0';
		if (i && streq(words.items[i - 1], "cd"))
			str_set(&launch->cwd, path_join(launch->cwd, word));
		strv_push(ret, word);
	}
	secret_register_words(ret->items);
	launch->scripted = true;
}

static void take_server(struct swap_launch *launch, char *const *words)
{
	strv_extend(&launch->argv, words);
	for (; *words; words++)
		if (IS_ONE_OF(*words, "--models-preset", "--models-dir") &&
		    !names_gguf(launch->argv.items))
			str_set(&launch->not_llama,
				xstrdup("runs llama-server as a router of its own"));
}

static void unwrap(struct swap_launch *launch, char *const *words, int depth)
{
	CLEANUP(strv_done) struct strv inner = {0};
	const char *other = NULL;

	if (!words || !*words) {
		launch->not_llama = launch->image ? xasprintf("runs the image %s", launch->image)
						  : xstrdup("has no cmd");
		return;
	}
	for (char *const *w = words; *w && depth < MAX_WRAPPERS; w++) {
		if (is_llama_server(*w)) {
			take_server(launch, w);
			return;
		}
		if ((other = other_program(*w)) ||
		    (w > words && names_gguf((char *[]){w[-1], *w, NULL})))
			break;
		if (is_engine(*w) && streq(w[1], "run"))
			swap_read_container(w + 2, launch, &inner);
		else if (is_engine(*w) && streq(w[1], "container") && streq(w[2], "run"))
			swap_read_container(w + 3, launch, &inner);
		else if (IS_ONE_OF(*w, "sh", "bash", "dash", "zsh") && startswith(w[1], "-") &&
			 endswith(w[1], "c") && w[2])
			read_script(w[2], launch, &inner);
		else if (is_engine(*w))
			break;
		else {
			if (**w != '-' && strchr(*w, '='))
				strv_push(&launch->env, *w);
			continue;
		}
		unwrap(launch, inner.items, depth + 1);
		return;
	}
	if (!other && names_gguf(words) && !is_engine(*words)) {
		launch->renamed = true;
		take_server(launch, skip_wrappers(words));
		return;
	}
	strv_extend(&launch->argv, words);
	if (streq(other, "python") && streq(words[1], "-m") && words[2])
		launch->not_llama = xasprintf("runs %.*s", (int)strcspn(words[2], "."), words[2]);
	else if (launch->image && **words == '-')
		launch->not_llama = xasprintf("runs the image %s", launch->image);
	else
		launch->not_llama = xasprintf("runs %s", other ?: program_name(*words));
}

void swap_launch_read(const struct swap_config *config, const struct swap_model *model,
		      struct swap_launch *ret)
{
	*ret = (struct swap_launch){.context = &config->context};
	strv_extend(&ret->env, swap_context_env(&config->context));
	strv_extend(&ret->env, model->env.items);
	unwrap(ret, model->argv.items, 0);
}

void swap_launch_done(struct swap_launch *launch)
{
	strv_done(&launch->argv);
	strv_done(&launch->env);
	strv_done(&launch->published);
	vec_foreach(mount, &launch->mounts) {
		free(mount->host);
		free(mount->inside);
	}
	vec_done(&launch->mounts);
	free(launch->not_llama);
	free(launch->image);
	free(launch->cwd);
}

char *swap_context_path(const struct swap_context *context, const char *path)
{
	AUTOFREE char *full = path_join(context->cwd, path);

	if (context->root)
		return xasprintf("%s%s%s", context->root, *full == '/' ? "" : "/", full);
	if (*full == '/' || !context->config || access(full, F_OK) == 0)
		return TAKE(full);

	/* Where llama-swap starts is unknown; mostly it is beside its config. */
	AUTOFREE char *dir = path_dir(context->config);

	return path_join(dir, full);
}

char *swap_launch_path(const struct swap_launch *launch, const char *path)
{
	AUTOFREE char *full = path_join(launch->cwd, path);
	const struct swap_mount *deepest = NULL;

	if ((launch->context->env_hidden || launch->scripted) && strpbrk(full, "$~"))
		return NULL;
	if (!launch->image)
		return swap_context_path(launch->context, full);
	vec_foreach(mount, &launch->mounts) {
		const char *rest = startswith(full, mount->inside);

		if (rest && (!*rest || *rest == '/') &&
		    (!deepest || strlen(mount->inside) > strlen(deepest->inside)))
			deepest = mount;
	}
	if (!deepest || !deepest->host)
		return NULL;
	/* The engine takes a mount's source from the host, also if llama-swap is in a container. */
	return xasprintf("%s%s", deepest->host, full + strlen(deepest->inside));
}

/* Anything but a plain "no such file" may look different to llama-swap's own user. */
static bool may_execute(const char *path)
{
	struct stat st;

	if (stat(path, &st) < 0)
		return errno != ENOENT && errno != ENOTDIR;
	return S_ISREG(st.st_mode) && (st.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

/* llama-swap looks on its own PATH, not on one in the entry's `env`. */
static char *find_on_path(const struct swap_context *context, const char *name)
{
	const char *own = env_get(context->env.items, "PATH");
	CLEANUP(strv_done) struct strv dirs = {0};

	strv_split(&dirs, own ?: getenv("PATH") ?: "", ":");
	/* Ours only stands in, and under cron it is shorter than a service's. */
	if (!own)
		strv_split(&dirs, SERVICE_PATH, ":");
	vec_foreach(dir, &dirs) {
		AUTOFREE char *path = path_join(*dir, name);
		AUTOFREE char *here = swap_context_path(context, path);

		if (access(here, F_OK) == 0 && may_execute(here))
			return TAKE(here);
	}
	return NULL;
}

char *swap_launch_program(const struct swap_launch *launch)
{
	const char *program = launch->argv.n ? launch->argv.items[0] : "";

	if (!strchr(program, '/'))
		return launch->image ? NULL : find_on_path(launch->context, program);

	AUTOFREE char *path = swap_launch_path(launch, program);

	return path && access(path, F_OK) == 0 ? TAKE(path) : NULL;
}

bool swap_command_exists(const struct swap_config *config, const struct swap_model *model)
{
	const struct swap_context *context = &config->context;
	const char *program = model->argv.n ? model->argv.items[0] : "";
	AUTOFREE char *path = NULL;

	if (context->env_hidden && (strchr(program, '$') || (!strchr(program, '/') &&
							     !env_get(context->env.items, "PATH"))))
		return *program;
	if (!strchr(program, '/'))
		return (path = find_on_path(context, program));
	return may_execute(path = swap_context_path(context, program));
}

int swap_launch_port(const struct swap_launch *launch, int port)
{
	if (!launch->published.n)
		return launch->image && !launch->host_network ? 0 : port;
	vec_foreach(spec, &launch->published) {
		/* [ADDRESS:]HOST:CONTAINER[/tcp] */
		CLEANUP(strv_done) struct strv parts = {0};

		strv_split(&parts, *spec, ":");
		if (parts.n >= 2 && strtol(parts.items[parts.n - 1], NULL, 10) == port)
			return (int)strtol(parts.items[parts.n - 2], NULL, 10);
	}
	return 0;
}
