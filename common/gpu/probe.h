/*
 * The readers behind gpu_probe(), one for each vendor. Both append to the set. root is "" for this
 * machine, or the folder that stands in for it.
 */
#pragma once

#include "gpu/gpu.h"

void nvml_probe(const char *root, struct gpu_set *set);
void amdgpu_probe(const char *root, struct gpu_set *set);

/* The process's entry among the card's holders, which is added if need be. */
struct gpu_holder *gpu_holder(struct gpu *gpu, pid_t pid);
