#include "bench/history.h"

#include "base/file.h"
#include "base/sqlite.h"
#include "sql.h"

#define HISTORY_FILE "bench.db"
#define HISTORY_VERSION 1 /* as sql/bench/schema.sql sets it */
#define BUSY_WAIT_MS 5000

/* The members of a result, in the order of the queries' columns. */
static const struct column {
	enum {
		INT64,
		INT,
		BOOL,
		REAL,
		TEXT
	} kind;
	size_t offset;
} columns[] = {
#define AT(member) offsetof(struct bench_result, member)
	{INT64, AT(time)},
	{TEXT, AT(model)},
	{TEXT, AT(machine)},
	{TEXT, AT(build)},
	{TEXT, AT(flags)},
	{REAL, AT(prompt.mean)},
	{REAL, AT(prompt.spread)},
	{REAL, AT(generation.mean)},
	{REAL, AT(generation.spread)},
	{REAL, AT(sag)},
	{INT64, AT(load_time)},
	{INT64, AT(vram)},
	{INT64, AT(vram_predicted)},
	{INT64, AT(work.gpu_bytes)},
	{INT64, AT(work.host_bytes)},
	{REAL, AT(work.gpu_bandwidth)},
	{INT, AT(work.gpu_layers)},
	{INT, AT(work.shared_layers)},
	{BOOL, AT(runner_up)},
#undef AT
};

static void read_column(sqlite3_stmt *row, int i, struct bench_result *result)
{
	void *member = (char *)result + columns[i].offset;

	switch (columns[i].kind) {
	case INT64:
		*(int64_t *)member = sqlite3_column_int64(row, i);
		break;
	case INT:
		*(int *)member = sqlite3_column_int(row, i);
		break;
	case BOOL:
		*(bool *)member = sqlite3_column_int(row, i);
		break;
	case REAL:
		*(double *)member = sqlite3_column_double(row, i);
		break;
	case TEXT:
		*(char **)member = xstrdup(sqlite_text(row, i) ?: "");
	}
}

static void bind_column(sqlite3_stmt *row, int i, const struct bench_result *result)
{
	const void *member = (const char *)result + columns[i].offset;

	switch (columns[i].kind) {
	case INT64:
		sqlite3_bind_int64(row, i + 1, *(const int64_t *)member);
		break;
	case INT:
		sqlite3_bind_int(row, i + 1, *(const int *)member);
		break;
	case BOOL:
		sqlite3_bind_int(row, i + 1, *(const bool *)member);
		break;
	case REAL:
		sqlite3_bind_double(row, i + 1, *(const double *)member);
		break;
	case TEXT:
		sqlite3_bind_text(row, i + 1, *(char *const *)member ?: "", -1, SQLITE_STATIC);
	}
}

/* Returns 1 for a file with our table, 0 for an empty one. The caller closes *db either way. */
static int history_open(const char *path, int flags, sqlite3 **db, struct error *err)
{
	AUTOSTMT sqlite3_stmt *row = NULL;

	if (sqlite3_open_v2(path, db, flags, NULL) != SQLITE_OK)
		return error_set(err, -EIO, "cannot open %s: %s", path, sqlite3_errmsg(*db));
	sqlite3_busy_timeout(*db, BUSY_WAIT_MS);

	const int r = sqlite_prepare(*db, sql_bench_version, &row, err) ?: sqlite_step(row, err);

	if (r < 0)
		return r;

	const int version = sqlite3_column_int(row, 0);

	if (version > HISTORY_VERSION)
		return error_set(err, -ENOTSUP, "%s was written by a newer llamavet (format %d)",
				 path, version);
	if (version < 1 && sqlite3_column_int(row, 1))
		return error_set(err, -EBADMSG, "%s is not a benchmark history", path);
	return version == HISTORY_VERSION;
}

int history_load(const struct settings *settings, struct history *ret, struct error *err)
{
	CLEANUP(history_done) struct history history = {0};
	CLEANUP(sqlite3_closep) sqlite3 *db = NULL;
	AUTOSTMT sqlite3_stmt *row = NULL;
	AUTOFREE char *path = NULL;
	int r = settings_state_path(settings, HISTORY_FILE, &path, err);

	if (r == 0 && (access(path, F_OK) == 0 || errno != ENOENT))
		r = history_open(path, SQLITE_OPEN_READONLY, &db, err);
	if (r > 0)
		r = sqlite_prepare(db, sql_bench_results, &row, err);
	while (row && (r = sqlite_step(row, err)) > 0) {
		struct bench_result *result = vec_push(&history.results);

		for (int i = 0; i < (int)ARRAY_SIZE(columns); i++)
			read_column(row, i, result);
	}
	if (r < 0)
		return r;
	*ret = TAKE(history);
	return 0;
}

void history_done(struct history *history)
{
	vec_foreach(result, &history->results)
		bench_result_done(result);
	vec_done(&history->results);
}

int history_add(const struct settings *settings, const struct bench_result *result,
		struct error *err)
{
	CLEANUP(sqlite3_closep) sqlite3 *db = NULL;
	AUTOSTMT sqlite3_stmt *row = NULL;
	AUTOFREE char *path = NULL;
	int r = settings_state_path(settings, HISTORY_FILE, &path, err)
			?: history_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &db, err);

	if (r == 0)
		r = sqlite_exec(db, sql_bench_schema, err);
	if (r >= 0)
		r = sqlite_prepare(db, sql_bench_add, &row, err);
	if (r < 0)
		return r;
	for (int i = 0; i < (int)ARRAY_SIZE(columns); i++)
		bind_column(row, i, result);
	return sqlite_step(row, err);
}

char *history_machine(const struct gpu_set *gpus)
{
	struct strbuf name = {0};

	for (size_t i = 0; i < gpus->n; i++) {
		strbuf_separate(&name, " + ");
		strbuf_puts(&name, gpus->gpus[i].name);
	}
	return gpus->n ? strbuf_take(&name) : xstrdup("CPU");
}
