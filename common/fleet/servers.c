#include "fleet/servers.h"

#include "base/file.h"
#include "base/proc.h"
#include "swap/launch.h"

#define MAX_ANCESTORS 8

/* A command line that gives a model away. */
struct suspect {
	const char *model;
	char *words;	/* without the program, which a script or the engine may change */
	bool contained; /* the engine is its parent, not llama-swap */
	bool running;	/* by llama-swap's own word */
};

struct search {
	const struct swap *swap;
	VEC(struct suspect) suspects;
	VEC(struct gpu_holder) holders; /* of all cards */
	struct swap_running running;
	struct fleet_servers *found;
};

static void search_done(struct search *s)
{
	vec_foreach(suspect, &s->suspects)
		free(suspect->words);
	vec_done(&s->suspects);
	vec_done(&s->holders);
	swap_running_done(&s->running);
}

static char *join_words(const struct strv *argv)
{
	struct strbuf b = {0};

	for (size_t i = 1; i < argv->n; i++)
		strbuf_printf(&b, "\n%s", argv->items[i]);
	return strbuf_take(&b);
}

static void add_suspect(struct search *s, const struct swap_model *model, bool running)
{
	const struct swap_config *config = s->swap->config ?: &(struct swap_config){0};
	CLEANUP(swap_launch_done) struct swap_launch launch;

	swap_launch_read(config, model, &launch);
	*vec_push(&s->suspects) =
		(struct suspect){model->id, join_words(&launch.argv), launch.image, running};
}

static const struct suspect *match_words(const struct search *s, pid_t pid)
{
	CLEANUP(strv_done) struct strv argv = {0};
	const struct suspect *match = NULL;

	proc_argv(pid, &argv);

	AUTOFREE char *words = join_words(&argv);

	vec_foreach(suspect, &s->suspects)
		if (*suspect->words && endswith(words, suspect->words))
			match = suspect;
	return match;
}

static uint64_t ram_of(pid_t pid)
{
	AUTOFREE char *path = xasprintf("/proc/%d/status", pid), *status = NULL;
	static const char *const kinds[] = {"RssAnon:", "RssShmem:"};
	uint64_t sum = 0;

	if (file_read_text(path, MIB, &status, NULL) < 0)
		return 0;
	array_foreach(kind, kinds)
		sum += strtoull(startswith(strstr(status, *kind), *kind) ?: "", NULL, 10) * KIB;
	return sum;
}

static struct fleet_server *server_of(const struct fleet_servers *servers, pid_t pid)
{
	vec_foreach(server, &servers->list)
		if (server->pid == pid)
			return server;
	return NULL;
}

static void claim(struct search *s, pid_t pid, const char *model)
{
	struct fleet_server *server = server_of(s->found, pid) ?: vec_push(&s->found->list);

	server->pid = pid;
	server->ram = ram_of(pid);
	str_set(&server->model, xstrdup(model));
}

/* Returns whether the process now has a model's name. */
static bool identify(struct search *s, pid_t pid)
{
	const pid_t parent = s->swap->service.pid;
	const struct suspect *match = NULL;
	bool child = false;

	/* What holds a card may be a worker of the process that was started. */
	for (pid_t p = pid, n = 0; p > 1 && n < MAX_ANCESTORS && !child; p = proc_parent(p), n++) {
		child = p == parent;
		match = match ?: child ? NULL : match_words(s, p);
	}
	/* The right words under another parent are a server left over from before. */
	if (match && parent && !child && !match->contained)
		match = NULL;
	if (match || child)
		claim(s, pid, match ? match->model : NULL);
	return match;
}

static bool is_named(const struct fleet_servers *servers, const char *model)
{
	vec_foreach(server, &servers->list)
		if (streq(server->model, model))
			return true;
	return false;
}

/* A running model that no command line shows: in another PID namespace, or behind a script. */
static const char *unseen_model(const struct search *s, const struct gpu_holder *holder)
{
	AUTOFREE char *path = xasprintf("/proc/%d/cgroup", holder->pid), *cgroup = NULL;

	file_read_text(path, MIB, &cgroup, NULL);

	const bool contained = cgroup && (strstr(cgroup, "docker") || strstr(cgroup, "libpod"));

	vec_foreach(suspect, &s->suspects)
		if (suspect->running && !is_named(s->found, suspect->model) &&
		    (!*holder->name || server_of(s->found, holder->pid) ||
		     (contained && suspect->contained)))
			return suspect->model;
	return NULL;
}

/* llama-swap knows how it started each model, also after the file has changed. */
static void ask_swap(struct search *s)
{
	if (!s->swap->api.url || swap_list_running(&s->swap->api, &s->running, NULL) < 0)
		return;
	vec_foreach(process, &s->running.processes)
		add_suspect(s, &(struct swap_model){.id = process->model, .argv = process->argv},
			    true);
	vec_foreach(holder, &s->holders)
		identify(s, holder->pid);
	vec_foreach(holder, &s->holders) {
		const struct fleet_server *known = server_of(s->found, holder->pid);
		const char *model = known && known->model ? NULL : unseen_model(s, holder);

		if (model)
			claim(s, holder->pid, model);
	}
}

void fleet_servers_find(const struct swap *swap, const struct gpu_set *gpus,
			struct fleet_servers *ret)
{
	CLEANUP(search_done) struct search s = {.swap = swap, .found = ret};
	CLEANUP(pids_done) struct pids pids = {0};
	bool all_named = true;

	*ret = (struct fleet_servers){0};
	for (size_t i = 0; i < gpus->n; i++)
		for (size_t k = 0; k < gpus->gpus[i].n_holders; k++)
			*vec_push(&s.holders) = gpus->gpus[i].holders[k];
	for (size_t i = 0; swap->config && i < swap->config->models.n; i++)
		add_suspect(&s, &swap->config->models.items[i], false);
	if (swap->service.pid)
		proc_find("llama-server", &pids);
	vec_foreach(pid, &pids)
		identify(&s, *pid);
	vec_foreach(holder, &s.holders)
		all_named &= identify(&s, holder->pid);
	if (!all_named)
		ask_swap(&s);
	vec_foreach(holder, &s.holders)
		if (server_of(ret, holder->pid))
			server_of(ret, holder->pid)->gpu += holder->bytes;
}

void fleet_servers_done(struct fleet_servers *servers)
{
	vec_foreach(server, &servers->list)
		free(server->model);
	vec_done(&servers->list);
}

const struct fleet_server *fleet_server_of(const struct fleet_servers *servers, pid_t pid)
{
	return server_of(servers, pid);
}

static uint64_t held_on(const struct fleet_servers *servers, const struct gpu *gpu)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < gpu->n_holders; i++)
		sum += server_of(servers, gpu->holders[i].pid) ? gpu->holders[i].bytes : 0;
	return sum;
}

void fleet_servers_release(const struct fleet_servers *servers, struct gpu_set *gpus)
{
	for (struct gpu *gpu = gpus->gpus; gpu && gpu < gpus->gpus + gpus->n; gpu++)
		gpu->free = MIN(gpu->free + held_on(servers, gpu), MAX(gpu->total, gpu->free));
}
