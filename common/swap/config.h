/*
 * llama-swap's configuration, resolved as llama-swap resolves it: environment, anchors, macros,
 * ports and the splitting of commands into words. Every secret in it is registered on loading.
 */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct swap_matrix;
struct yaml;

/* Where and how llama-swap runs, as far as that is known. */
struct swap_context {
	char *config;	  /* -config, as this host sees it; this or config_dir may be NULL */
	char *config_dir; /* -config-dir */
	struct strv env;  /* empty: unknown, and our own stands in */
	bool env_hidden;  /* env is only a part, so a variable that it lacks is left as $NAME */
	char *cwd;	  /* NULL: unknown */
	char *root;	  /* in a container: where its "/" is on this host; else NULL */
};

void swap_context_done(struct swap_context *context);

struct swap_group {
	const char *id;
	bool swap;	 /* one member at a time */
	bool exclusive;	 /* loading a member unloads the other groups */
	bool persistent; /* but not this one */
};

struct swap_model {
	const char *id;
	const char *name;    /* "" if it has none */
	struct strv aliases; /* with the keys of filters.setParamsByID */
	struct strv argv;    /* what llama-swap starts; empty if `cmd` is. See swap/launch.h */
	struct strv env;     /* the entry's own NAME=value list */
	char *proxy;
	int port; /* what ${PORT} became, or 0 */
	int concurrency_limit;
	bool unlisted;
	const struct swap_group *group; /* NULL under a matrix */
	struct yaml *node;		/* the entry, with macros expanded */
	const char *file;		/* where it is written */
	int line;
};

/* A name that is served without a process of its own. */
struct swap_route {
	char *name;	    /* "PEER/MODEL", or a selector's id */
	const char *peer;   /* NULL for a selector */
	const char *target; /* the peer's own name for it, or the selector's first target */
};

/* Something written in the file that has no effect. */
struct swap_ignored {
	char *key;	   /* "models.coder.TTL" */
	char *hint;	   /* "did you mean ttl?", or NULL */
	const char *model; /* or NULL */
	const char *file;
	int line;
	bool grave; /* llama-swap starts, but serves nothing */
};

struct swap_file {
	char *path;
	char *text;	   /* as written */
	struct yaml *root; /* before macros */
};

struct swap_config {
	struct swap_context context;
	VEC(struct swap_file) files;
	VEC(struct swap_model) models; /* sorted by id, bytewise */
	VEC(struct swap_group) groups;
	VEC(struct swap_route) routes;
	VEC(struct swap_ignored) ignored;
	struct swap_matrix *matrix; /* or NULL */
	struct strv api_keys;
	struct strv unset;	  /* variables that our stand-in for its environment lacks */
	int health_check_timeout; /* seconds, as enforced */
	bool logs_upstream;	  /* llama-server's output reaches llama-swap's stdout */
	struct yaml *root;	  /* all files merged, with macros expanded */
};

/*
 * Loads the files that `context` names. -EINVAL means that llama-swap would reject them, and the
 * message says where and why: that is the cause config-error. -E2BIG is one of our limits; any
 * other error is a file that cannot be read.
 */
int swap_config_load(const struct swap_context *context, struct swap_config **ret,
		     struct error *err);
/* The same for one file's text, which `context->config` only names. */
int swap_config_parse(const struct swap_context *context, const char *text,
		      struct swap_config **ret, struct error *err);
void swap_config_free(struct swap_config *config);
DEFINE_CLEANUP(struct swap_config *, swap_config_free)

/* The local model that serves a requested name (an id, an alias or a selector), or NULL. */
const struct swap_model *swap_config_model(const struct swap_config *config, const char *name);
/* The peer's model or the selector of that name, or NULL. A peer's bare model name works too. */
const struct swap_route *swap_config_route(const struct swap_config *config, const char *name);
