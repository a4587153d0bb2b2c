/* llama-swap's names as Open WebUI would know them, and whose any other id is. */
#pragma once

#include "registry/connection.h"
#include "registry/ledger.h"
#include "swap/roster.h"

/* A name that llama-swap answers to. */
struct offer {
	char *id; /* with the connection's prefix */
	const char *upstream;
	char *name;	/* for people; NULL if llama-swap gives none */
	char *alias_of; /* the model's own id, with the prefix; NULL if this is no alias */
	bool listed;	/* in llama-swap's /v1/models */
	bool offered;	/* in Open WebUI's list, before rows and grants have their say */
	bool shared;	/* another connection has this id too, and so its row */
};

struct lineup {
	const struct registry *reg;
	const struct ledger *ledger;
	const struct connection *connection;
	bool sure;		  /* of the connection */
	bool alone;		  /* it is the only enabled one */
	bool complete;		  /* all aliases and unlisted models are known */
	VEC(struct offer) offers; /* sorted by id */
	struct strv disowned;	  /* ids that the operator says were llama-swap's */
};

enum standing {
	STANDING_SERVED,  /* llama-swap has it */
	STANDING_FOREIGN, /* another connection, a function or the arena has it */
	STANDING_GONE,	  /* provably was llama-swap's, and is no more */
	STANDING_UNKNOWN,
};

/* The lineup borrows every argument. */
void lineup_make(const struct registry *reg, const struct ledger *ledger, struct match match,
		 const struct swap_listing *listing, const struct swap_roster *roster,
		 struct lineup *ret);
void lineup_done(struct lineup *l);

/* NULL if llama-swap has no such name. */
struct offer *lineup_offer(const struct lineup *l, const char *id);

/* For an id that is no preset's. For STANDING_GONE, *ret_proof, unless NULL, says how we know. */
enum standing lineup_standing(const struct lineup *l, const char *id, const char **ret_proof);

/* Whether an earlier run saw the id on this connection. */
bool lineup_has_seen(const struct lineup *l, const char *id);

/* An id as the operator typed it, with the connection's prefix added if that is what is meant. */
char *lineup_resolve(const struct lineup *l, const char *typed);
