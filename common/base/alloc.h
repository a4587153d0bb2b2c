/* Allocators that end the program with status 3 when memory runs out, and a growing array. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/macro.h"

#define ALLOCATOR __attribute__((returns_nonnull, warn_unused_result))

/* Passes on what a library allocated, or ends the program if that is NULL. */
void *must_exist(void *ptr) __attribute__((returns_nonnull));

void *xmalloc(size_t size) ALLOCATOR;
void *xcalloc(size_t count, size_t size) ALLOCATOR;
void *xreallocarray(void *ptr, size_t count, size_t size) ALLOCATOR;
char *xstrndup(const char *s, size_t len) ALLOCATOR;
char *xasprintf(const char *format, ...) PRINTF(1, 2) ALLOCATOR;
char *xvasprintf(const char *format, va_list ap) PRINTF(1, 0) ALLOCATOR;

/* The copy of NULL is NULL, so that optional strings need no test. */
char *xstrdup(const char *s);

static inline void freep(void *ptr)
{
	free(*(void **)ptr);
}
#define AUTOFREE CLEANUP(freep)

/* A growing array; all zeroes is an empty one. Pushing may move the items. */
#define VEC(type)            \
	struct {             \
		type *items; \
		size_t n;    \
		size_t room; \
	}

/* Returns items, moved if need be, with a zeroed slot at index n. For vec_push(). */
void *vec_grow(void *items, size_t n, size_t *room, size_t size) ALLOCATOR;

/* Appends a zeroed item and yields its address. */
#define vec_push(v)                                                                    \
	((v)->items = vec_grow((v)->items, (v)->n, &(v)->room, sizeof((v)->items[0])), \
	 &(v)->items[(v)->n++])
#define vec_last(v) ((v)->n ? &(v)->items[(v)->n - 1] : NULL)
#define vec_foreach(item, v) \
	for (__auto_type item = (v)->items; item && item < (v)->items + (v)->n; item++)
#define vec_sort(v, compare) \
	((v)->n ? qsort((v)->items, (v)->n, sizeof((v)->items[0]), compare) : (void)0)
/* Frees the array, not what its items point to. */
#define vec_done(v) (free((v)->items), (v)->items = NULL, (v)->n = (v)->room = 0)
