/* What it takes to bring the registry in step, and what a person should know besides. */
#pragma once

#include "registry/change.h"
#include "registry/lineup.h"
#include "report/report.h"

/* What the operator asks for beyond the defaults, as typed. */
struct wishes {
	const char *grant;
	struct strv retire;
	struct strv replace; /* OLD=NEW */
	struct strv share;
	bool prune;
};

enum reason {
	/* Why some or all users cannot see a model. */
	REASON_CONNECTION_OFF,
	REASON_UNREACHABLE,
	REASON_SHARED_ID,
	REASON_BAD_ID,
	REASON_ID_LIST,
	REASON_INACTIVE,
	REASON_CACHE,
	REASON_NO_ROW,
	REASON_HIDDEN,
	REASON_NO_GRANT,
	REASON_LIMITED,
	REASON_BASE_CLOSED,
	/* What is left alone for want of proof. */
	REASON_DANGLING,
	REASON_ORPHAN,
	REASON_COUNT
};
#define REASON_FIRST_LEFT REASON_DANGLING

struct reason_info {
	const char *name;
	enum cause cause; /* CAUSE_NONE if it may well be meant, and so is no drift */
	const char *advice;
};

extern const struct reason_info reason_table[REASON_COUNT];

struct remark {
	enum reason reason;
	char *id;
	char *detail; /* or NULL */
};

/* All zeroes is an empty one. */
struct plan {
	struct changes changes; /* in an order that is safe to stop in at any point */
	VEC(struct remark) remarks;
};

/* Fails on a wish that cannot be met. The lineup takes note of what --retire disowns. */
int plan_make(struct lineup *lineup, const struct wishes *wishes, struct plan *plan,
	      struct error *err);
void plan_done(struct plan *plan);

/* Appends a remark, which takes detail over. */
void plan_remark(struct plan *plan, enum reason reason, const char *id, char *detail);

/* Adds a finding for each kind of drift. */
void plan_findings(const struct plan *plan, struct report *report);
