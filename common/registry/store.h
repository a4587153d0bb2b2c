/* Where the registry lives: behind Open WebUI's API, or in its database. */
#pragma once

#include "base/settings.h"
#include "registry/registry.h"

struct store {
	const struct store_ops *ops;
	char *name; /* the URL or the database; tells one Open WebUI from another */
	/* Set once something is written that the running Open WebUI will not notice, to say why. */
	const char *restart;
};

/* Rows are in the form of struct row's json. Writing happens between begin and commit. */
struct store_ops {
	bool atomic; /* nothing is written unless the commit succeeds */
	int (*read)(struct store *s, struct registry *reg, struct error *err);
	/* Keeps other writers out, where that is possible; so read after it. */
	int (*begin)(struct store *s, struct error *err);
	/* Before any write: fails if the row could not be rewritten as it is, or completes it. */
	int (*preserve)(struct store *s, cJSON *row, struct error *err);
	int (*create)(struct store *s, const cJSON *row, struct error *err);
	/* row already has the fields. With "updated_at" among them, an update is being undone. */
	int (*update)(struct store *s, const cJSON *row, const cJSON *fields, struct error *err);
	int (*remove)(struct store *s, const cJSON *row, struct error *err);
	int (*set)(struct store *s, const char *key, const cJSON *value, struct error *err);
	int (*commit)(struct store *s, const struct registry *reg, struct error *err);
	/* Rolls back what was not committed, where that is possible. */
	void (*close)(struct store *s);
};

/* The API if there is a token, unless only --db is on the command line; else the database. */
int store_open(const struct settings *settings, struct store **ret, struct error *err);
void store_close(struct store *s);
DEFINE_CLEANUP(struct store *, store_close)

/* Replaces what reg holds. */
int store_read(struct store *s, struct registry *reg, struct error *err);

int store_open_api(const struct settings *settings, struct store **ret, struct error *err);
int store_open_database(const struct settings *settings, struct store **ret, struct error *err);
