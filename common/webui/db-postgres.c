/*
 * The PostgreSQL driver, on a libpq that is loaded at first use. Every query is a cursor, so that
 * queries nest and a large result is never in memory whole.
 */
#include <libpq-fe.h>

#include "base/dynlib.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/text.h"
#include "sql.h"
#include "webui/db.h"

#define CONNECT_SECONDS "5"
#define FETCH_ROWS 500

#define PQ_SYMBOLS(X)        \
	X(PQclear)           \
	X(PQconnectdbParams) \
	X(PQdb)              \
	X(PQerrorMessage)    \
	X(PQexecParams)      \
	X(PQfinish)          \
	X(PQfname)           \
	X(PQgetisnull)       \
	X(PQgetlength)       \
	X(PQgetvalue)        \
	X(PQhost)            \
	X(PQnfields)         \
	X(PQntuples)         \
	X(PQpass)            \
	X(PQport)            \
	X(PQresultStatus)    \
	X(PQstatus)

static struct {
	PQ_SYMBOLS(DYNLIB_MEMBER)
} pq;

#define PQ_ROW(name) {#name, &pq.name},
static const struct dynlib_symbol symbols[] = {PQ_SYMBOLS(PQ_ROW){0}};

struct connection {
	struct db db;
	PGconn *handle;
	struct strv columns; /* "table.column" */
	unsigned cursors;
};

struct cursor {
	struct query query;
	unsigned number;
	PGresult *rows;
	int row;
};

static int fail(const struct connection *c, struct error *err)
{
	AUTOFREE char *reason = text_line(pq.PQerrorMessage(c->handle), 0);

	return error_set(err, -EIO, "%s: %s", c->db.name ?: "PostgreSQL", reason);
}

/* ret may be NULL. */
static int run(struct connection *c, const char *sql, const char *const *params, PGresult **ret,
	       struct error *err)
{
	int n = 0;

	while (params && params[n])
		n++;

	PGresult *result = pq.PQexecParams(c->handle, sql, n, NULL, params, NULL, NULL, 0);
	const ExecStatusType status = pq.PQresultStatus(result);
	const bool ok = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;

	if (ok && ret)
		*ret = result;
	else
		pq.PQclear(result);
	return ok ? 0 : fail(c, err);
}

static int driver_query(struct db *db, const char *sql, const char *const *params,
			struct query **ret, struct error *err)
{
	struct connection *c = (struct connection *)db;
	AUTOFREE char *declare =
		xasprintf("DECLARE c%u NO SCROLL CURSOR FOR %s", ++c->cursors, sql);
	const int r = run(c, declare, params, NULL, err);

	if (r < 0)
		return r;

	struct cursor *cursor = xmalloc(sizeof(*cursor));

	*cursor = (struct cursor){.query.db = db, .number = c->cursors};
	*ret = &cursor->query;
	return 0;
}

static int driver_step(struct query *q, struct error *err)
{
	struct cursor *cursor = (struct cursor *)q;

	if (cursor->rows && ++cursor->row < pq.PQntuples(cursor->rows))
		return 1;
	if (cursor->rows && pq.PQntuples(cursor->rows) < FETCH_ROWS)
		return 0;
	pq.PQclear(TAKE(cursor->rows));
	cursor->row = 0;

	AUTOFREE char *fetch = xasprintf("FETCH %d FROM c%u", FETCH_ROWS, cursor->number);

	return run((struct connection *)q->db, fetch, NULL, &cursor->rows, err)
		       ?: pq.PQntuples(cursor->rows) > 0;
}

static const char *driver_name(struct query *q, int column)
{
	const PGresult *rows = ((struct cursor *)q)->rows;

	/* libpq would print a complaint about a column that is out of range. */
	return column < pq.PQnfields(rows) ? pq.PQfname(rows, column) : NULL;
}

static const char *driver_text(struct query *q, int column, size_t *ret_len)
{
	const struct cursor *cursor = (struct cursor *)q;

	*ret_len = (size_t)pq.PQgetlength(cursor->rows, cursor->row, column);
	if (pq.PQgetisnull(cursor->rows, cursor->row, column))
		return NULL;
	return pq.PQgetvalue(cursor->rows, cursor->row, column);
}

static int64_t driver_integer(struct query *q, int column)
{
	const char *text = query_text(q, column) ?: "0";

	return streq(text, "t") ? 1 : strtoll(text, NULL, 10);
}

static void driver_finish(struct query *q)
{
	struct cursor *cursor = (struct cursor *)q;
	AUTOFREE char *sql = xasprintf("CLOSE c%u", cursor->number);

	run((struct connection *)q->db, sql, NULL, NULL, NULL);
	pq.PQclear(cursor->rows);
	free(cursor);
}

static bool driver_has(struct db *db, const char *table, const char *column)
{
	AUTOFREE char *name = xasprintf("%s.%s", table, column ?: "");

	vec_foreach(known, &((struct connection *)db)->columns)
		if (column ? streq(*known, name) : startswith(*known, name) != NULL)
			return true;
	return false;
}

static void driver_close(struct db *db)
{
	struct connection *c = (struct connection *)db;

	pq.PQfinish(c->handle);
	strv_done(&c->columns);
	free(db->name);
	free(c);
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

/* An @ or a / in the password would make libpq take part of it for the host, and quote that. */
static bool has_raw_password(const char *rest)
{
	const size_t len = strcspn(rest, "@/");

	return rest[len] && memchr(rest, ':', len) && strchr(rest + len + 1, '@');
}

static int dial(struct connection *c, const char *url, struct error *err)
{
	/* libpq knows no "+psycopg2" in the scheme. What the URL sets overrides our defaults. */
	AUTOFREE char *plain = xasprintf("postgresql%s", strstr(url, "://"));
	const char *const keys[] = {"connect_timeout", "client_encoding",
				    "fallback_application_name", "dbname", NULL};

	if (!has_raw_password(strstr(url, "://") + 3))
		c->handle = pq.PQconnectdbParams(
			keys, PARAMS(CONNECT_SECONDS, "UTF8", "llamavet", plain), 1);
	/* libpq's own complaint about a URL quotes the part that it dislikes, password or not. */
	if (!c->handle || !pq.PQdb(c->handle))
		return error_set(
			err, -EINVAL,
			"the PostgreSQL URL is not valid; percent-encode any %%, @ or / in its password");
	secret_register(pq.PQpass(c->handle));
	if (pq.PQstatus(c->handle) != CONNECTION_OK)
		return fail(c, err);
	c->db.name = xasprintf("postgresql://%s:%s/%s", pq.PQhost(c->handle), pq.PQport(c->handle),
			       pq.PQdb(c->handle));
	return 0;
}

static int read_columns(struct connection *c, struct error *err)
{
	AUTOQUERY struct query *q = NULL;
	int r = db_query(&c->db, sql_webui_postgres_columns, NULL, &q, err);

	while (r >= 0 && (r = query_step(q, err)) > 0)
		strv_push(&c->columns, query_text(q, 0));
	return r;
}

int db_open_postgres(const char *url, const char *schema, struct db **ret, struct error *err)
{
	int r = dynlib_load("libpq.so.5", symbols, err);

	if (r < 0)
		return error_wrap(err, r, "reading PostgreSQL needs the libpq5 package");

	struct connection *c = xcalloc(1, sizeof(*c));
	CLEANUP(db_closep) struct db *db = &c->db;

	db->driver = &driver;
	r = dial(c, url, err) ?: run(c, sql_webui_postgres_begin, NULL, NULL, err);
	r = r ?: run(c, sql_webui_postgres_setup, PARAMS(schema ?: ""), NULL, err);
	r = r ?: read_columns(c, err);
	if (r == 0)
		*ret = TAKE(db);
	return r;
}
