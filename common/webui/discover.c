#include "webui/discover.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/file.h"

#define FILE_NAME "webui.db"
#define PACKAGE_DATA "lib/python3*/*-packages/open_webui/data"
#define VOLUME "volumes/*open[-_]webui*/_data"

/* Data folders, as globs. Those without a leading slash are in the user's home. */
static const char *const usual_folders[] = {
	"/var/lib/docker/" VOLUME,
	"/var/snap/docker/common/var-lib-docker/" VOLUME,
	"/var/lib/containers/storage/" VOLUME,
	"/app/backend/data",
	"/var/lib/open-webui",
	"/var/lib/open-webui/data",
	"/opt/open-webui/data",
	"/opt/open-webui/backend/data",
	"/usr/local/" PACKAGE_DATA,
	".open-webui",
	"open-webui/backend/data",
	".local/" PACKAGE_DATA,
	".local/share/docker/" VOLUME,
	".local/share/containers/storage/" VOLUME,
	".local/share/uv/tools/open-webui/" PACKAGE_DATA,
	".local/share/pipx/venvs/open-webui/" PACKAGE_DATA,
};

static const char *variable(char *const *env, const char *name)
{
	const char *value = env_get(env, name);

	return isempty(value) ? NULL : value;
}

char *database_from_env(char *const *env)
{
	const char *type = variable(env, "DATABASE_TYPE"), *user = variable(env, "DATABASE_USER");
	const char *host = variable(env, "DATABASE_HOST"), *port = variable(env, "DATABASE_PORT");
	const char *name = variable(env, "DATABASE_NAME"), *dir = variable(env, "DATA_DIR");
	const char *password = variable(env, "DATABASE_PASSWORD");
	const char *url = variable(env, "DATABASE_URL");

	if (type && user && host && port && name)
		return xasprintf("%s://%s%s%s@%s:%s/%s", type, user, password ? ":" : "",
				 password ?: "", host, port, name);
	if (url)
		return xstrdup(startswith(url, "sqlite:///") ?: url);
	return dir ? path_join(dir, FILE_NAME) : NULL;
}

static void add_matches(struct strv *paths, const char *dir, const char *pattern)
{
	AUTOFREE char *full = xasprintf("%s/%s", dir, pattern);
	glob_t matches;

	if (glob(full, 0, NULL, &matches) == 0)
		strv_extend(paths, matches.gl_pathv);
	globfree(&matches);
}

static void add_usual(struct strv *paths, const char *root)
{
	AUTOFREE char *home = xasprintf("%s%s", root, getenv("HOME") ?: "/root");

	array_foreach(folder, usual_folders) {
		const char *absolute = startswith(*folder, "/");
		AUTOFREE char *pattern = path_join(absolute ?: *folder, FILE_NAME);

		add_matches(paths, absolute ? root : home, pattern);
	}
}

static bool same_file(const char *a, const char *b)
{
	struct stat sa, sb;

	return stat(a, &sa) == 0 && stat(b, &sb) == 0 && sa.st_dev == sb.st_dev &&
	       sa.st_ino == sb.st_ino;
}

static bool is_server(const struct strv *argv)
{
	for (size_t i = 0; i < argv->n; i++)
		if (streq(argv->items[i], "open_webui.main:app") ||
		    (streq(path_name(argv->items[i]), "open-webui") &&
		     streq(argv->items[i + 1], "serve")))
			return true;
	return false;
}

/* Where a server that was told no folder keeps its data: in its checkout or in its package. */
static char *default_database(pid_t pid, const struct strv *argv)
{
	CLEANUP(strv_done) struct strv paths = {0};
	AUTOFREE char *root = xasprintf("/proc/%d/root", pid);

	vec_foreach(word, argv)
		if (startswith(*word, "/") && streq(path_name(*word), "open-webui")) {
			AUTOFREE char *bin = path_dir(*word);
			AUTOFREE char *prefix = path_dir(bin);
			AUTOFREE char *inside = xasprintf("%s%s", root, prefix);

			add_matches(&paths, inside, PACKAGE_DATA "/" FILE_NAME);
		}
	return xstrdup(paths.n ? paths.items[0] + strlen(root) : "data/" FILE_NAME);
}

/* Our name for a file that the process, which may be in a container, calls path; or NULL. */
static char *seen_from_here(pid_t pid, const char *path, const struct strv *usual)
{
	AUTOFREE char *cwd = proc_link(pid, "cwd");
	AUTOFREE char *absolute = path_join(cwd, path);
	AUTOFREE char *through = xasprintf("/proc/%d/root%s", pid, absolute);

	if (same_file(through, absolute))
		return TAKE(absolute);
	vec_foreach(candidate, usual)
		if (same_file(through, *candidate))
			return xstrdup(*candidate);
	return access(through, F_OK) == 0 ? TAKE(through) : NULL;
}

/* Leaves where->database NULL if the process is no Open WebUI or has no database yet. */
static int ask_process(pid_t pid, const struct strv *usual, struct whereabouts *where)
{
	CLEANUP(strv_done) struct strv argv = {0};

	if (proc_argv(pid, &argv) < 0 || !is_server(&argv))
		return 0;
	if (proc_environ(pid, &where->env) == -EACCES)
		return -EACCES;

	AUTOFREE char *named = database_from_env(where->env.items) ?: default_database(pid, &argv);

	where->pid = pid;
	where->database = strstr(named, "://") ? TAKE(named) : seen_from_here(pid, named, usual);
	return 0;
}

static time_t last_written(const char *path)
{
	AUTOFREE char *log = xasprintf("%s-wal", path);
	struct stat st;

	return stat(log, &st) == 0 || stat(path, &st) == 0 ? st.st_mtime : 0;
}

/* Docker's folder hides even the names of its volumes. */
static bool docker_is_closed(const char *root)
{
	AUTOFREE char *volumes = xasprintf("%s/var/lib/docker/volumes", root);

	return access(volumes, R_OK | X_OK) < 0 && errno == EACCES;
}

int discover_database(const struct pids *processes, const char *root, struct whereabouts *ret,
		      struct error *err)
{
	CLEANUP(whereabouts_done) struct whereabouts found = {0};
	CLEANUP(strv_done) struct strv usual = {0};
	pid_t closed = 0;

	add_usual(&usual, root);
	vec_foreach(pid, processes) {
		CLEANUP(whereabouts_done) struct whereabouts where = {0};

		if (ask_process(*pid, &usual, &where) == -EACCES)
			closed = *pid;
		else if (where.database && !found.database)
			found = TAKE(where);
		else if (where.database && !streq(where.database, found.database) &&
			 !same_file(where.database, found.database))
			return error_set(
				err, -ENOTUNIQ,
				"several Open WebUIs are running, on %s and on %s; choose with --db",
				found.database, where.database);
	}
	if (!found.database) {
		vec_foreach(path, &usual)
			if (!found.database || last_written(*path) > last_written(found.database))
				str_set(&found.database, xstrdup(*path));
	}
	if (found.database) {
		*ret = TAKE(found);
		return 0;
	}
	if (closed)
		return error_set(err, -EACCES,
				 "Open WebUI runs as process %d, whose data is closed to this user",
				 closed);
	if (docker_is_closed(root))
		return error_set(
			err, -EACCES,
			"Docker's volumes, where Open WebUI keeps its data, are closed to this user");
	return error_set(err, -ENOMEDIUM, "found no Open WebUI database on this machine");
}

void whereabouts_done(struct whereabouts *where)
{
	free(TAKE(where->database));
	strv_done(&where->env);
}
