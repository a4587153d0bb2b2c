/*
 * Read-only queries on SQLite or PostgreSQL. One text serves both: parameters are $1, $2, ...,
 * first used in that order. Queries may nest.
 */
#pragma once

#include "base/error.h"

struct db {
	const struct db_driver *driver;
	char *name; /* for messages; never holds a password */
	char *path; /* of the SQLite file; NULL for PostgreSQL */
};

struct query {
	struct db *db;
};

/* Opens the file in a way that sees its write-ahead log and creates nothing beside it. */
int db_open_sqlite(const char *path, struct db **ret, struct error *err);
/* Another connection to the same file, for another thread. */
int db_clone_sqlite(const struct db *db, struct db **ret, struct error *err);
/* Takes a URL as SQLAlchemy does. schema may be NULL. */
int db_open_postgres(const char *url, const char *schema, struct db **ret, struct error *err);

/* What each engine provides. The functions below say what the members do. */
struct db_driver {
	void (*close)(struct db *db);
	bool (*has)(struct db *db, const char *table, const char *column);
	int (*query)(struct db *db, const char *sql, const char *const *params, struct query **ret,
		     struct error *err);
	int (*step)(struct query *q, struct error *err);
	const char *(*name)(struct query *q, int column);
	const char *(*text)(struct query *q, int column, size_t *ret_len);
	int64_t (*integer)(struct query *q, int column);
	void (*finish)(struct query *q);
};

static inline void db_close(struct db *db)
{
	if (db)
		db->driver->close(db);
}
DEFINE_CLEANUP(struct db *, db_close)

/* Whether the table has the column or, if column is NULL, whether it exists. */
static inline bool db_has(struct db *db, const char *table, const char *column)
{
	return db->driver->has(db, table, column);
}

#define PARAMS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* sql is one of the strings of "sql.h". params is PARAMS(...) or NULL, and is copied. */
static inline int db_query(struct db *db, const char *sql, const char *const *params,
			   struct query **ret, struct error *err)
{
	return db->driver->query(db, sql, params, ret, err);
}

/* Returns 1 for a row, 0 at the end, or a negative errno. */
static inline int query_step(struct query *q, struct error *err)
{
	return q->db->driver->step(q, err);
}

/* NULL past the last column. */
static inline const char *query_name(struct query *q, int column)
{
	return q->db->driver->name(q, column);
}

/* NULL for SQL's NULL. The text lasts until the next step. */
static inline const char *query_text(struct query *q, int column)
{
	size_t len;

	return q->db->driver->text(q, column, &len);
}

/* The same with its length, which is 0 for NULL. */
static inline const char *query_span(struct query *q, int column, size_t *ret_len)
{
	return q->db->driver->text(q, column, ret_len);
}

/* True is 1; false and NULL are 0. */
static inline int64_t query_int(struct query *q, int column)
{
	return q->db->driver->integer(q, column);
}

static inline void query_finish(struct query *q)
{
	q->db->driver->finish(q);
}
DEFINE_CLEANUP(struct query *, query_finish)
#define AUTOQUERY CLEANUP(query_finishp)
