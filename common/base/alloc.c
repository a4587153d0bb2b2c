#include "base/alloc.h"

#include <stdio.h>
#include <unistd.h>

void *must_exist(void *ptr)
{
	if (!ptr) {
		fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
		_exit(3);
	}
	return ptr;
}

void *xmalloc(size_t size)
{
	return must_exist(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return must_exist(calloc(MAX(count, 1), size));
}

void *xreallocarray(void *ptr, size_t count, size_t size)
{
	return must_exist(reallocarray(ptr, MAX(count, 1), size));
}

char *xstrdup(const char *s)
{
	return s ? must_exist(strdup(s)) : NULL;
}

char *xstrndup(const char *s, size_t len)
{
	return must_exist(strndup(s, len));
}

char *xvasprintf(const char *format, va_list ap)
{
	char *s;

	return must_exist(vasprintf(&s, format, ap) < 0 ? NULL : s);
}

char *xasprintf(const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	char *s = xvasprintf(format, ap);
	va_end(ap);
	return s;
}

void *vec_grow(void *items, size_t n, size_t *room, size_t size)
{
	if (n >= *room) {
		*room = MAX(2 * n, 4);
		items = xreallocarray(items, *room, size);
	}
	memset((char *)items + n * size, 0, size);
	return items;
}
