/* The readers behind gpu_probe(), one for each vendor. Both append to the set. */
#pragma once

#include "gpu/gpu.h"

void nvml_probe(struct gpu_set *set);

/* root is "" outside tests: it goes before /sys, /proc and /usr. */
void amdgpu_probe(const char *root, struct gpu_set *set);

/* The process's entry among the card's holders, which is added if need be. */
struct gpu_holder *gpu_holder(struct gpu *gpu, pid_t pid);
