#include "base/json.h"

#include <math.h>

#include "base/secret.h"
#include "base/str.h"
#include "base/text.h"

/* Which half of a surrogate pair the escape at s is: 1, 2, or 0 for neither. */
static int surrogate_half(const char *s, const char *end)
{
	if (end - s < 6 || s[0] != '\\' || s[1] != 'u' || (s[2] | 0x20) != 'd' || !s[3])
		return 0;
	return strchr("89abAB", s[3]) ? 1 : strchr("cdefCDEF", s[3]) ? 2 : 0;
}

static bool text_at(const char *s, const char *end, const char *word)
{
	return (size_t)(end - s) >= strlen(word) && memcmp(s, word, strlen(word)) == 0;
}

/* Copies text to b with what cJSON would reject or cut replaced. Returns whether there was any. */
static bool repair(const char *s, const char *end, struct strbuf *b)
{
	bool in_string = false, repaired = false;

	while (s < end) {
		const char *replacement = NULL;
		size_t len = 1;

		if (*s == '"') {
			in_string = !in_string;
		} else if (!in_string) {
			if (text_at(s, end, "NaN") || text_at(s, end, "Infinity") ||
			    text_at(s, end, "-Infinity")) {
				len = *s == 'N' ? 3 : *s == 'I' ? 8 : 9;
				replacement = "null";
			}
		} else if (surrogate_half(s, end) == 1 && surrogate_half(s + 6, end) == 2) {
			len = 12;
		} else if (surrogate_half(s, end) || text_at(s, end, "\\u0000")) {
			len = 6;
			replacement = "\\ufffd";
		} else if (*s == '\\' && s + 1 < end) {
			len = 2;
		}
		strbuf_add(b, replacement ? replacement : s,
			   replacement ? strlen(replacement) : len);
		repaired |= replacement != NULL;
		s += len;
	}
	return repaired;
}

/* How many arrays and objects are open at the end of the text. */
static int depth_at(const char *s, const char *end)
{
	bool in_string = false;
	int depth = 0;

	for (; s < end; s++) {
		if (*s == '"')
			in_string = !in_string;
		else if (in_string)
			s += *s == '\\';
		else
			depth += (*s == '[' || *s == '{') - (*s == ']' || *s == '}');
	}
	return depth;
}

static int parse_strictly(const char *text, size_t len, cJSON **ret, struct error *err)
{
	const char *stop = text;
	AUTOJSON cJSON *value = cJSON_ParseWithLengthOpts(text, len, &stop, false);

	while (value && stop < text + len && *stop && strchr(WHITESPACE, *stop))
		stop++;
	if (value && stop == text + len) {
		*ret = TAKE(value);
		return 0;
	}
	if (!value && depth_at(text, stop) >= CJSON_NESTING_LIMIT)
		return error_set(err, -E2BIG, "JSON nested deeper than the limit of %d levels",
				 CJSON_NESTING_LIMIT);
	return error_set(err, -EBADMSG, "%s at byte %td",
			 value ? "text after the JSON" : "invalid JSON", stop - text + 1);
}

int json_parse_repairing(const char *text, size_t len, cJSON **ret, bool *ret_repaired,
			 struct error *err)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};

	*ret_repaired = false;
	if (!len)
		return error_set(err, -EBADMSG, "no JSON: the text is empty");
	/* cJSON fails on all the rest, but ends a string at an escaped NUL without a word. */
	if (!memmem(text, len, "\\u0000", 6) && parse_strictly(text, len, ret, NULL) == 0)
		return 0;
	*ret_repaired = repair(text, text + len, &b);
	return parse_strictly(strbuf_str(&b), b.len, ret, err);
}

int json_parse(const char *text, size_t len, cJSON **ret, struct error *err)
{
	bool repaired;

	return json_parse_repairing(text, len, ret, &repaired, err);
}

cJSON *json_get(const cJSON *object, const char *key)
{
	return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

cJSON *json_path(const cJSON *object, const char *path)
{
	for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
		AUTOFREE char *key = xstrndup(path, (size_t)(dot - path));

		object = json_get(object, key);
	}
	return json_get(object, path);
}

const char *json_string(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(json_get(object, key));
}

double json_double(const cJSON *object, const char *key, double fallback)
{
	const cJSON *value = json_get(object, key);

	return cJSON_IsNumber(value) && isfinite(value->valuedouble) ? value->valuedouble
								     : fallback;
}

int64_t json_int(const cJSON *object, const char *key, int64_t fallback)
{
	const double n = json_double(object, key, INFINITY);

	return fabs(n) < 0x1p62 ? (int64_t)n : fallback;
}

bool json_bool(const cJSON *object, const char *key, bool fallback)
{
	const cJSON *value = json_get(object, key);

	return cJSON_IsBool(value) ? cJSON_IsTrue(value) : fallback;
}

void json_strings(const cJSON *object, const char *key, struct strv *list)
{
	json_foreach(item, json_get(object, key))
		if (cJSON_IsString(item))
			strv_push(list, item->valuestring);
}

cJSON *json_first(const cJSON *container)
{
	return container ? container->child : NULL;
}

cJSON *json_add(cJSON *parent, const char *key, cJSON *value)
{
	must_exist(value);
	if (key)
		cJSON_AddItemToObject(parent, key, value);
	else
		cJSON_AddItemToArray(parent, value);
	return value;
}

cJSON *json_add_object(cJSON *parent, const char *key)
{
	return json_add(parent, key, cJSON_CreateObject());
}

cJSON *json_add_array(cJSON *parent, const char *key)
{
	return json_add(parent, key, cJSON_CreateArray());
}

cJSON *json_add_string(cJSON *parent, const char *key, const char *value)
{
	return json_add(parent, key, value ? cJSON_CreateString(value) : cJSON_CreateNull());
}

cJSON *json_add_int(cJSON *parent, const char *key, int64_t value)
{
	return json_add(parent, key, cJSON_CreateNumber((double)value));
}

cJSON *json_add_bool(cJSON *parent, const char *key, bool value)
{
	return json_add(parent, key, cJSON_CreateBool(value));
}

cJSON *json_add_double(cJSON *parent, const char *key, double value, int decimals)
{
	const double scale = pow(10, decimals);

	return json_add(parent, key, cJSON_CreateNumber(round(value * scale) / scale));
}

cJSON *json_add_mib(cJSON *parent, const char *key, int64_t bytes)
{
	return json_add_double(parent, key, (double)bytes / MIB, 2);
}

cJSON *json_add_time(cJSON *parent, const char *key, usec_t time)
{
	return json_add_string(parent, key, time ? FMT_ISO(time) : NULL);
}

cJSON *json_add_strings(cJSON *parent, const char *key, char *const *list)
{
	cJSON *array = json_add_array(parent, key);

	for (; list && *list; list++)
		json_add_string(array, NULL, *list);
	return array;
}

void json_set(cJSON *object, const char *key, cJSON *value)
{
	if (json_get(object, key))
		cJSON_ReplaceItemInObjectCaseSensitive(object, key, must_exist(value));
	else
		json_add(object, key, value);
}

void json_mask(cJSON *value)
{
	bool after_flag = false;

	if (cJSON_IsString(value) && !(value->type & cJSON_IsReference))
		str_set(&value->valuestring, secret_mask(value->valuestring));
	json_foreach(item, value) {
		if (cJSON_IsString(item) && (after_flag || secret_is_name(item->string)))
			cJSON_SetValuestring(item, SECRET_MASK);
		after_flag = cJSON_IsArray(value) && secret_is_flag(cJSON_GetStringValue(item));
		json_mask(item);
	}
}

char *json_format(const cJSON *value, bool indented)
{
	AUTOFREE char *text =
		must_exist(indented ? cJSON_Print(value) : cJSON_PrintUnformatted(value));
	struct strbuf b = {0};
	const char *copied = text;

	for (const char *s = text; *s;) {
		const char *start = s;

		if (*s != '\t' && (unsigned char)*s < 0x7f) {
			s++;
			continue;
		}

		const uint32_t c = utf8_next(&s);

		if (!is_control(c) && c != REPLACEMENT_CHARACTER)
			continue;
		strbuf_add(&b, copied, (size_t)(start - copied));
		/* Within strings cJSON escapes tabs, so these are its layout. */
		if (c == '\t')
			strbuf_puts(&b, start[-1] == ':' ? " " : "  ");
		else
			strbuf_printf(&b, "\\u%04x", c);
		copied = s;
	}
	strbuf_puts(&b, copied);
	return strbuf_take(&b);
}
