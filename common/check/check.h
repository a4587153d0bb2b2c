/*
 * One run of llamavet-check.
 *
 *	gather.c, watch-*.c -> problems.c -> metrics.c, notify.c, show.c -> state.c
 *	findings               what is new   delivery                        only then remembered
 */
#pragma once

#include "check/state.h"
#include "check/watch.h"

struct check_options {
	bool cron;
	const char *prometheus;
	struct strv logs;
	struct strv probes;
	usec_t since;	/* 0: since the last run */
	usec_t timeout; /* 0 is the default */
};

/* A finding of this run, with what is needed to tell whether it is news. */
struct problem {
	struct finding *finding; /* the report owns it */
	const char *source;
	bool event; /* it happened; otherwise it is the case, and can recover */
	bool fresh;
};

/* All zeroes is an empty one. */
struct check {
	const struct settings *settings;
	const struct check_options *options;
	usec_t started, deadline; /* by clock_monotonic() */
	struct check_state state;
	struct scene scene;
	struct watch watches[WATCH_COUNT];
	bool redirected; /* the settings name other sources than at the last run */
	bool abandoned;	 /* a thread is still at work, so nothing may be freed */

	struct report report;
	VEC(struct problem) problems;
	VEC(struct gauge) gauges; /* their labels are the watches' */
	struct strv read;	  /* the sources that were read */
	struct strv complete;	  /* those of them that were looked at in full */
	cJSON *open;		  /* the problems that stand after this run, by their ids */
	cJSON *recovered;	  /* those that stood before it, and do no more */
	bool newly_blind;	  /* nothing could be read, and the last run has not said so */
};

/*
 * Looks at everything within the timeout, writes the metrics and calls the webhook. Fails only if
 * the run cannot begin. The caller then prints, and calls check_commit() if that has worked.
 */
int check_run(const struct settings *settings, const struct check_options *options,
	      struct check *check, struct error *err);
int check_commit(struct check *check, struct error *err);
void check_done(struct check *check);

/* Whether there is anything that the last run has not said. */
bool check_has_news(const struct check *check);

/* The steps of check_run(). */
int check_gather(struct check *check, struct error *err);
struct finding *check_add(struct check *check, const char *source, struct finding *f, bool event);
void check_reconcile(struct check *check);
void check_count_events(struct check *check);
int check_write_metrics(const struct check *check, const char *path, struct error *err);
int check_notify(struct check *check, const char *url, struct error *err);
/* The body of a post to Slack or Discord; NULL for a webhook that takes the text as it is. */
char *check_webhook_json(const char *url, const char *title, const char *text);

extern const char *const watch_names[WATCH_COUNT];
