/* Which of Open WebUI's connections leads to llama-swap. */
#pragma once

#include "registry/registry.h"
#include "swap/api.h"

struct match {
	const struct connection *connection;
	bool sure; /* false if it was taken for want of any other */
};

/*
 * wanted is --connection: a number, a URL, a prefix or NULL. Without it the evidence decides, since
 * Open WebUI in a container has its own name for llama-swap. -ENOTUNIQ asks for --connection.
 */
int connection_match(const struct registry *reg, const char *swap_url,
		     const struct swap_listing *listing, const char *wanted, struct match *ret,
		     struct error *err);

/* Whether it leads to one of the well-known hosted services. */
bool connection_is_hosted(const struct connection *c);

/* "connection 1 (http://host:8080/v1, prefix gpu)" */
char *connection_describe(const struct connection *c);

/* What Open WebUI calls the model that this connection's server calls upstream. */
char *connection_model_id(const struct connection *c, const char *upstream);
/* The reverse, as a part of id; NULL if id lacks the connection's prefix. */
const char *connection_upstream_id(const struct connection *c, const char *id);

bool matches_any(const char *s, const char *const *globs);
