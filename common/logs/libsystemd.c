/* Loads libsystemd. */
#include "logs/libsystemd.h"

#include <pthread.h>

struct libsystemd sd;

static int load_result;
static struct error load_error;

static void load(void)
{
#define X(name) {"sd_" #name, &sd.name},
	static const struct dynlib_symbol symbols[] = {LIBSYSTEMD_FUNCTIONS(X){0}};
#undef X

	load_result = dynlib_load("libsystemd.so.0", symbols, &load_error);
}

int libsystemd_load(struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return load_result < 0 ? error_set(err, load_result, "%s", load_error.message) : 0;
}
