/* A leg is one request sent to one hop, once or many times. */
#pragma once

#include "replay/exchange.h"
#include "replay/hop.h"

#define LEG_MAX_PARALLEL 256
#define LEG_MAX_RUNS 10000

struct leg {
	enum hop_kind hop;
	char *label; /* the hop's name, or the variant's */
	VEC(struct exchange) runs;
	size_t failed;
	bool never_started; /* its one run is the call that should have loaded the model */
};

/* Makes the call that many times at once, and appends the exchanges. */
int leg_round(struct leg *leg, const struct exchange_call *call, size_t parallel,
	      struct error *err);

/* Appends an exchange and takes it over. */
void leg_take(struct leg *leg, struct exchange *x);

/* The run that stands for the leg: the first that failed, else the first. */
const struct exchange *leg_shown(const struct leg *leg);

void leg_done(struct leg *leg);
