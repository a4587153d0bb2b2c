/* Events become facts: each moves the lives, requests and faults of its site on by one step. */
#pragma once

#include "logs/facts.h"

/* llama-swap's lines about itself and its processes, and systemd's about a unit. */
void track_proxy(struct site *site, const struct event *e);
/* llama-server's lines. */
void track_server(struct site *site, const struct event *e);

/* Those of them that report an error, or take one back. */
void track_trouble(struct site *site, struct life *life, const struct event *e);
/* Forgets an error that the process has got over. */
void clear_trouble(struct output *o);
/* Whether a buffer of that name, such as "CUDA_Host", lies in the host's memory. */
bool is_host_device(struct span device);

/* A line that tells how the next request to be logged has ended. */
void track_mark(struct site *site, const struct event *e, enum mark mark, struct life *life);
/* The status of a failed request, whose own line may follow. */
void track_status(struct site *site, const struct event *e);

/*
 * A Request line, or llama-server's own. Returns the life that served it, or NULL; *ret_counted
 * says whether it asked for a model. With keep_all, those that went well are stored too.
 */
struct life *track_request(struct site *site, const struct event *e, bool keep_all,
			   bool *ret_counted);

/* A task whose client left after that long, or with 0 after who knows how long. */
void track_canceled_task(struct site *site, const struct event *e, struct life *life,
			 usec_t duration);

/* Stores the request that only a status line announced, if there is one. */
void track_unlogged(struct site *site);
/* Turns a stop of llama-swap into a fault, once. */
void track_harmful_stop(struct site *site, enum confidence confidence, const struct quote *harm);

/* The newest life of the event's model, or without a name of any, that has not ended; or NULL. */
struct life *open_life(const struct site *site, struct span model);
/* The life that a line about a running or just ended process means; a new one if none fits. */
struct life *named_life(struct site *site, const struct event *e);
/* Ends every life, as an unload, a reload or a restart does. */
void end_all_lives(struct site *site, const struct event *e);
/* Ends a life that failed, and makes it the one that later requests run into. */
void fail_life(struct site *site, struct life *life, enum logs_life_end how, const struct event *e);
