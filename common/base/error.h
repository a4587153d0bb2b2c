/* A failure is a negative errno, and a message for the user that names its cause. */
#pragma once

#include <string.h>

#include "base/macro.h"

struct error {
	char message[1024];
};

/* The functions behind the macros below. A NULL error drops the message. */
void error_format(struct error *err, const char *format, ...) PRINTF(2, 3);
void error_prepend(struct error *err, const char *format, ...) PRINTF(2, 3);

/* Sets the message and yields code: return error_set(err, -EINVAL, "…"). */
#define error_set(err, code, ...) (error_format(err, __VA_ARGS__), (code))

/* Puts "context: " before a callee's message and yields code. */
#define error_wrap(err, code, ...) (error_prepend(err, __VA_ARGS__), (code))

/* After a failed system call: sets "context: strerror(errno)" and yields -errno. */
#define error_errno(err, ...)                                \
	({                                                   \
		const int code_ = errno > 0 ? -errno : -EIO; \
		error_format(err, "%s", strerror(-code_));   \
		error_wrap(err, code_, __VA_ARGS__);         \
	})
