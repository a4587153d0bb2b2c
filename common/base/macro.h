/* The few macros that the whole project shares. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define SENTINEL __attribute__((sentinel))

/* Calls function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines NAMEp() for CLEANUP from a destructor NAME() that takes the pointer itself. */
#define DEFINE_CLEANUP(type, destructor)            \
	static inline void destructor##p(type *ptr) \
	{                                           \
		if (*ptr)                           \
			destructor(*ptr);           \
	}

/* Yields a pointer or a struct and zeroes its variable, which hands ownership over. */
#define TAKE(variable)                                    \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = (__typeof__(variable)){0};   \
		taken_;                                   \
	})

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define array_foreach(item, array) \
	for (__typeof__(&(array)[0]) item = (array); item < (array) + ARRAY_SIZE(array); item++)

/* MIN, MAX, and roundup(n, multiple) and howmany(n, unit) for integers. */
#include <sys/param.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
