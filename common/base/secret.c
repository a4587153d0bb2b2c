#include "base/secret.h"

#include <ctype.h>
#include <pthread.h>

#include "base/str.h"

/* A shorter secret is masked only as a whole word, or "1234" would spoil every number. */
#define DISTINCTIVE_LENGTH 8
#define VALUE_ENDS WHITESPACE "\"'"
#define ALNUM "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static struct strv secrets;
static pthread_mutex_t secrets_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *const secret_flags[] = {"--api-key",	 "--api_key", "--hf-token",
					   "--hf_token", "-hft",      "--password"};

void secret_register(const char *secret)
{
	/* What people type where a client insists on a key and the server wants none. */
	static const char *const placeholders[] = {"none",	"null",	     "empty",  "dummy",
						   "ollama",	"llama",     "openai", "local",
						   "llama.cpp", "llama-swap"};

	if (!secret || strlen(secret) < 3)
		return;
	array_foreach(placeholder, placeholders)
		if (strcaseeq(secret, *placeholder))
			return;
	pthread_mutex_lock(&secrets_lock);
	if (!strv_contains(&secrets, secret))
		strv_push(&secrets, secret);
	pthread_mutex_unlock(&secrets_lock);
}

bool secret_is_flag(const char *word)
{
	array_foreach(flag, secret_flags)
		if (streq(word, *flag))
			return true;
	return false;
}

/* Whether the len bytes at name are a variable, field or query parameter that holds a secret. */
static bool is_secret_name(const char *name, size_t len)
{
	static const char *const in_any_case[] = {
		"api_key",	"api-key",    "apikey",	  "api_keys", "apikeys",
		"password",	"passwd",     "secret",	  "hf_token", "hf-token",
		"access_token", "auth_token", "signature"};
	static const char *const in_capitals[] = {"_KEY", "_KEYS", "TOKEN"};

	array_foreach(end, in_any_case)
		if (len >= strlen(*end) &&
		    !strncasecmp(name + len - strlen(*end), *end, strlen(*end)))
			return true;
	array_foreach(end, in_capitals)
		if (len >= strlen(*end) && !strncmp(name + len - strlen(*end), *end, strlen(*end)))
			return true;
	return false;
}

bool secret_is_name(const char *name)
{
	return name && is_secret_name(name, strlen(name));
}

void secret_register_words(char *const *words)
{
	for (; words && *words; words++) {
		const char *equals = strchr(*words, '=');
		const char *value = secret_is_flag(*words) ? words[1] : NULL;

		if (equals && is_secret_name(*words, (size_t)(equals - *words)))
			value = equals + 1;
		if (!value)
			continue;

		/* llama-server takes several keys in one value. */
		CLEANUP(strv_done) struct strv keys = {0};

		strv_split(&keys, value, ",");
		vec_foreach(key, &keys)
			secret_register(*key);
	}
}

static bool is_word_char(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-';
}

/* A stretch of text to mask. The finders below look at a word and return one, or none. */
struct span {
	const char *start;
	size_t len;
};

/* Past the quote at s, if there is one. In JSON within JSON it has a backslash before it. */
static const char *skip_quote(const char *s)
{
	return startswith(s, "\"") ?: startswith(s, "'") ?: startswith(s, "\\\"") ?: s;
}

static struct span value_at(const char *s, const char *ends)
{
	const char *inside = *s == '[' ? s + 1 : skip_quote(s);

	if (inside != s)
		return (struct span){inside,
				     strcspn(inside, (char[]){*s == '[' ? ']' : *s, '\n', 0})};
	/* A reference such as ${env.KEY} or $KEY gives nothing away, and nor does a brace. */
	return (struct span){s, *s == '$' || *s == '{' ? 0 : strcspn(s, ends)};
}

/* The value after NAME": in JSON, or after NAME: in YAML or a header. */
static struct span member_at(const char *after_name, bool in_prose_too)
{
	const char *colon = skip_quote(after_name);
	const bool certain = colon != after_name || in_prose_too;

	if (*colon != ':' || (!certain && colon[1] != ' '))
		return (struct span){0};

	const char *start = colon + 1 + strspn(colon + 1, " \t");
	const struct span value = value_at(start, VALUE_ENDS ",}");
	const char *rest = value.start + value.len;

	if (value.start != start)
		return value;
	if (value.len <= strlen("false") &&
	    (startswith(start, "null") || startswith(start, "true") || startswith(start, "false")))
		return (struct span){0};
	rest += strspn(rest, " \t\r");
	/* A sentence goes on after the word; a setting ends there, or has a comment. */
	return certain || strchr("\n#", *rest) ? value : (struct span){0};
}

/* What follows the scheme in an Authorization header. */
static struct span credentials_at(const char *after_name)
{
	const char *scheme = after_name + strspn(after_name, "\\\"': ");

	if (strncasecmp(scheme, "Bearer ", 7) != 0 && strncasecmp(scheme, "Basic ", 6) != 0)
		return (struct span){0};
	return value_at(strchr(scheme, ' ') + 1, VALUE_ENDS "\\");
}

/* Outside a header, "bearer" is also an English word with another one after it. */
static struct span token_at(const char *s)
{
	const struct span token = value_at(s, VALUE_ENDS);
	const char *rest = s + (*s != '\0');

	rest += strspn(rest, "abcdefghijklmnopqrstuvwxyz");
	rest += strspn(rest, ".,;:!?)");
	return token.len >= DISTINCTIVE_LENGTH && rest < token.start + token.len ? token
										 : (struct span){0};
}

static struct span find_by_name(const char *word, size_t len, char before)
{
	const char *after = word + len;
	char name[16] = "";

	if (!*after || !strchr(WHITESPACE "=:\"'\\", *after))
		return (struct span){0};
	if (len < sizeof(name))
		memcpy(name, word, len);
	if (strchr(WHITESPACE, *after)) {
		if (secret_is_flag(name))
			return value_at(after + strspn(after, WHITESPACE), VALUE_ENDS);
		return strcaseeq(name, "bearer") ? token_at(after + 1) : (struct span){0};
	}
	if (strcaseeq(name, "authorization"))
		return credentials_at(after);
	if (*after == '=' && (before == '?' || before == '&') &&
	    (strcaseeq(name, "key") || strcaseeq(name, "token") || strcaseeq(name, "auth")))
		return value_at(after + 1, VALUE_ENDS "&");
	if (!is_secret_name(word, len))
		return (struct span){0};
	if (*after == '=')
		return value_at(after + 1, VALUE_ENDS "&");
	if (*after == ':' && (strcaseeq(name, "secret") || strcaseeq(name, "signature")))
		return (struct span){0}; /* as plain words, these mostly are prose */
	return member_at(after, strcaseeq(name, "x-api-key") || streq(name, "apiKey"));
}

static struct span find_by_shape(const char *word, size_t len)
{
	const char *authority = startswith(word + len, "://");

	if (authority) {
		const char *at = memrchr(authority, '@', strcspn(authority, VALUE_ENDS "/"));

		return (struct span){authority, at ? (size_t)(at - authority) : 0};
	}
	if ((startswith(word, "sk-") && len >= 20) ||
	    (startswith(word, "hf_") && strspn(word + 3, ALNUM) >= 20))
		return (struct span){word, len};
	if (startswith(word, "eyJ") && startswith(word + len, ".eyJ"))
		return (struct span){word, strspn(word, ALNUM "_-.")};
	return (struct span){0};
}

static size_t registered_at(const char *s, char before)
{
	size_t longest = 0;

	vec_foreach(secret, &secrets) {
		const char *end = **secret == *s ? startswith(s, *secret) : NULL;

		if (end && (end - s >= DISTINCTIVE_LENGTH ||
			    (!is_word_char(before) && !is_word_char(*end))))
			longest = MAX(longest, (size_t)(end - s));
	}
	return longest;
}

char *secret_mask(const char *s)
{
	struct strbuf b = {0};
	const char *copied = s;

	pthread_mutex_lock(&secrets_lock);
	for (const char *p = s; *p;) {
		const char before = (char)(p > s ? p[-1] : ' ');
		struct span secret = {p, registered_at(p, before)};

		if (!secret.len && is_word_char(*p) && !is_word_char(before)) {
			size_t len = 1;

			while (is_word_char(p[len]))
				len++;
			secret = find_by_name(p, len, before);
			if (!secret.len)
				secret = find_by_shape(p, len);
		}
		if (!secret.len) {
			p++;
			continue;
		}
		strbuf_add(&b, copied, (size_t)(secret.start - copied));
		strbuf_puts(&b, SECRET_MASK);
		p = copied = secret.start + MAX(secret.len, registered_at(secret.start, ' '));
	}
	pthread_mutex_unlock(&secrets_lock);
	strbuf_puts(&b, copied);
	return strbuf_take(&b);
}
