/* What every user of SQLite needs. The queries are the sql_ strings of "sql.h". */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

DEFINE_CLEANUP(sqlite3 *, sqlite3_close)
DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)
#define AUTOSTMT CLEANUP(sqlite3_finalizep)

/* Describes the connection's last error, with the file's name. -EBUSY means locked. */
int sqlite_error(sqlite3 *db, struct error *err);

int sqlite_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **ret, struct error *err);

/* Returns 1 for a row, 0 at the end, or a negative errno. */
int sqlite_step(sqlite3_stmt *stmt, struct error *err);

/* Runs statements that take no parameters. */
int sqlite_exec(sqlite3 *db, const char *sql, struct error *err);

/* A column of the current row; NULL for SQL's NULL. */
static inline const char *sqlite_text(sqlite3_stmt *stmt, int column)
{
	return (const char *)sqlite3_column_text(stmt, column);
}
