/*
 * llama-swap's HTTP API. Only the last two calls load or unload a model. Each fails with -EACCES
 * if the key is refused, -ENOENT if there is no such thing, else with the connection's error.
 */
#pragma once

#include "base/clock.h"
#include "base/str.h"

struct swap_api {
	char *url;	/* without a trailing slash */
	char *key;	/* or NULL */
	usec_t timeout; /* for one call; 0 is the default of five seconds */
};

/* A name in /v1/models. */
struct swap_listed {
	char *id;
	char *name;	     /* "" if it has none */
	struct strv aliases; /* older releases do not tell */
	char *alias_of;	     /* if this entry is itself an alias; else NULL */
	char *peer;	     /* or NULL */
};

struct swap_listing {
	VEC(struct swap_listed) models;
};

int swap_list_models(const struct swap_api *api, struct swap_listing *ret, struct error *err);
void swap_listing_done(struct swap_listing *listing);

/* A model that has a process. */
struct swap_process {
	char *model;
	char *state;	  /* "starting", "ready" or "stopping" */
	char *proxy;	  /* llama-server's own URL; "" in older releases */
	struct strv argv; /* as it was started, whatever the file says by now; may be empty */
};

struct swap_running {
	VEC(struct swap_process) processes;
};

/* Also the test of whether llama-swap answers and takes our key. */
int swap_list_running(const struct swap_api *api, struct swap_running *ret, struct error *err);
void swap_running_done(struct swap_running *running);

/*
 * The history of a log stream, NUL-terminated and possibly empty: the last 100 KiB that a model's
 * processes wrote, or the stream "upstream" or "proxy". Does not wait for new output.
 */
int swap_log_history(const struct swap_api *api, const char *stream, char **ret, size_t *ret_size,
		     struct error *err);

/* A finished request. */
struct swap_request {
	int id;
	usec_t end; /* llama-swap keeps whole seconds */
	usec_t duration;
	int status;
	bool captured;
};

struct swap_activity {
	VEC(struct swap_request) requests; /* newest first */
};

/* The latest requests, at most 999, for one model or with NULL for all. */
int swap_list_activity(const struct swap_api *api, const char *model, struct swap_activity *ret,
		       struct error *err);
void swap_activity_done(struct swap_activity *activity);

/* The path and the exact body of a captured request, both allocated. */
int swap_capture(const struct swap_api *api, int id, char **ret_path, char **ret_body,
		 size_t *ret_size, struct error *err);

/* Stops one model, or with NULL all, and returns once the processes are gone. */
int swap_unload(const struct swap_api *api, const char *model, struct error *err);
/* Loads a model, evicting others, and returns once it is ready. Waits up to ten minutes. */
int swap_load(const struct swap_api *api, const char *model, struct error *err);
