/*
 * The machine's graphics cards and RAM: what each card is, how much of it is free, who holds
 * the rest, and which cards a plan is made for. Sizes are in bytes.
 */
#pragma once

#include <sys/types.h>

#include "base/settings.h"

#define GPU_MAX 16

enum gpu_vendor {
	GPU_NVIDIA,
	GPU_AMD,
};

/* A process with memory on a card. */
struct gpu_holder {
	pid_t pid;
	uint64_t bytes; /* 0 when the driver does not say */
	char name[16];	/* the process's name; empty when it is in another PID namespace */
};

struct gpu {
	char name[96]; /* "GTX 1080 Ti"; "GPU" when only a size was given */
	char uuid[96]; /* NVIDIA's; empty otherwise */
	enum gpu_vendor vendor;
	unsigned index;	  /* among its vendor's cards, as nvidia-smi counts */
	uint64_t total;	  /* what programs can have: the driver's reserve is left out */
	uint64_t free;	  /* now, or as given by gpu-memory, or all of a named card */
	uint64_t context; /* a server's driver context once kernels have run, without its pool */
	double bandwidth; /* of its memory, in bytes a second; 0 when unknown */
	unsigned cores;	  /* CUDA cores, which rank the live cards of a machine; 0 when unknown */
	bool context_assumed;	    /* the card is unknown, so context is the largest measured */
	bool live;		    /* read from this machine rather than named in the settings */
	struct gpu_holder *holders; /* largest first; live cards only */
	size_t n_holders;
};

struct gpu_set {
	struct gpu *gpus;
	size_t n;
	char problem[160]; /* why an installed driver could not be read; else empty */
};

/* Appends a copy of a card, with its holders, and returns it. */
struct gpu *gpu_set_add(struct gpu_set *set, const struct gpu *gpu);

void gpu_set_done(struct gpu_set *set);

/*
 * Reads this machine's cards and their holders: NVIDIA's through NVML or, without any, AMD's from
 * sysfs. A machine with neither gives an empty set. $LLAMAVET_GPU_ROOT names a folder that stands
 * in for the machine, with a libnvidia-ml.so.1 or sys/ and proc/ of its own.
 */
void gpu_probe(struct gpu_set *ret);

/*
 * The cards to plan for. The settings gpu (names) and gpu-memory (free before the server
 * starts), each a comma-separated list, stand in for the machine; with neither, it is probed.
 * Fails on a name or size that cannot be understood. The set may be empty, as for the name "none".
 */
int gpu_plan(const struct settings *settings, struct gpu_set *ret, struct error *err);

/* Whether the settings stand in for the machine, by either of those two. */
bool gpu_is_named(const struct settings *settings);

/*
 * The cards that a server sees, in its order, given its environment: NAME=value strings, NULL
 * last, or NULL. Honours CUDA_VISIBLE_DEVICES, CUDA_DEVICE_ORDER and their ROCm
 * counterparts.
 */
void gpu_visible(const struct gpu_set *all, char *const *env, struct gpu_set *ret);

/* What is free on all the cards together. */
uint64_t gpu_set_free(const struct gpu_set *set);

struct host_memory {
	uint64_t total;
	uint64_t available; /* without swapping: free memory and droppable cache */
};

int host_memory_read(struct host_memory *ret, struct error *err);
