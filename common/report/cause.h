/* The causes that a finding can name. The programs and docs/causes.md share this table. */
#pragma once

#include "base/macro.h"

/* Also the exit codes, as monitoring plugins use them. */
enum status {
	STATUS_OK,
	STATUS_WARNING,
	STATUS_CRITICAL,
	STATUS_UNKNOWN,
};

enum cause {
	CAUSE_NONE,
#define CAUSE(id, name, severity, meaning, fix) CAUSE_##id,
#include "report/causes.def"
#undef CAUSE
	CAUSE_COUNT
};

struct cause_info {
	const char *name;
	enum status severity; /* a finding starts with this one */
	const char *meaning;
	const char *fix; /* the general remedy; a finding may have a more exact one */
};

extern const struct cause_info cause_table[CAUSE_COUNT];

static inline const char *cause_name(enum cause cause)
{
	return cause_table[cause].name;
}

/* CAUSE_NONE if there is no such name. */
enum cause cause_from_name(const char *name);

const char *status_name(enum status status);
