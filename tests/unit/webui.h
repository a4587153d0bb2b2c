/* What the tests of common/webui share. */
#pragma once

#include "base/json.h"
#include "test.h"

/* Parses JSON that is written with apostrophes for quotes. */
static inline cJSON *quoted_json(const char *text)
{
	AUTOFREE char *copy = xstrdup(text);
	cJSON *json = NULL;

	for (char *s = copy; (s = strchr(s, '\''));)
		*s = '"';
	if (json_parse(copy, strlen(copy), &json, NULL) < 0)
		fail_msg("not JSON: %s", copy);
	return json;
}

#define assert_json(actual, text)                                                   \
	do {                                                                        \
		AUTOJSON cJSON *expected_ = quoted_json(text);                      \
		if (!cJSON_Compare(actual, expected_, true))                        \
			fail_msg("%s is not %s", json_format(actual, false), text); \
	} while (0)
