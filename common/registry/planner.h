/* What the steps of planning share. */
#pragma once

#include "registry/plan.h"

/* Presets and settings move from one model to the other. */
struct succession {
	char *from;
	char *to;
	bool renamed; /* llama-swap keeps the old id as an alias: it is the same model */
};

struct planner {
	struct lineup *lineup;
	const struct registry *reg;
	struct plan *plan;
	bool prune;
	cJSON *grants; /* for new and shared models */
	struct strv shared;
	struct strv admitted; /* to the connection's list of ids */
	VEC(struct succession) successions;
};

/* Checks the wishes and puts them in the planner's terms. */
int planner_read_wishes(struct planner *p, const struct wishes *wishes, struct error *err);

/* The id that takes this one's place, or the id itself. */
const char *planner_successor(const struct planner *p, const char *id);
/* Whether Open WebUI will offer it once the plan is carried out. */
bool planner_will_offer(const struct planner *p, const struct offer *offer);
/* Whether sync may switch the row on: it switched it off itself, or is asked to. */
bool planner_may_restore(const struct planner *p, const struct row *row);
/* Whether sync looks after the row of that name, and adds one if there is none. */
bool planner_keeps_row(const struct planner *p, const struct offer *offer);
/* Whether this Open WebUI would refuse a row with that id. */
bool planner_refuses_id(const struct planner *p, const char *id);

void plan_presets(struct planner *p);
void plan_settings(struct planner *p);
void plan_id_list(struct planner *p);
/* Says why users cannot see a model as things are now. */
void plan_explain(struct planner *p);
