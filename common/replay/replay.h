/*
 * A replay: one request, sent to one hop or to all, as it is or in two variants, and what that
 * shows.
 *
 *	request.h -> hop.h -> leg.h -> exchange.h -> aftermath.h -> view.h
 *	what         where    how often  how it went   why            report
 */
#pragma once

#include "replay/leg.h"
#include "replay/prompt.h"
#include "replay/shrink.h"
#include "replay/watch.h"

/* What the user asked for. A NULL string is an option that was not given. */
struct replay_options {
	const char *input; /* a file, "-" or a chat link */
	const char *message, *capture, *prompt, *fill;
	const char *model, *path;
	struct strv sets;

	const char *via, *server_url, *front_url;
	bool hops, compare, shrink;
	int64_t repeat, parallel;
	usec_t timeout, idle_timeout;

	struct strv logs;
	const char *save, *save_request;
	void (*progress)(const struct exchange *x);
};

/* Where --shrink ended. */
struct shrink_report {
	struct shrunk found; /* zeroes unless the search ran */
	bool finished;
	int64_t tokens_whole, tokens_failing, tokens_passing; /* or EXCHANGE_UNKNOWN */
};

/* All zeroes is one that is not open. */
struct replay {
	const struct replay_options *options;
	struct site site;
	enum hop_kind via;
	struct request request;
	struct request variant; /* with --compare, the one that --set has changed */
	struct fill fill;
	FILE *record, *request_file; /* for --save and --save-request, or NULL */

	struct strv evicts;  /* loaded models that the request will unload */
	bool evicts_guessed; /* there is no config to tell which of them may stay */
	VEC(struct leg) legs;
	struct shrink_report shrink;
	struct watch watch;
	struct report report;
	char *verdict; /* one sentence on all of it */
};

/* Reads the request and finds the stack. Nothing is loaded. options must outlast the replay. */
int replay_open(struct replay *r, const struct replay_options *options,
		const struct settings *settings, struct error *err);

/* Fills in evicts. If llama-swap does not answer, the request itself will show that. */
void replay_foresee(struct replay *r);

/* The curl commands for what replay_run() would send. Only --fill loads the model. */
int replay_curl(struct replay *r, char **ret, struct error *err);

/* Sends and concludes. A request that fails is a finding, not an error. */
int replay_run(struct replay *r, struct error *err);

/* Completes the files of --save and --save-request. */
int replay_save(struct replay *r, struct error *err);

void replay_done(struct replay *r);

/* Sets the verdict from the legs. */
void replay_conclude(struct replay *r);

/* The innermost leg that failed, or NULL. */
const struct leg *replay_first_failure(const struct replay *r);
