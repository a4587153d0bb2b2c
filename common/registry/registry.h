/* What Open WebUI knows about models, in one shape whatever its release and however it was read. */
#pragma once

#include "base/json.h"
#include "base/str.h"

/*
 * A row of the model table. json has the columns under their own names and "access_grants" as
 * in registry/grants.h. From a database, "params", "meta" and "access_control" are the stored
 * text, so that they can be put back byte for byte; row_field() reads either form.
 */
struct row {
	const char *id;
	cJSON *json;
};

/* A server that Open WebUI asks for models. */
struct connection {
	int index; /* among the OpenAI connections; -1 for Ollama's */
	char *url; /* NULL if only Open WebUI's environment knows it */
	char *key; /* of its settings in openai.api_configs; NULL if it has none */
	char *prefix;
	struct strv ids; /* unless empty, Open WebUI offers these instead of asking */
	bool enabled;
};

/* A model that the running Open WebUI has found. */
struct found {
	char *id;
	int source;	  /* a connection's index, or: */
#define SOURCE_OTHER (-1) /* Ollama or a function */
#define SOURCE_UNTOLD (-2)
	bool cached; /* it is also in the list that users get */
};

struct group {
	char *id;
	char *name;
};

struct registry {
	VEC(struct row) rows; /* sorted by id */
	cJSON *settings;      /* those of setting_sources that are set, by their dotted keys */
	VEC(struct connection) connections;
	VEC(struct group) groups;
	struct strv pipes; /* functions that serve models */

	/* Only the API can tell these. */
	bool asked;
	VEC(struct found) found; /* sorted by id */
	bool strict_ids;	 /* it refuses an id with white space */
};

/* Where a setting is in the database (key) and in the API (a member of the form at path). */
struct setting_source {
	const char *key; /* NULL ends the table */
	const char *member;
	const char *path;
	const char *update_path; /* NULL if sync never writes it */
};

extern const struct setting_source setting_sources[];

#define KEY_CONNECTIONS "openai.api_configs"
#define KEY_CACHE "models.base_models_cache"

/* Sorts what a store has read, drops repeated rows, and derives the connections. */
void registry_finish(struct registry *reg);
void registry_done(struct registry *reg);

/* Appends a row and takes it over. registry_finish() must follow. */
void registry_add_row(struct registry *reg, cJSON *json);
/* Like registry_add_row(), on a finished registry. */
void registry_insert_row(struct registry *reg, cJSON *json);
void registry_remove_row(struct registry *reg, struct row *row);

/* These return NULL if there is none. */
struct row *registry_row(const struct registry *reg, const char *id);
struct found *registry_found(const struct registry *reg, const char *id);

/* The model that a preset is built on; NULL for a row that only decorates a model. */
const char *row_base(const struct row *row);
bool row_is_active(const struct row *row);
/* A parsed copy of a row's "params", "meta" or "access_control"; NULL if it is absent or broken. */
cJSON *row_field(const cJSON *row, const char *name);
/* Copies the members of fields into the row. */
void row_update(cJSON *row, const cJSON *fields);

/* For arrays of structs whose first member is their id. */
int compare_by_id(const void *a, const void *b);
#define vec_find_id(v, id)                                                                \
	((v)->n ? bsearch(&(const char *){id}, (v)->items, (v)->n, sizeof((v)->items[0]), \
			  compare_by_id)                                                  \
		: NULL)
