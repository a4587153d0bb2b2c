/*
 * What earlier runs knew. A row names no connection and does not say who switched it off, so this
 * is the only record of both. Losing it is safe: sync then leaves more alone.
 */
#pragma once

#include "base/json.h"
#include "base/str.h"

struct sighting {
	char *id;		  /* as Open WebUI knows it */
	struct strv places;	  /* where llama-swap served it */
	struct strv names;	  /* that llama-swap has given it */
	struct strv switched_off; /* the Open WebUIs in which sync did that */
};

/* One file serves all of a user's sites, and what holds for one says nothing about another. */
struct ledger {
	VEC(struct sighting) sightings; /* sorted by id */
	bool dirty;

	/* The site of this run, borrowed; either may be NULL. */
	const char *webui;
	const char *swap_url;
};

/* A missing or damaged file is an empty ledger. */
int ledger_load(const char *dir, struct ledger *ledger, struct error *err);
int ledger_parse(const char *text, size_t len, struct ledger *ledger, struct error *err);
/* Does nothing unless it is dirty. */
int ledger_save(const char *dir, struct ledger *ledger, struct error *err);
void ledger_done(struct ledger *ledger);

/* Notes that llama-swap serves the id through the connection at url. name may be NULL. */
void ledger_see(struct ledger *ledger, const char *id, const char *url, const char *name);
/* Whether it was seen through that connection, in this Open WebUI or from this llama-swap. */
bool ledger_has_seen(const struct ledger *ledger, const char *id, const char *url);
void ledger_forget(struct ledger *ledger, const char *id);
bool ledger_has_name(const struct ledger *ledger, const char *id, const char *name);

/* Whether it was sync that switched the row off, in this Open WebUI. */
void ledger_switch(struct ledger *ledger, const char *id, bool off);
bool ledger_switched_off(const struct ledger *ledger, const char *id);
