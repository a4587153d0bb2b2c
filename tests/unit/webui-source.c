/* Finding and opening the database, the quick searches, and where the token may go. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <utime.h>

#include "base/file.h"
#include "base/sqlite.h"
#include "webui.h"
#include "webui/discover.h"
#include "webui/failures.h"
#include "webui/trust.h"

static char root[] = "/tmp/llamavet-test.XXXXXX";

static char *touch(const char *dir, time_t written)
{
	AUTOFREE char *full = xasprintf("%s%s", root, dir);
	char *path = path_join(full, "webui.db");

	assert_int_equal(mkdir_parents(full, 0700, NULL), 0);
	assert_int_equal(file_replace(path, "", 0, 0600, NULL), 0);
	assert_int_equal(utime(path, &(struct utimbuf){written, written}), 0);
	return path;
}

TEST(the_usual_folder_that_was_written_last_is_taken)
{
	CLEANUP(whereabouts_done) struct whereabouts where = {0};

	setenv("HOME", "/home/u", 1);
	assert_int_equal(discover_database(&(struct pids){0}, root, &where, NULL), -ENOMEDIUM);
	free(touch("/home/u/.open-webui", 1000));

	AUTOFREE char *volume = touch("/var/lib/docker/volumes/ai_open-webui/_data", 2000);

	assert_int_equal(discover_database(&(struct pids){0}, root, &where, NULL), 0);
	assert_string_equal(where.database, volume);
}

/* The negated result of discovery below the folder, for a user without root's powers. */
static int discover_unprivileged(const char *dir)
{
	const pid_t pid = fork();
	int status;

	if (pid == 0) {
		if (geteuid() == 0 && setuid(65534) < 0)
			_exit(EPERM);
		_exit(-discover_database(&(struct pids){0}, dir, &(struct whereabouts){0}, NULL));
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return WEXITSTATUS(status);
}

TEST(closed_docker_volumes_are_not_taken_for_none)
{
	AUTOFREE char *host = path_join(root, "host");
	AUTOFREE char *docker = path_join(host, "var/lib/docker");

	umask(022);
	assert_int_equal(chmod(root, 0755), 0);
	assert_int_equal(mkdir_parents(docker, 0755, NULL), 0);
	assert_int_equal(discover_unprivileged(host), ENOMEDIUM);
	assert_int_equal(chmod(docker, 0600), 0);
	assert_int_equal(discover_unprivileged(host), EACCES);
}

/* A shell that waits, with the arguments and environment of an Open WebUI. */
static pid_t start_server(const char *program, const char *variable)
{
	int ready[2];
	char c;

	assert_int_equal(pipe(ready), 0);

	const pid_t pid = fork();

	if (pid == 0) {
		dup2(ready[1], STDOUT_FILENO);
		execle("/bin/sh", "sh", "-c", "echo; kill -STOP $$", program, "serve", NULL,
		       (const char *[]){variable, NULL});
		_exit(1);
	}
	assert_int_equal(read(ready[0], &c, 1), 1);
	close(ready[0]);
	close(ready[1]);
	return pid;
}

TEST(a_running_server_says_where_its_database_is)
{
	AUTOFREE char *data = touch("/data", 1);
	AUTOFREE char *packaged = touch("/venv/lib/python3.11/site-packages/open_webui/data", 1);
	AUTOFREE char *data_dir = xasprintf("DATA_DIR=%s/data", root);
	AUTOFREE char *program = xasprintf("%s/venv/bin/open-webui", root);
	pid_t pids[] = {start_server(program, data_dir), start_server(program, "A=b"),
			start_server(program, "DATABASE_URL=postgres:///db")};
	const char *const expected[] = {data, packaged, "postgres:///db"};
	struct whereabouts where[4] = {0};
	int r[4];

	for (size_t i = 0; i < 3; i++)
		r[i] = discover_database(&(struct pids){&pids[i], 1}, root, &where[i], NULL);
	r[3] = discover_database(&(struct pids){pids, 2}, root, &where[3], NULL);
	for (size_t i = 0; i < 3; i++) {
		kill(pids[i], SIGKILL);
		waitpid(pids[i], NULL, 0);
	}
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(r[i], 0);
		assert_string_equal(where[i].database, expected[i]);
		whereabouts_done(&where[i]);
	}
	assert_int_equal(r[3], -ENOTUNIQ);
}

static void write_sql(const char *path, const char *sql)
{
	CLEANUP(sqlite3_closep) sqlite3 *db = NULL;

	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	assert_int_equal(sqlite_exec(db, "PRAGMA synchronous = OFF", NULL), 0);
	assert_int_equal(sqlite_exec(db, sql, NULL), 0);
}

TEST(a_database_at_rest_is_followed_when_it_wakes)
{
	AUTOFREE char *path = touch("/rest", 1);
	CLEANUP(db_closep) struct db *db = NULL;
	struct query *q;

	write_sql(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)");
	assert_int_equal(utime(path, &(struct utimbuf){1, 1}), 0);
	assert_int_equal(db_open_sqlite(path, &db, NULL), 0);
	assert_int_equal(db_query(db, "SELECT n FROM t", NULL, &q, NULL), 0);
	assert_int_equal(query_step(q, NULL), 1);
	write_sql(path, "UPDATE t SET n = 2");
	assert_int_equal(query_step(q, NULL), -ESTALE);
	query_finish(q);
	assert_int_equal(db_query(db, "SELECT n FROM t", NULL, &q, NULL), 0);
	assert_int_equal(query_step(q, NULL), 1);
	assert_int_equal(query_int(q, 0), 2);
	query_finish(q);
}

static void check_quick_searches(const char *path)
{
	CLEANUP(webui_freep) struct webui *w = NULL;
	CLEANUP(failures_done) struct failures all = {0};
	CLEANUP(failures_done) struct failures latest = {0};
	CLEANUP(failures_done) struct failures recent = {0};
	const struct settings settings = {.value[SETTING_DB] = (char *)path};

	assert_int_equal(webui_open(&settings, NULL, &w, NULL), 0);
	assert_int_equal(failures_find(w, &(struct failure_query){REACH_ALL}, &all, NULL), 0);
	assert_in_range(all.list.n, 6, 7);

	const struct failure *third = &all.list.items[2];
	const struct failure_query since = {REACH_RECENT, third->reply.start - MINUTE};

	assert_int_equal(failures_find(w, &(struct failure_query){REACH_LATEST}, &latest, NULL), 0);
	assert_int_equal(latest.list.n, 1);
	assert_string_equal(latest.list.items[0].reply.id, all.list.items[all.list.n - 1].reply.id);
	assert_int_equal(failures_find(w, &since, &recent, NULL), 0);
	assert_int_equal(recent.list.n, all.list.n - 2);
	assert_string_equal(recent.list.items[0].chat_id, third->chat_id);
}

TEST(the_quick_searches_agree_with_the_whole_one)
{
	static const char *const releases[] = {"0.6", "0.8", "0.10", "0.11", "0.13"};

	array_foreach(release, releases) {
		AUTOFREE char *script = xasprintf("tests/fixtures/chats/webui-%s.sql", *release);
		AUTOFREE char *path = touch("/quick", 1);
		AUTOFREE char *sql = NULL;

		assert_int_equal(file_read_text(script, MIB, &sql, NULL), 0);
		write_sql(path, sql);
		check_quick_searches(path);
		if (release == releases)
			continue;
		write_sql(path, "CREATE INDEX by_time ON chat_message (created_at)");
		check_quick_searches(path);
	}
}

TEST(an_address_is_judged_without_the_network)
{
	static const char *const passing[] = {"https://chat.example.org", "http://192.168.1.9:3000",
					      "http://gpu-box", "http://ai.lan", "http://[::1]:80"};
	static const char *const refused[] = {"http://chat.example.org", "http://192.0.2.1",
					      "http://3221225985", "http://[2001:db8::1]",
					      "https://chat.example.org@example.net"};

	array_foreach(base, passing) {
		assert_null(distrust_address(*base, ORIGIN_VARIABLE));
		assert_non_null(distrust_address(*base, ORIGIN_FILE));
	}
	array_foreach(base, refused)
		assert_non_null(distrust_address(*base, ORIGIN_VARIABLE));
}

struct site {
	int listener;
	const char *body;
	char request[4096];
};

static void *answer_once(void *context)
{
	struct site *site = context;
	CLEANUP(closep) const int fd = accept(site->listener, NULL, NULL);

	if (read(fd, site->request, sizeof(site->request) - 1) > 0)
		dprintf(fd, "HTTP/1.0 200 OK\r\n\r\n%s", site->body);
	return NULL;
}

static const char *distrust_site(const char *body)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	CLEANUP(closep) const int listener = socket(AF_INET, SOCK_STREAM, 0);
	struct site site = {listener, body};
	pthread_t thread;

	assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(listener, 1), 0);
	getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)});
	pthread_create(&thread, NULL, answer_once, &site);

	AUTOFREE char *base = xasprintf("http://127.0.0.1:%d", ntohs(address.sin_port));
	const char *reason = distrust_server(base);

	pthread_join(thread, NULL);
	assert_contains(site.request, "GET /api/version");
	assert_null(strstr(site.request, "Authorization"));
	return reason;
}

/* What distrust_site() says of an Open WebUI to a user who types the answer at a terminal. */
static const char *distrust_at_terminal(const char *typed)
{
	CLEANUP(closep) const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	CLEANUP(closep) const int saved = dup(STDERR_FILENO);

	assert_int_equal(unlockpt(terminal), 0);
	assert_non_null(freopen(ptsname(terminal), "r+", stdin));
	dup2(STDIN_FILENO, STDERR_FILENO);
	dprintf(terminal, "%s\n", typed);

	const char *reason = distrust_site("{\"version\": \"0.12.4\"}");

	dup2(saved, STDERR_FILENO);
	return reason;
}

TEST(a_server_must_be_an_open_webui_that_the_user_accepts)
{
	assert_contains(distrust_site("<html>") ?: "", "no Open WebUI");
	assert_contains(distrust_at_terminal("") ?: "", "declined");
	assert_null(distrust_at_terminal("y"));
}

static int make_root(void **state __attribute__((unused)))
{
	return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *st __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *at __attribute__((unused)))
{
	return remove(path);
}

static int remove_root(void **state __attribute__((unused)))
{
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_usual_folder_that_was_written_last_is_taken),
		cmocka_unit_test(closed_docker_volumes_are_not_taken_for_none),
		cmocka_unit_test(a_running_server_says_where_its_database_is),
		cmocka_unit_test(a_database_at_rest_is_followed_when_it_wakes),
		cmocka_unit_test(the_quick_searches_agree_with_the_whole_one),
		cmocka_unit_test(an_address_is_judged_without_the_network),
		cmocka_unit_test(a_server_must_be_an_open_webui_that_the_user_accepts),
	};

	return cmocka_run_group_tests(tests, make_root, remove_root);
}
