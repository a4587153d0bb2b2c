/* Facts become findings. */
#pragma once

#include "logs/facts.h"

/* Repeats of one cause, for one model on one host. */
struct group {
	struct finding *finding;
	const char *host;
	size_t order;
	bool untied;
	uint64_t hits;
	struct hit {
		usec_t time, duration;
		int status;
		char path[96];
	} last_hits[10];
	struct burst {
		uint64_t deaths;
		usec_t first, last;
	} burst, longest_burst;

	/* swap-thrash */
	struct strv models;
	usec_t wasted;
	char *task_model;
};

/* Gathers the result. */
struct judge {
	const struct logs_query *query;
	struct logs_result *result;
	VEC(struct group) groups;
	bool following;
	bool hide_untied; /* a window was asked for, and such output may be of any age */
};

/* Output without clock times that no proxy's log has taken in. */
static inline bool site_is_untied(const struct site *site)
{
	return !site->timed && !site->proxied;
}

static inline bool judge_hides(const struct judge *j, const struct site *site)
{
	return j->hide_untied && site_is_untied(site);
}

enum pass {
	PASS_MAKE_ROOM, /* the input goes on */
	PASS_SETTLED,	/* the input has been silent since the horizon */
	PASS_FINAL,
};

/* Judges a site's facts up to the horizon, and drops those that are of no more use. */
void judge_site(struct judge *j, struct site *site, uint64_t horizon, enum pass pass);

/* What went wrong with the process, or NULL. The finding stays the life's own. */
struct finding *life_verdict(struct site *site, struct life *life, enum pass pass);
/* The same if the server has not stirred since that request's client left. */
struct finding *life_hang_verdict(struct site *site, struct life *life, const struct request *r,
				  bool following);
/* The line that best dates a life's failure. */
struct moment life_failure_moment(const struct life *life);

static inline bool request_failed(const struct request *r)
{
	return r->facts.how == LOGS_CUT ||
	       (r->facts.how == LOGS_COMPLETE && r->facts.status >= 400);
}

/* The failed process that explains the request, or NULL. */
struct life *culprit(struct site *site, const struct request *r, enum pass pass);
/* Pairs each fault with its request. ret has one place for each request. */
void pair_faults(struct site *site, struct fault **ret);
/* The fault that the request only suffers from, along with others; or NULL. */
struct fault *lasting_fault(const struct site *site, const struct request *r);
/* A new finding for a failed request that nothing else explains. */
struct finding *status_finding(const struct request *r);
/* A new finding if the request ended at a time limit, or NULL. */
struct finding *timeout_verdict(const struct site *site, const struct request *r);

struct tie_window {
	bool narrowed;	    /* to less than the whole log */
	usec_t first, last; /* of the lines that count */
	bool read_to_end;
};

/* Moves output without clock times into the lives of the proxied site that it belongs to. */
void tie_output(struct site *output, struct site *proxy, const struct tie_window *window);

/* Counts one more occurrence, or with new_incident false only notes the finding's group. */
struct group *fold(struct judge *j, const struct site *site, const struct finding *f,
		   bool new_incident);
void fold_hit(struct group *g, const struct request *r);
void fold_death(struct group *g, usec_t time);
void fold_thrash(struct judge *j, const struct site *site, const struct life *life);
/* Moves the groups into the report, in their order of weight. */
void fold_finish(struct judge *j, bool name_hosts, struct report *to);

/* The totals of the life's model, or with NULL of what belongs to none. */
struct logs_model *totals_of(struct judge *j, const struct site *site, struct life *life);
/* Adds a life that is over to the totals and, if they are kept, to the result's lives. */
void totals_add_life(struct judge *j, const struct site *site, struct life *life);
/* Adds the request and a copy of its finding to the result's requests, if they are kept. */
void totals_keep_request(struct judge *j, const struct request *r, const struct finding *f);
/* How long the life took to load, or 0. */
usec_t life_load_time(const struct life *life);
/* Sorts what was kept, and leaves host names only where there are several. */
void totals_finish(struct judge *j, bool name_hosts);
