/* A benchmark as text and as JSON. The text views return the exit code. */
#pragma once

#include "bench/bench.h"

int bench_show(struct bench *bench);
int bench_show_logs(struct bench *bench);
int bench_show_fleet(struct bench *bench);

cJSON *bench_json(struct bench *bench);
cJSON *bench_fleet_json(struct bench *bench);
