#include "base/sqlite.h"

int sqlite_error(sqlite3 *db, struct error *err)
{
	const int code = sqlite3_errcode(db) & 0xff;

	return error_set(err, code == SQLITE_BUSY || code == SQLITE_LOCKED ? -EBUSY : -EIO,
			 "%s: %s", sqlite3_db_filename(db, "main") ?: "database",
			 sqlite3_errmsg(db));
}

int sqlite_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **ret, struct error *err)
{
	return sqlite3_prepare_v2(db, sql, -1, ret, NULL) == SQLITE_OK ? 0 : sqlite_error(db, err);
}

int sqlite_step(sqlite3_stmt *stmt, struct error *err)
{
	const int r = sqlite3_step(stmt);

	if (r != SQLITE_ROW && r != SQLITE_DONE)
		return sqlite_error(sqlite3_db_handle(stmt), err);
	return r == SQLITE_ROW;
}

int sqlite_exec(sqlite3 *db, const char *sql, struct error *err)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : sqlite_error(db, err);
}
