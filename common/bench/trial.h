/* Running one trial: on a server of our own, or on llama-swap's. */
#pragma once

#include "bench/bench.h"
#include "bench/room.h"

/* What the trials of one benchmark share. */
struct job {
	const struct bench_request *request;
	struct bench *bench;
	struct swap swap;
	struct subject subject;
	struct room room;
	struct speed_model speed;
};

/* Each leaves the trial measured, or failed with a finding. An error ends the whole benchmark. */
int trial_run(struct job *job, struct trial *trial, struct error *err);
int trial_run_served(struct job *job, struct trial *trial, struct error *err);

/* Estimates the trial's flags in the room, if the subject can be estimated. */
void trial_estimate(const struct job *job, enum vacated vacated, struct trial *trial);

/* Completes a measured trial, whose result has its load time, memory and machine by now. */
void trial_conclude(struct job *job, struct trial *trial, const struct properties *properties);

/* Ends a trial with a finding, which the report takes over. */
void trial_fail(struct job *job, struct trial *trial, struct finding *f);

/* What the log classifier finds in a server's output: that cause, or any fatal one. Or NULL. */
struct finding *classify_output(const char *model, const char *output, enum cause wanted);

void trial_done(struct trial *trial);
