/*
 * Settings shared by the programs: a flag wins over a LLAMAVET_ variable, which wins over
 * llamavet.conf. What none of them gives is for the subject's own code to discover.
 */
#pragma once

#include "base/error.h"

enum setting {
#define SETTING(id, name, value, help) SETTING_##id,
#include "base/settings.def"
#undef SETTING
	SETTING_COUNT
};

/* A set of settings: USES(DB) | USES(UNIT). A secret comes with its _FILE setting. */
#define USES(id) (UINT64_C(1) << SETTING_##id)
#define USES_WEBUI (USES(DB) | USES(WEBUI_URL) | USES(WEBUI_TOKEN_FILE))
#define USES_SWAP (USES(CONFIG) | USES(SWAP_URL) | USES(SWAP_KEY_FILE))
#define USES_GPU (USES(GPU) | USES(GPU_MEMORY) | USES(MARGIN) | USES(BUILD))

enum origin {
	ORIGIN_NONE,
	ORIGIN_FILE,
	ORIGIN_VARIABLE,
	ORIGIN_FLAG,
};

struct setting_info {
	const char *name;
	const char *value; /* what --help calls the value; NULL for a secret */
	const char *help;
};

extern const struct setting_info setting_table[SETTING_COUNT];

/* All zeroes is a valid one with nothing set. */
struct settings {
	char *value[SETTING_COUNT]; /* NULL if unset, never empty */
	enum origin origin[SETTING_COUNT];
};

/* Stores a copy unless a stronger origin has set it. */
void settings_set(struct settings *s, enum setting id, const char *value, enum origin origin);

/*
 * Fills in what flags left unset, reads the secrets of the _FILE settings in uses, and registers
 * every secret for masking. The files are $LLAMAVET_CONF alone, or else /etc/llamavet.conf and
 * then the user's own.
 */
int settings_load(struct settings *s, uint64_t uses, struct error *err);
void settings_done(struct settings *s);

/* False once the user has turned discovery off. */
bool settings_may_discover(const struct settings *s);

/* The path of a file in the state folder, which is created, for its owner alone, if need be. */
int settings_state_path(const struct settings *s, const char *name, char **ret, struct error *err);
