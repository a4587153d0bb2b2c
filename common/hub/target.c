/* Reads repository names and links as people paste them. */
#include "hub/target.h"

#include <ctype.h>

#include "base/file.h"
#include "hub/hub.h"
#include "net/url.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define MAX_NAME 96
/* NAME_MAX, less the endings of a partial download. */
#define MAX_FILE_NAME 235

static const char *const hub_hosts[] = {"huggingface.co/", "www.huggingface.co/", "hf.co/"};

/* An escaped NUL stays as it is written. */
static char *unescape(const char *s, size_t len)
{
	struct strbuf b = {0};

	for (size_t i = 0; i < len; i++) {
		const bool escape = s[i] == '%' && i + 2 < len &&
				    isxdigit((unsigned char)s[i + 1]) &&
				    isxdigit((unsigned char)s[i + 2]);
		const long byte = escape ? strtol((char[]){s[i + 1], s[i + 2], 0}, NULL, 16) : 0;

		strbuf_putc(&b, (char)(byte ?: s[i]));
		i += byte ? 2 : 0;
	}
	return strbuf_take(&b);
}

char *url_file_name(const char *url)
{
	const char *host = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
	const char *path = host + strcspn(host, "/?#");
	AUTOFREE char *decoded = unescape(path, strcspn(path, "?#"));

	return xstrdup(path_name(decoded));
}

bool path_is_harmless(const char *path)
{
	for (const char *c = path; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f || *c == '\\')
			return false;
	for (const char *part = path;; part++) {
		const size_t len = strcspn(part, "/");

		/* Hidden files go with "." and "..": none is a model, and some are run at login. */
		if (len == 0 || len > MAX_FILE_NAME || *part == '.')
			return false;
		part += len;
		if (!*part)
			return true;
	}
}

/* The length of the ORG/REPO that s starts with, or 0. */
static size_t repo_length(const char *s)
{
	const size_t org = strspn(s, NAME_CHARACTERS);
	const size_t name = s[org] == '/' ? strspn(s + org + 1, NAME_CHARACTERS) : 0;

	if (!org || !name || org > MAX_NAME || name > MAX_NAME || s[0] == '.' || s[org + 1] == '.')
		return 0;
	return org + 1 + name;
}

/* The length of the hub's address at the start of a link; 0 if it is no link to the hub. */
static size_t hub_prefix(const char *typed, const char *endpoint)
{
	const char *bare = startswith(typed, "https://") ?: startswith(typed, "http://") ?: typed;
	const char *rest = startswith(typed, endpoint);

	if (rest && *rest == '/')
		return strlen(endpoint) + 1;
	array_foreach(host, hub_hosts)
		if (startswith(bare, *host))
			return (size_t)(bare - typed) + strlen(*host);
	return 0;
}

/* "/resolve/REVISION/PATH?download=true", or the same with the /blob/ or /tree/ of a page. */
static bool parse_link(const char *rest, struct target *target)
{
	const char *folder = startswith(rest, "/tree/");
	const char *revision = folder ?: startswith(rest, "/resolve/") ?: startswith(rest, "/blob/");
	const char *path = revision ? revision + strcspn(revision, "/?#") : NULL;

	if (!revision) {
		rest += *rest == '/';
		return !*rest || *rest == '?' || *rest == '#';
	}
	if (path == revision || (!folder && *path != '/'))
		return false;
	target->revision = unescape(revision, (size_t)(path - revision));
	if (!folder)
		target->choice = unescape(path + 1, strcspn(path + 1, "?#"));
	return true;
}

static bool parse_repo(const char *text, struct target *target)
{
	const size_t len = repo_length(text);
	const char *rest = text + len;

	if (!len)
		return false;
	target->repo = xstrndup(text, len);
	if (*rest == '@') {
		target->revision = xstrndup(rest + 1, strcspn(rest + 1, ":"));
		rest += 1 + strlen(target->revision);
	}
	if (*rest == ':')
		target->choice = xstrdup(rest + 1);
	else if (!target->revision && !parse_link(rest, target))
		return false;
	if (!target->revision)
		target->revision = xstrdup("main");
	return *target->revision && *target->revision != '.' && !streq(target->choice, "");
}

/* MIRROR/models/m.gguf has the shape of a link to a repository. */
static bool is_file_on_mirror(const char *typed, const char *endpoint, const struct target *target)
{
	return !target->choice && endswith(target->repo, ".gguf") && startswith(typed, endpoint) &&
	       !streq(endpoint, HUB_DEFAULT_ENDPOINT);
}

int target_parse(const char *typed, const char *endpoint, struct target *ret, struct error *err)
{
	CLEANUP(target_done) struct target target = {0};
	AUTOFREE char *copy = xstrdup(typed);
	const char *text = strip(copy);

	if (parse_repo(text + hub_prefix(text, endpoint), &target) &&
	    !is_file_on_mirror(text, endpoint, &target)) {
		if (target.choice && startswith(text, endpoint) && strstr(text, "/resolve/"))
			target.url = xstrdup(text);
		*ret = TAKE(target);
		return 0;
	}
	if (url_port(text) < 0)
		return error_set(err, -EINVAL,
				 "'%s' is not ORG/REPO, ORG/REPO:QUANT or an http URL", text);
	*ret = (struct target){.url = xstrdup(text)};
	return 0;
}

void target_done(struct target *target)
{
	free(target->repo);
	free(target->revision);
	free(target->choice);
	free(target->url);
}
