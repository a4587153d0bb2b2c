/* One change to the registry, as a value before and a value after, so that it can be reversed. */
#pragma once

#include "registry/store.h"

enum action {
	ACTION_ADD,
	ACTION_RENAME,
	ACTION_RESTORE,
	ACTION_SHARE,
	ACTION_REPOINT,
	ACTION_SET,
	ACTION_DISABLE,
	ACTION_RETIRE,
	ACTION_DELETE,
	ACTION_REFRESH,
	ACTION_COUNT
};

extern const char *const action_names[ACTION_COUNT];

/*
 * For a row, before and after hold the fields that change; a row that does not exist is NULL, and
 * the other side is then the whole row. For ACTION_SET they are the setting's values.
 */
struct change {
	enum action action;
	char *id;	  /* of the row, or the setting's dotted key */
	char *connection; /* if the setting is a connection's list of ids: that one's key */
	cJSON *before, *after;
	char *detail; /* for people */
};

struct changes {
	struct change *items;
	size_t n;
	size_t room;
};

/* Appends a change, which takes before and after over. */
struct change *changes_add(struct changes *changes, enum action action, const char *id,
			   cJSON *before, cJSON *after, const char *format, ...) PRINTF(6, 7);
/* Appends a change to one field of a row, and takes value over. */
void changes_add_field(struct changes *changes, enum action action, const struct row *row,
		       const char *field, cJSON *value, const char *format, ...) PRINTF(6, 7);
void changes_done(struct changes *changes);

/* Whether the registry is as state, which is the change's before or after, describes it. */
bool change_holds(const struct change *c, const cJSON *state, const struct registry *reg);

/* Lets the store refuse a change or complete its before. Precedes every write. */
int change_prepare(struct change *c, struct store *store, const struct registry *reg,
		   struct error *err);

/* Puts the store, and reg with it, into state: the change's before or after. */
int change_write(const struct change *c, const cJSON *state, struct store *store,
		 struct registry *reg, struct error *err);
