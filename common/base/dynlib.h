/*
 * Libraries loaded at first use: the ones that may be absent (NVML, libpq) or that cost a run
 * without them milliseconds to start (libcurl).
 *
 *	#define FOO_SYMBOLS(X) X(foo_open) X(foo_close)
 *	static struct foo_api { FOO_SYMBOLS(DYNLIB_MEMBER) } foo;
 *	#define FOO_ROW(name) {#name, &foo.name},
 *	static const struct dynlib_symbol rows[] = {FOO_SYMBOLS(FOO_ROW) {0}};
 */
#pragma once

#include "base/error.h"

/* A pointer with the type that the library's own header gives the function. */
#define DYNLIB_MEMBER(name) __typeof__(name) *(name);

struct dynlib_symbol {
	const char *name;
	void *pointer; /* the address of the function pointer to fill */
	bool optional; /* stays NULL if this version of the library lacks it */
};

/* Loads the library for good and fills the symbols, whose list ends with a NULL name. */
int dynlib_load(const char *soname, const struct dynlib_symbol *symbols, struct error *err);
