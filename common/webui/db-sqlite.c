/*
 * The SQLite driver.
 *
 * While Open WebUI has the database open, its -wal and -shm files exist and an ordinary read-only
 * connection shares them. When they do not, that connection would create them as the wrong user
 * and lock Open WebUI out, or fail in a folder that it cannot write. A database in that state is
 * "at rest": it is read without locks, and watched in case it wakes.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/sqlite.h"
#include "net/url.h"
#include "sql.h"
#include "webui/db.h"

#define BUSY_WAIT_MS 3000
#define MAGIC "SQLite format 3"
#define FORMAT_AT 18 /* the header's byte that is 2 in WAL mode */

struct statement {
	struct query query;
	const char *sql;
	sqlite3_stmt *stmt;
	bool in_use, stepped;
};

struct connection {
	struct db db;
	sqlite3 *handle;
	VEC(struct statement *) statements; /* kept, since some run thousands of times */
	bool is_clone; /* so it may not inspect the file, which the original has open */
	bool at_rest;
	struct timespec rest_mtime;
	off_t rest_wal_size;
};

/* The size of the file beside the database, or -1. */
static off_t sidecar_size(const char *path, const char *suffix)
{
	AUTOFREE char *name = xasprintf("%s%s", path, suffix);
	struct stat st;

	return stat(name, &st) == 0 ? st.st_size : -1;
}

static bool was_written(const struct connection *c)
{
	struct stat st;

	return stat(c->db.path, &st) < 0 || st.st_mtim.tv_sec != c->rest_mtime.tv_sec ||
	       st.st_mtim.tv_nsec != c->rest_mtime.tv_nsec;
}

static int explain(const struct connection *c, int r, struct error *err)
{
	if (r == -EBUSY)
		return error_set(err, r, "%s: another program has kept it locked for %d seconds",
				 c->db.name, BUSY_WAIT_MS / 1000);
	return r;
}

static int check_sidecars(const struct connection *c, struct error *err)
{
	static const char *const suffixes[] = {"-wal", "-shm"};

	array_foreach(suffix, suffixes) {
		AUTOFREE char *name = xasprintf("%s%s", c->db.path, *suffix);

		if (faccessat(AT_FDCWD, name, R_OK, AT_EACCESS) < 0 && errno == EACCES)
			return error_errno(err, "cannot open %s", name);
	}
	return 0;
}

/* Reads the header before SQLite has the file: closing it later would drop SQLite's locks. */
static int inspect(struct connection *c, struct error *err)
{
	const char *path = c->db.path;
	CLEANUP(closep) const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char header[FORMAT_AT + 1] = {0};
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return error_errno(err, "cannot open %s", c->db.name);
	if (!S_ISREG(st.st_mode) || read(fd, header, sizeof(header)) != sizeof(header) ||
	    memcmp(header, MAGIC, sizeof(MAGIC)) != 0)
		return error_set(err, -EBADMSG, "%s is not a database: %s", c->db.name,
				 !S_ISREG(st.st_mode) ? "it is no regular file"
				 : st.st_size == 0    ? "it is empty"
						      : "it is not SQLite's, or it is encrypted");
	c->rest_mtime = st.st_mtim;
	c->rest_wal_size = sidecar_size(path, "-wal");
	c->at_rest =
		header[FORMAT_AT] == 2 && (c->rest_wal_size < 0 || sidecar_size(path, "-shm") < 0);
	return check_sidecars(c, err);
}

static int keep_path(sqlite3_vfs *vfs, const char *path, int size, char *out)
{
	if (!startswith(path, "/proc/"))
		return sqlite3_vfs_find("unix")->xFullPathname(vfs, path, size, out);
	return snprintf(out, (size_t)size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

/* SQLite resolves links itself, which would turn a container's /proc/PID/root into our own. */
static void allow_container_paths(void)
{
	static sqlite3_vfs vfs;

	if (vfs.zName)
		return;
	vfs = *sqlite3_vfs_find("unix");
	vfs.zName = "unix-proc";
	vfs.xFullPathname = keep_path;
	sqlite3_vfs_register(&vfs, true);
}

static int attach(struct connection *c, struct error *err)
{
	int r = 0;
	const bool lone_log = c->at_rest && c->rest_wal_size > 0;
	AUTOFREE char *escaped = url_escape(c->db.path, "/");
	AUTOFREE char *uri = xasprintf("file://%s%s", escaped,
				       lone_log	    ? "?vfs=unix-none"
				       : c->at_rest ? "?immutable=1"
						    : "");

	if (startswith(c->db.path, "/proc/"))
		allow_container_paths();
	if (sqlite3_open_v2(uri, &c->handle,
			    SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return sqlite_error(c->handle, err);
	sqlite3_busy_timeout(c->handle, BUSY_WAIT_MS);
	sqlite3_db_config(c->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	if (lone_log)
		r = sqlite_exec(c->handle, sql_webui_sqlite_private_index, err);
	r = r ?: sqlite_exec(c->handle, sql_webui_sqlite_probe, err);
	return explain(c, r ?: sqlite_exec(c->handle, sql_webui_sqlite_setup, err), err);
}

static void detach(struct connection *c)
{
	vec_foreach(s, &c->statements) {
		sqlite3_finalize((*s)->stmt);
		free(*s);
	}
	vec_done(&c->statements);
	sqlite3_close(TAKE(c->handle));
}

/* Between queries, joins an Open WebUI that has opened the database since we did. */
static int follow_waking(struct connection *c, struct error *err)
{
	if (!c->at_rest || c->is_clone)
		return 0;
	vec_foreach(s, &c->statements)
		if ((*s)->in_use)
			return 0;
	if (!was_written(c) && sidecar_size(c->db.path, "-wal") == c->rest_wal_size)
		return 0;
	detach(c);
	return inspect(c, err) ?: attach(c, err);
}

static int find_statement(struct connection *c, const char *sql, struct statement **ret,
			  struct error *err)
{
	sqlite3_stmt *stmt;

	vec_foreach(s, &c->statements)
		if ((*s)->sql == sql && !(*s)->in_use) {
			*ret = *s;
			return 0;
		}

	const int r = sqlite_prepare(c->handle, sql, &stmt, err);

	if (r < 0)
		return explain(c, r, err);
	*ret = *vec_push(&c->statements) = xmalloc(sizeof(**ret));
	**ret = (struct statement){.query.db = &c->db, .sql = sql, .stmt = stmt};
	return 0;
}

static int driver_query(struct db *db, const char *sql, const char *const *params,
			struct query **ret, struct error *err)
{
	struct connection *c = (struct connection *)db;
	struct statement *s = NULL;
	const int r = follow_waking(c, err) ?: find_statement(c, sql, &s, err);

	if (r != 0)
		return r;
	for (int i = 0; params && params[i]; i++)
		if (sqlite3_bind_text(s->stmt, i + 1, params[i], -1, SQLITE_TRANSIENT) != SQLITE_OK)
			return sqlite_error(c->handle, err);
	s->in_use = true;
	s->stepped = false;
	*ret = &s->query;
	return 0;
}

static int driver_step(struct query *q, struct error *err)
{
	struct connection *c = (struct connection *)q->db;
	struct statement *s = (struct statement *)q;
	const int r = sqlite_step(s->stmt, err);

	/* Many callers stop at the first row, so that one is checked as well as the last. */
	if (c->at_rest && (r <= 0 || !s->stepped) && was_written(c))
		return error_set(err, -ESTALE, "%s changed while it was read; try again",
				 c->db.name);
	s->stepped = true;
	return explain(c, r, err);
}

static const char *driver_name(struct query *q, int column)
{
	return sqlite3_column_name(((struct statement *)q)->stmt, column);
}

static const char *driver_text(struct query *q, int column, size_t *ret_len)
{
	sqlite3_stmt *stmt = ((struct statement *)q)->stmt;
	const char *text = sqlite_text(stmt, column);

	*ret_len = (size_t)sqlite3_column_bytes(stmt, column);
	return text;
}

static int64_t driver_integer(struct query *q, int column)
{
	return sqlite3_column_int64(((struct statement *)q)->stmt, column);
}

static void driver_finish(struct query *q)
{
	struct statement *s = (struct statement *)q;

	sqlite3_reset(s->stmt);
	s->in_use = false;
}

static bool driver_has(struct db *db, const char *table, const char *column)
{
	sqlite3 *handle = ((struct connection *)db)->handle;

	return handle && sqlite3_table_column_metadata(handle, "main", table, column, NULL, NULL,
						       NULL, NULL, NULL) == SQLITE_OK;
}

static void driver_close(struct db *db)
{
	detach((struct connection *)db);
	free(db->name);
	free(db->path);
	free(db);
}

static const struct db_driver driver = {
	.close = driver_close,
	.has = driver_has,
	.query = driver_query,
	.step = driver_step,
	.name = driver_name,
	.text = driver_text,
	.integer = driver_integer,
	.finish = driver_finish,
};

int db_open_sqlite(const char *path, struct db **ret, struct error *err)
{
	/* The -wal file lies beside what a link points to. */
	char *resolved = startswith(path, "/proc/") ? xstrdup(path) : realpath(path, NULL);

	if (!resolved)
		return error_errno(err, "cannot open %s", path);

	/* Its statistics put one lock around every allocation. Too late a call does nothing. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

	struct connection *c = xcalloc(1, sizeof(*c));
	CLEANUP(db_closep) struct db *db = &c->db;

	*db = (struct db){.driver = &driver, .name = xstrdup(path), .path = resolved};

	const int r = inspect(c, err) ?: attach(c, err);

	if (r == 0)
		*ret = TAKE(db);
	return r;
}

int db_clone_sqlite(const struct db *db, struct db **ret, struct error *err)
{
	const struct connection *original = (const struct connection *)db;
	struct connection *c = xmalloc(sizeof(*c));
	CLEANUP(db_closep) struct db *clone = &c->db;

	*c = (struct connection){
		.db = {.driver = &driver, .name = xstrdup(db->name), .path = xstrdup(db->path)},
		.is_clone = true,
		.at_rest = original->at_rest,
		.rest_mtime = original->rest_mtime,
		.rest_wal_size = original->rest_wal_size,
	};

	const int r = attach(c, err);

	if (r == 0)
		*ret = TAKE(clone);
	return r;
}
