/* Preloaded into a program, writes the peak of its malloc'ed bytes to the file $HEAP_PEAK. */
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void __libc_free(void *ptr);

static atomic_long used, peak;

static void *count(void *ptr)
{
	const long size = (long)malloc_usable_size(ptr), now = atomic_fetch_add(&used, size) + size;

	if (now > peak)
		peak = now;
	return ptr;
}

void *malloc(size_t size)
{
	return count(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return count(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
	used -= (long)malloc_usable_size(ptr);
	return count(__libc_realloc(ptr, size));
}

void free(void *ptr)
{
	used -= (long)malloc_usable_size(ptr);
	__libc_free(ptr);
}

__attribute__((destructor)) static void report(void)
{
	const char *path = getenv("HEAP_PEAK");
	FILE *file = path ? fopen(path, "w") : NULL;

	if (file) {
		fprintf(file, "%ld\n", (long)peak);
		fclose(file);
	}
}
