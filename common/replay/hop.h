/* The places where a request can enter the stack, and what it must look like at each. */
#pragma once

#include "replay/request.h"
#include "swap/swap.h"

/* The time for a side question to llama-swap, without whose answer a replay goes on. */
#define SWAP_GLANCE (2 * SEC)

/* From the inside out. */
enum hop_kind {
	HOP_SERVER,
	HOP_SWAP,
	HOP_WEBUI,
	HOP_FRONT, /* a reverse proxy before Open WebUI */
	HOP_KINDS
};

extern const struct hop_info {
	const char *word; /* for --via */
	const char *name;
	const char *token_variable;
} hop_table[HOP_KINDS];

/* The installation, as far as it is known. */
struct site {
	const struct settings *settings;
	struct swap swap;
	struct link link; /* zeroes unless the request came from a chat */
	char *server_url; /* a llama-server that the user named, or NULL */
	char *front_url;  /* or NULL */
};

struct hop {
	enum hop_kind kind;
	char *url;
	char *token; /* or NULL */
	char *body;
};

/*
 * Shapes the request for a hop. Fails if the hop's address or token is unknown. It loads no model:
 * a llama-server that is not running yet is addressed through llama-swap's /upstream/ path.
 */
int hop_open(const struct site *site, enum hop_kind kind, const struct request *request,
	     struct hop *ret, struct error *err);
void hop_done(struct hop *hop);

/* The URL of a path on the model's llama-server, through llama-swap unless the user named one. */
char *site_server_url(const struct site *site, const char *model, const char *path);

/* The key that goes with that URL, or NULL. */
const char *site_server_key(const struct site *site);

/* Asks llama-swap what it has loaded. Returns false, and leaves ret empty, if it does not say. */
bool site_running(const struct site *site, struct swap_running *ret);

/* The process that serves a name, by the config's aliases if there is a config; or NULL. */
const struct swap_process *site_process(const struct site *site, const struct swap_running *running,
					const char *model);

/* llama-swap's own id for a name, which may be an alias. */
const char *site_model_id(const struct site *site, const char *model);

/* A shell command that makes the same call. A variable stands for the token. */
char *hop_curl(const struct hop *hop);
