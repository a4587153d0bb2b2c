/*
 * What earlier runs knew. A row names no connection and does not say who switched it off, so this
 * is the only record of both. Losing it is safe: sync then leaves more alone.
 */
#pragma once

#include "base/json.h"
#include "base/str.h"

struct sighting {
	char *id;	   /* as Open WebUI knows it */
	struct strv urls;  /* of the connections through which llama-swap served it */
	struct strv names; /* that llama-swap has given it */
	bool switched_off; /* by sync */
};

struct ledger {
	VEC(struct sighting) sightings; /* sorted by id */
	bool dirty;
};

/* A missing or damaged file is an empty ledger. */
int ledger_load(const char *dir, struct ledger *ledger, struct error *err);
int ledger_parse(const char *text, size_t len, struct ledger *ledger, struct error *err);
/* Does nothing unless it is dirty. */
int ledger_save(const char *dir, struct ledger *ledger, struct error *err);
void ledger_done(struct ledger *ledger);

/* Never NULL: an id that was never seen has an empty sighting. */
const struct sighting *ledger_find(const struct ledger *ledger, const char *id);

/* name may be NULL. */
void ledger_see(struct ledger *ledger, const char *id, const char *url, const char *name);
void ledger_switch(struct ledger *ledger, const char *id, bool off);
