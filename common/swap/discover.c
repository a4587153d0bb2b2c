/* Finds this machine's llama-swap in /proc, or failing that in systemd's unit files. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/listen.h"
#include "base/proc.h"
#include "base/settings.h"
#include "net/url.h"
#include "swap/private.h"
#include "swap/swap.h"
#include "swap/unit.h"
#include "swap/words.h"

#define PROGRAM "llama-swap"

static char *listen_url(char *const *argv, pid_t pid)
{
	const bool tls = swap_option(argv, "tls-cert-file");
	const char *listen = swap_option(argv, "listen") ?: tls ? ":8443" : ":8080";
	const char *colon = strrchr(listen, ':');
	AUTOFREE char *bound = colon ? xstrndup(listen, (size_t)(colon - listen)) : NULL;
	AUTOFREE char *host = colon ? listen_host(pid, bound) : NULL;

	return host ? xasprintf("http%s://%s%s", tls ? "s" : "", host, colon) : NULL;
}

static void read_arguments(char *const *argv, struct swap_service *service)
{
	struct swap_context *context = &service->context;
	const char *config = swap_option(argv, "config"), *dir = swap_option(argv, "config-dir");

	if (!config && !dir)
		config = "config.yaml"; /* the default of the releases that had one */
	/* A relative path says nothing without the folder that it starts from. */
	if (config && (*config == '/' || context->cwd))
		context->config = swap_context_path(context, config);
	else
		service->config_name = xstrdup(config);
	if (dir && (*dir == '/' || context->cwd))
		context->config_dir = swap_context_path(context, dir);
	service->url = listen_url(argv, service->pid);
}

static char *read_proc_file(pid_t pid, const char *name)
{
	AUTOFREE char *path = xasprintf("/proc/%d/%s", pid, name);
	char *text = NULL;

	return file_read_text(path, MIB, &text, NULL) == 0 ? text : xstrdup("");
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat x, y;

	if (!a || !b || stat(a, &x) < 0 || stat(b, &y) < 0)
		return a && streq(a, b);
	return x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

/* A program started from a login or from cron is in a service too, but not in its own. */
static void read_unit(const char *cgroup, struct swap_service *service)
{
	AUTOFREE char *parent = read_proc_file(proc_parent(service->pid), "comm");
	const char *name = path_name(cgroup);

	if (endswith(name, ".service") && !startswith(name, "user@") &&
	    (streq(parent, "systemd\n") || strstr(name, "llama") || strstr(name, "swap"))) {
		service->unit = xstrdup(name);
		service->user_unit = strstr(cgroup, "/user@");
	}
}

/* Another user's environment and folder are closed to us; its unit file tells some of both. */
static void read_hidden_env(struct swap_service *service)
{
	AUTOFREE char *dir = xasprintf("/proc/%d", service->pid);
	CLEANUP(swap_unit_done) struct swap_unit unit = {0};
	struct stat st = {0};

	service->context.env_hidden = true;
	stat(dir, &st);
	swap_add_login_env(NULL, st.st_uid, &service->context.env);
	if (service->unit && !service->user_unit && swap_unit_read(service->unit, &unit)) {
		strv_extend(&service->context.env, unit.env.items);
		str_set(&service->context.cwd, TAKE(unit.cwd));
	}
}

static bool read_process(pid_t pid, struct swap_service *service)
{
	AUTOFREE char *cgroups = read_proc_file(pid, "cgroup");
	const char *cgroup = strip(cgroups);
	AUTOFREE char *root = xasprintf("/proc/%d/root", pid);
	CLEANUP(strv_done) struct strv argv = {0};

	if (proc_argv(pid, &argv) < 0 || !argv.n)
		return false;
	service->pid = pid;
	service->context.cwd = proc_link(pid, "cwd");
	read_unit(cgroup, service);
	if (proc_environ(pid, &service->context.env) < 0)
		read_hidden_env(service);
	if (access(root, X_OK) == 0 ? !is_same_file(root, "/")
				    : strstr(cgroup, "docker") || strstr(cgroup, "libpod"))
		service->context.root = TAKE(root);
	read_arguments(argv.items, service);
	return true;
}

static bool read_installed(const char *name, struct swap_service *service)
{
	CLEANUP(swap_unit_done) struct swap_unit unit = {0};

	if (!swap_unit_read(name, &unit))
		return false;
	service->unit = xstrdup(name);
	service->user_unit = unit.of_user;
	service->context.env = TAKE(unit.env);
	service->context.env_hidden = true;
	service->context.cwd = TAKE(unit.cwd);
	if (unit.argv.n && startswith(path_name(unit.argv.items[0]), PROGRAM))
		read_arguments(unit.argv.items, service);
	return true;
}

static bool is_same_server(const char *typed, const char *url)
{
	AUTOFREE char *base = NULL;

	return url && url_base(typed, &base, NULL) == 0 &&
	       (url_same_origin(base, url) ||
		(url_is_loopback(base) && url_port(base) == url_port(url)));
}

static bool is_wanted(const struct settings *settings, const char *unit,
		      const struct swap_service *service)
{
	const char *config = settings->value[SETTING_CONFIG];
	const char *url = settings->value[SETTING_SWAP_URL];

	if (config)
		/* A published port of a container need not be the one that it listens on. */
		return (is_same_file(config, service->context.config) ||
			is_same_file(config, service->context.config_dir) ||
			(service->config_name &&
			 streq(path_name(config), path_name(service->config_name)))) &&
		       (!url || service->context.root || is_same_server(url, service->url));
	if (url)
		return is_same_server(url, service->url);
	return !settings->value[SETTING_UNIT] || streq(service->unit, unit);
}

int swap_discover(const struct settings *settings, struct swap_service *ret, struct error *err)
{
	const char *name = settings->value[SETTING_UNIT] ?: PROGRAM;
	AUTOFREE char *unit = xasprintf("%s%s", name, endswith(name, ".service") ? "" : ".service");
	CLEANUP(swap_service_done) struct swap_service best = {0};
	CLEANUP(pids_done) struct pids pids = {0};
	size_t found = 0;

	if (!settings_may_discover(settings))
		return error_set(err, -ESRCH, "discovery is off");
	proc_find(PROGRAM, &pids);
	vec_foreach(pid, &pids) {
		CLEANUP(swap_service_done) struct swap_service service = {0};

		if (!read_process(*pid, &service) || !is_wanted(settings, unit, &service))
			continue;
		swap_service_done(&best);
		best = TAKE(service);
		/* The service counts for more than someone's experiment beside it. */
		found = streq(best.unit, unit) ? 1 : found + 1;
		if (streq(best.unit, unit))
			break;
	}
	if (found > 1)
		return error_set(err, -ENOTUNIQ, "%zu llama-swap processes are running", found);
	if (!found && !(read_installed(unit, &best) && is_wanted(settings, unit, &best)))
		return error_set(err, -ESRCH, "no %sllama-swap is running here",
				 pids.n ? "matching " : "");
	*ret = TAKE(best);
	return 0;
}

void swap_service_done(struct swap_service *service)
{
	swap_context_done(&service->context);
	free(service->url);
	free(service->unit);
	free(service->config_name);
	*service = (struct swap_service){0};
}
