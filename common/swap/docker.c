/* `docker run` and its likes: the image, its command, and what the options give the server. */
#include "base/file.h"
#include "base/proc.h"
#include "swap/launch.h"
#include "swap/private.h"
#include "swap/unit.h"

#define VOLUMES "/var/lib/docker/volumes"
#define SHORT_SWITCHES "ditPq"

/* Every other long option takes a value. */
static const char *const switches[] = {
	"--rm",
	"--init",
	"--detach",
	"--interactive",
	"--tty",
	"--privileged",
	"--read-only",
	"--publish-all",
	"--quiet",
	"--replace",
	"--no-healthcheck",
	"--oom-kill-disable",
	"--sig-proxy",
	"--no-hosts",
	"--rmi",
	"--disable-content-trust",
	"--env-host",
	"--http-proxy",
	"--use-api-socket",
};

struct container {
	struct swap_launch *launch;
	struct strv outer_env; /* of the docker command itself */
	const char *entrypoint;
};

static void add_mount(struct swap_launch *launch, const char *source, const char *inside)
{
	struct swap_mount *mount = vec_push(&launch->mounts);

	mount->inside = xstrndup(inside, strlen(inside) - endswith(inside, "/"));
	if (*source == '/')
		mount->host = xstrdup(source);
	else if (*source == '.')
		mount->host = swap_context_path(launch->context, source);
	else if (*source)
		mount->host = xasprintf(VOLUMES "/%s/_data", source);
	/* A volume may be podman's, or below another data root. */
	if (startswith(mount->host, VOLUMES) && access(mount->host, F_OK) < 0)
		str_set(&mount->host, NULL);
}

static void read_volume(struct container *c, const char *value)
{
	CLEANUP(strv_done) struct strv parts = {0};

	strv_split(&parts, value, ":");
	if (parts.n >= 2)
		add_mount(c->launch, parts.items[0], parts.items[1]);
}

static void read_mount(struct container *c, const char *value)
{
	CLEANUP(strv_done) struct strv fields = {0};

	strv_split(&fields, value, ",");

	char *const *f = fields.items;
	const char *inside = env_get(f, "target") ?: env_get(f, "dst") ?: env_get(f, "destination");

	if (inside)
		add_mount(c->launch, env_get(f, "source") ?: env_get(f, "src") ?: "", inside);
}

static void read_env(struct container *c, const char *value)
{
	const char *outer = env_get(c->outer_env.items, value);

	if (strchr(value, '='))
		strv_push(&c->launch->env, value);
	else if (outer)
		strv_pushf(&c->launch->env, "%s=%s", value, outer);
}

static void read_env_file(struct container *c, const char *value)
{
	AUTOFREE char *path = swap_context_path(c->launch->context, value);

	swap_read_env_file(path, &c->launch->env);
}

/* --gpus '"device=0,2"' and --device nvidia.com/gpu=1 hide the other cards. */
static void read_gpus(struct container *c, const char *value)
{
	const char *list = startswith(value + strspn(value, "\""), "device=")
				   ?: startswith(value, "nvidia.com/gpu=");
	const char *before = env_get(c->launch->env.items, "CUDA_VISIBLE_DEVICES");

	if (list && !streq(list, "all"))
		strv_pushf(&c->launch->env, "CUDA_VISIBLE_DEVICES=%s%s%.*s", before ?: "",
			   before ? "," : "", (int)strcspn(list, "\""), list);
}

static void read_publish(struct container *c, const char *value)
{
	strv_push(&c->launch->published, value);
}

static void read_network(struct container *c, const char *value)
{
	c->launch->host_network = streq(value, "host");
}

static void read_workdir(struct container *c, const char *value)
{
	str_set(&c->launch->cwd, xstrdup(value));
}

static void read_entrypoint(struct container *c, const char *value)
{
	c->entrypoint = value;
}

static const struct option {
	const char *name;
	char letter;
	void (*read)(struct container *c, const char *value);
} options[] = {
	{"--volume", 'v', read_volume},
	{"--mount", 0, read_mount},
	{"--env", 'e', read_env},
	{"--env-file", 0, read_env_file},
	{"--gpus", 0, read_gpus},
	{"--device", 0, read_gpus},
	{"--publish", 'p', read_publish},
	{"--network", 0, read_network},
	{"--net", 0, read_network},
	{"--workdir", 'w', read_workdir},
	{"--entrypoint", 0, read_entrypoint},
};

/* Reads the option at words[0], and returns how many words it takes. */
static size_t read_option(struct container *c, char *const *words)
{
	const char *word = words[0];
	const bool is_long = word[1] == '-';
	const char *letter = is_long ? NULL : word + 1 + strspn(word + 1, SHORT_SWITCHES);

	array_foreach(name, switches)
		if (streq(word, *name))
			return 1;
	if (letter && !*letter)
		return 1;

	const char *end = is_long ? strchrnul(word, '=') : letter + 1;
	const char *value = *end ? end + (*end == '=') : words[1];

	if (!value)
		return 1;
	array_foreach(option, options)
		if (is_long ? startswith(word, option->name) == end : *letter == option->letter)
			option->read(c, value);
	return *end ? 1 : 2;
}

/* llama.cpp's server images start llama-server; the full ones do so when told --server. */
static bool is_llama_image(const char *image)
{
	return strcasestr(image, "llama.cpp") || strcasestr(image, "llama-cpp") ||
	       strcasestr(image, "llamacpp") || strcasestr(image, "llama-server");
}

void swap_read_container(char *const *words, struct swap_launch *launch, struct strv *ret_command)
{
	struct container c = {launch, TAKE(launch->env)};

	strv_push(&launch->env, "HOME=/root");
	str_set(&launch->cwd, xstrdup("/"));
	while (*words && **words == '-')
		words += read_option(&c, words);
	strv_done(&c.outer_env);
	if (!*words)
		return;
	str_set(&launch->image, xstrdup(*words++));
	if (!isempty(c.entrypoint)) {
		strv_push(ret_command, c.entrypoint);
	} else if (is_llama_image(launch->image) && (!*words || **words == '-')) {
		strv_push(ret_command, "llama-server");
		words += streq(*words, "--server") || streq(*words, "-s");
	}
	strv_extend(ret_command, words);
}
