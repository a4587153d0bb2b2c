#include "base/error.h"

#include <stdio.h>

#include "base/alloc.h"

void error_format(struct error *err, const char *format, ...)
{
	va_list ap;

	if (!err)
		return;
	/* Through a copy, because an argument may be the old message. */
	va_start(ap, format);
	AUTOFREE char *message = xvasprintf(format, ap);
	va_end(ap);
	snprintf(err->message, sizeof(err->message), "%s", message);
}

void error_prepend(struct error *err, const char *format, ...)
{
	va_list ap;

	if (!err)
		return;
	va_start(ap, format);
	AUTOFREE char *context = xvasprintf(format, ap);
	va_end(ap);
	error_format(err, "%s: %s", context, err->message);
}
