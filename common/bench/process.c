#include "bench/process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/secret.h"
#include "net/http.h"

#define POLL_INTERVAL (10 * MSEC)
#define STOP_PATIENCE (10 * SEC)
#define OUTPUT_MAX (16 * MIB)

static int free_port(struct error *err)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	CLEANUP(closep) const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		return error_errno(err, "cannot find a free port");
	return ntohs(address.sin_port);
}

static int make_key(struct process *process, struct error *err)
{
	unsigned char bytes[sizeof(process->key) / 2];

	if (getentropy(bytes, sizeof(bytes)) < 0)
		return error_errno(err, "cannot make a key");
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(process->key + 2 * i, 3, "%02x", bytes[i]);
	secret_register(process->key);
	return 0;
}

/*
 * The guard leads a new process group and waits for its pipe to close. That happens even when we
 * are killed, and unlike a parent-death signal it also reaches a server behind a wrapper script.
 */
static int start_guard(struct process *process, struct error *err)
{
	sigset_t all, before;
	int ends[2];
	char byte;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	const pid_t guard = fork();

	if (guard == 0) {
		if (setpgid(0, 0) < 0 || dup2(ends[0], STDIN_FILENO) < 0)
			_exit(1);
		closefrom(STDIN_FILENO + 1);
		while (read(STDIN_FILENO, &byte, 1) > 0)
			continue;
		kill(0, SIGKILL);
		_exit(1);
	}

	const int r = guard < 0 ? error_errno(err, "cannot fork") : 0;

	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[0]);
	if (r < 0) {
		close(ends[1]);
		return r;
	}
	setpgid(guard, guard);
	process->group = guard;
	process->leash = ends[1];
	return 0;
}

/* A program reads the first of two entries of one name, so the later ones go first. */
static void make_environment(const struct strv *env, const char *key, struct strv *ret)
{
	CLEANUP(strv_done) struct strv names = {0};

	strv_pushf(ret, "LLAMA_API_KEY=%s", key);
	strv_push(&names, "LLAMA_API_KEY");
	for (size_t i = env->n; i--;) {
		AUTOFREE char *name = xstrndup(env->items[i], strcspn(env->items[i], "="));

		if (strv_contains(&names, name) || startswith(name, "LLAMAVET_"))
			continue;
		strv_push(ret, env->items[i]);
		strv_push(&names, name);
	}
}

static int spawn(struct process *process, char *const *argv, char *const *env, const char *cwd)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, process->log, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, process->log, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (cwd)
		posix_spawn_file_actions_addchdir_np(&files, cwd);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	posix_spawnattr_setpgroup(&attributes, process->group);
	process->started = clock_monotonic();

	const int code = posix_spawnp(&process->pid, argv[0], &files, &attributes, argv, env);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return -code;
}

int process_start(const struct strv *argv, const struct strv *env, const char *cwd,
		  struct process *ret, struct error *err)
{
	CLEANUP(process_done) struct process process = {0};
	CLEANUP(strv_done) struct strv words = {0}, variables = {0};
	const int port = free_port(err);
	int r = port < 0 ? port : make_key(&process, err) ?: start_guard(&process, err);

	if (r < 0)
		return r;
	process.log = memfd_create("llama-server output", MFD_CLOEXEC);
	if (process.log < 0)
		return error_errno(err, "cannot keep the server's output");
	snprintf(process.url, sizeof(process.url), "http://127.0.0.1:%d", port);
	strv_extend(&words, argv->items);
	strv_split(&words, "--host 127.0.0.1 --port", " ");
	strv_pushf(&words, "%d", port);
	make_environment(env, process.key, &variables);
	r = spawn(&process, words.items, variables.items, cwd);
	if (r < 0)
		return error_set(err, r, "cannot start %s%s%s: %s%s", words.items[0],
				 cwd ? " in " : "", cwd ?: "", strerror(-r),
				 r == -ENOENT ? "; name llama-server with --server" : "");
	*ret = TAKE(process);
	return 0;
}

bool process_ended(struct process *process, usec_t patience)
{
	const usec_t deadline = clock_monotonic() + patience;

	while (process->pid) {
		if (waitpid(process->pid, &process->status, WNOHANG) != 0)
			process->pid = 0;
		else if (clock_monotonic() >= deadline)
			return false;
		else
			clock_sleep(POLL_INTERVAL);
	}
	return true;
}

int process_wait_ready(struct process *process, usec_t timeout)
{
	AUTOFREE char *url = xasprintf("%s/health", process->url);
	const struct http_request request = {.url = url, .token = process->key, .timeout = 2 * SEC};

	for (;;) {
		CLEANUP(http_response_done) struct http_response response = {0};
		const bool healthy =
			http_call(&request, &response, NULL) == 0 && response.status == 200;

		if (process_ended(process, healthy ? 0 : POLL_INTERVAL))
			return -ECHILD;
		if (healthy)
			return 0;
		if (interrupted())
			return -EINTR;
		if (clock_monotonic() - process->started > timeout)
			return -ETIMEDOUT;
	}
}

char *process_ending(const struct process *process)
{
	const int status = process->status;

	return WIFSIGNALED(status)
		       ? xasprintf("signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)))
		       : xasprintf("exit status %d", WEXITSTATUS(status));
}

char *process_output(const struct process *process)
{
	struct stat info = {0};

	fstat(process->log, &info);

	const size_t size = (size_t)MIN(info.st_size, OUTPUT_MAX);
	char *text = xcalloc(1, size + 1);
	const ssize_t got = pread(process->log, text, size, info.st_size - (off_t)size);

	for (ssize_t i = 0; i < got; i++)
		text[i] = (char)(text[i] ?: ' ');
	return text;
}

void process_stop(struct process *process)
{
	if (!process->group)
		return;
	kill(-process->group, SIGTERM);
	process_ended(process, STOP_PATIENCE);
	kill(-process->group, SIGKILL);
	close(process->leash);
	process_ended(process, STOP_PATIENCE);
	while (waitpid(process->group, NULL, 0) < 0 && errno == EINTR)
		continue;
	process->group = 0;
}

void process_done(struct process *process)
{
	process_stop(process);
	if (process->log > 0)
		close(process->log);
	*process = (struct process){0};
}
