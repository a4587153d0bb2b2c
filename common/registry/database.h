/* Reading the registry from Open WebUI's database, and whether that may be written to. */
#pragma once

#include "base/sqlite.h"
#include "registry/registry.h"
#include "webui/webui.h"

int database_read(struct webui *w, struct registry *reg, struct error *err);

/* Fails with -EPROTO unless the revision and every column that has to do with models are known. */
int database_check_schema(sqlite3 *db, struct error *err);
