/* The cards known by name, and what a driver's context costs on a card. */
#pragma once

#include "gpu/gpu.h"

/*
 * Describes the card that a driver or a person calls `name`: "NVIDIA GeForce GTX 1080 Ti",
 * "1080ti", "A100-SXM4-80GB". All of it is free. For an unknown card it returns false and
 * describes one with an assumed context, and a size only if the name has one.
 */
bool card_describe(const char *name, struct gpu *ret);

/* The CUDA context on a card that keeps that many threads resident. */
uint64_t card_context(uint64_t resident_threads);

/* The context that AMD's driver is allowed, whatever the card. */
#define CARD_AMD_CONTEXT (350 * MIB)
