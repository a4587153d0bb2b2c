#include "base/proc.h"

#include <limits.h>
#include <time.h>

#include "base/file.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_STARTED = 22
};

static int proc_read(pid_t pid, const char *name, struct strbuf *b)
{
	AUTOFREE char *path = xasprintf("/proc/%d/%s", pid, name);

	return file_read(path, 4 * MIB, b, NULL);
}

static const char *stat_field(pid_t pid, int field, struct strbuf *b)
{
	/* The name, field 2, may itself hold spaces and brackets. */
	const char *p = proc_read(pid, "stat", b) == 0 ? strrchr(strbuf_str(b), ')') : NULL;

	for (int i = 2; p && i < field; i++)
		p = strchr(p + 1, ' ');
	return p ? p + 1 : "0";
}

void proc_find(const char *prefix, struct pids *pids)
{
	CLEANUP(closedirp) DIR *dir = opendir("/proc");

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		CLEANUP(strbuf_done) struct strbuf name = {0}, stat = {0};
		int64_t pid;

		if (parse_int(entry->d_name, &pid) == 0 &&
		    proc_read((pid_t)pid, "comm", &name) == 0 && startswith(name.data, prefix) &&
		    *stat_field((pid_t)pid, STAT_STATE, &stat) != 'Z')
			*vec_push(pids) = (pid_t)pid;
	}
}

void pids_done(struct pids *pids)
{
	vec_done(pids);
}

static int proc_read_list(pid_t pid, const char *name, struct strv *list)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};
	const int r = proc_read(pid, name, &b);

	for (size_t at = 0; r == 0 && at < b.len; at += strlen(b.data + at) + 1)
		strv_push(list, b.data + at);
	return r;
}

int proc_argv(pid_t pid, struct strv *argv)
{
	return proc_read_list(pid, "cmdline", argv);
}

int proc_environ(pid_t pid, struct strv *env)
{
	return proc_read_list(pid, "environ", env);
}

char *proc_link(pid_t pid, const char *name)
{
	AUTOFREE char *path = xasprintf("/proc/%d/%s", pid, name);
	char target[PATH_MAX];
	const ssize_t len = readlink(path, target, sizeof(target));

	return len > 0 ? xstrndup(target, (size_t)len) : NULL;
}

pid_t proc_parent(pid_t pid)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};

	return (pid_t)strtol(stat_field(pid, STAT_PARENT, &b), NULL, 10);
}

usec_t proc_started(pid_t pid)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};
	const int64_t ticks = strtoll(stat_field(pid, STAT_STARTED, &b), NULL, 10);
	struct timespec up;

	if (!ticks || clock_gettime(CLOCK_BOOTTIME, &up) < 0)
		return 0;
	return clock_now() - (up.tv_sec * SEC + up.tv_nsec / 1000) +
	       ticks * SEC / sysconf(_SC_CLK_TCK);
}

const char *env_get(char *const *env, const char *name)
{
	const char *value = NULL;

	for (; env && *env; env++)
		value = startswith(startswith(*env, name), "=") ?: value;
	return value;
}
