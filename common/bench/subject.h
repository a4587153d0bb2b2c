/* What is measured: a command line from a file or a config entry, and the user's flags. */
#pragma once

#include "bench/request.h"
#include "llama/server.h"
#include "swap/launch.h"
#include "swap/swap.h"

/* It points into itself, so it cannot be moved. All zeroes is an empty one. */
struct subject {
	char *name;
	char *path;	     /* of the model, on this machine; or NULL */
	struct strv program; /* llama-server, after any wrapper such as numactl */
	struct strv flags;
	struct strv env;
	const struct swap_model *entry; /* NULL unless it is a model of llama-swap's config */
	struct swap_launch launch;	/* the entry's */

	unsigned build;
	struct llama_shelf shelf;
	struct llama_server *server; /* NULL if its memory cannot be estimated, and then: */
	int status;		     /* as llama_server_open() */
	struct error reason;
};

/* A server that we are to start. */
int subject_open(const struct bench_request *request, const struct swap *swap, struct subject *s,
		 struct error *err);

/* The one that llama-swap runs for the model `id`. process may be NULL. */
void subject_open_served(const struct bench_request *request, const struct swap *swap,
			 const char *id, const struct swap_process *process, struct subject *s);
void subject_done(struct subject *subject);

/* Removes the flags that say where a server listens and logs, and who may use it. */
void flags_drop_serving(struct strv *flags);

/* The flags that bear on speed, as a masked command line without the model's path. Allocated. */
char *flags_describe(const struct strv *flags);

/* A llama-swap entry that runs the subject with these flags, allocated. */
char *subject_entry(const struct subject *subject, const struct strv *flags);
