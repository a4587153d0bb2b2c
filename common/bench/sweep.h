/* Which values of a flag to run, and which of them wins. */
#pragma once

#include "bench/trial.h"

/* Adds a trial for each value, judged with that memory vacated. Some may be skipped already. */
int sweep_plan(struct job *job, enum vacated vacated, struct error *err);

/* Skips the trial, and returns true, unless its estimate leaves the margin. */
bool sweep_skips(const struct job *job, struct trial *trial);

/* Marks the trials that are as fast as the fastest, and returns the roomiest of them, or NULL. */
const struct trial *sweep_winner(struct bench *bench);
