/*
 * JSON, on cJSON. Getters accept NULL and values of the wrong type, so that look-ups chain;
 * they are case-sensitive. Build documents with the json_add_ functions or cJSON's own.
 */
#pragma once

#include <cjson/cJSON.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/str.h"

DEFINE_CLEANUP(cJSON *, cJSON_Delete)
#define AUTOJSON CLEANUP(cJSON_Deletep)

/*
 * Parses exactly one value from len bytes, which need not end in a NUL. It takes what Python
 * writes: an escaped NUL or a lone surrogate becomes U+FFFD, and NaN or Infinity becomes null.
 */
int json_parse(const char *text, size_t len, cJSON **ret, struct error *err);
/* The same; *ret_repaired says whether anything had to be replaced. */
int json_parse_repairing(const char *text, size_t len, cJSON **ret, bool *ret_repaired,
			 struct error *err);

cJSON *json_get(const cJSON *object, const char *key);
/* Follows keys separated by dots: "history.messages". */
cJSON *json_path(const cJSON *object, const char *path);
/* NULL unless the member is a string. */
const char *json_string(const cJSON *object, const char *key);
/* The fallback unless the member is a number, and for json_int() one that fits. */
int64_t json_int(const cJSON *object, const char *key, int64_t fallback);
double json_double(const cJSON *object, const char *key, double fallback);
bool json_bool(const cJSON *object, const char *key, bool fallback);
/* Appends the strings of an array, and skips its other items. */
void json_strings(const cJSON *object, const char *key, struct strv *list);

/* Walks the items of an array or the members of an object, whose keys are item->string. */
#define json_foreach(item, container) \
	for (cJSON *item = json_first(container); item; item = item->next)
cJSON *json_first(const cJSON *container);

/* These add a member, or append to an array when key is NULL, and return the new value. */
cJSON *json_add(cJSON *parent, const char *key, cJSON *value);
cJSON *json_add_object(cJSON *parent, const char *key);
cJSON *json_add_array(cJSON *parent, const char *key);
/* A NULL string is null. */
cJSON *json_add_string(cJSON *parent, const char *key, const char *value);
cJSON *json_add_int(cJSON *parent, const char *key, int64_t value);
cJSON *json_add_bool(cJSON *parent, const char *key, bool value);
/* Rounded to that many decimals. */
cJSON *json_add_double(cJSON *parent, const char *key, double value, int decimals);
/* Bytes as MiB, to two decimals. */
cJSON *json_add_mib(cJSON *parent, const char *key, int64_t bytes);
/* RFC 3339 in UTC; an unknown time is null. */
cJSON *json_add_time(cJSON *parent, const char *key, usec_t time);
/* An array from a NULL-terminated list, which may itself be NULL. */
cJSON *json_add_strings(cJSON *parent, const char *key, char *const *list);

/* Adds the member or replaces the one of that name, and takes value over. */
void json_set(cJSON *object, const char *key, cJSON *value);

/* Masks the secrets in every string, a member such as "api_key", and the item after "--api-key". */
void json_mask(cJSON *value);

/* The value as valid UTF-8 with every control character escaped. Secrets stay as they are. */
char *json_format(const cJSON *value, bool indented);
