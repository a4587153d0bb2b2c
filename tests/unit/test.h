/* cmocka, with the headers that it needs first. Tests run from the top of the source tree. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Defines main() from a list of cmocka_unit_test(name). */
#define RUN_TESTS(...)                                            \
	int main(void)                                            \
	{                                                         \
		const struct CMUnitTest tests[] = {__VA_ARGS__};  \
		return cmocka_run_group_tests(tests, NULL, NULL); \
	}

/* Compares a string that the call allocated, and frees it. */
#define assert_new_string(call, expected)               \
	do {                                            \
		AUTOFREE char *actual_ = (call);        \
		assert_string_equal(actual_, expected); \
	} while (0)

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("'%s' lacks '%s'", (text), (part)); \
	} while (0)
