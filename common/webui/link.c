#include "webui/link.h"

#include <ctype.h>

#include "base/str.h"
#include "base/text.h"

#define ID_LIMIT 128
#define UUID_LENGTH 36
#define WRAPPING WHITESPACE "<>\"'`()"
#define BOM "\xef\xbb\xbf"

static bool has_scheme(const char *s)
{
	return strncasecmp(s, "http://", 7) == 0 || strncasecmp(s, "https://", 8) == 0;
}

/* The first URL in the text, or else its first word; without a query or closing punctuation. */
static char *pick_word(const char *text)
{
	const char *start = text + strspn(text, BOM WRAPPING);

	for (const char *s = start; *s; s++)
		if (has_scheme(s)) {
			start = s;
			break;
		}

	size_t len = strcspn(start, WRAPPING "?#|");

	while (len && strchr("/.,;:!]", start[len - 1]))
		len--;
	return xstrndup(start, len);
}

/* Open WebUI's ids are lower-case UUIDs. An imported chat may have any other word. */
static bool normalise_id(char *id)
{
	const size_t len = strlen(id);

	for (const char *s = id; *s; s++)
		if (!isalnum((unsigned char)*s) && !strchr("-_.:", *s))
			return false;
	if (len == UUID_LENGTH && strspn(id, "0123456789abcdefABCDEF-") == len)
		for (char *s = id; *s; s++)
			*s = (char)tolower((unsigned char)*s);
	return len > 0 && len <= ID_LIMIT && *id != '.';
}

/* Cuts "/s/ID" or "/c/ID" off the word and returns the id; NULL if it does not end so. */
static char *cut_route(char *word)
{
	char *slash = strrchr(word, '/');

	if (slash == word || !strchr("sc", slash[-1]) || (slash - 1 > word && slash[-2] != '/'))
		return NULL;
	*(slash - 1 > word ? slash - 2 : word) = '\0';
	return slash + 1;
}

int link_parse(const char *text, struct link *ret, struct error *err)
{
	AUTOFREE char *word = pick_word(text);
	char *id = strchr(word, '/') ? cut_route(word) : word;

	if (!id || !normalise_id(id)) {
		AUTOFREE char *shown = text_line(text, 80);

		return error_set(err, -EINVAL,
				 "'%s' is not a share link (/s/ID), a chat link (/c/ID) or an id",
				 shown);
	}
	*ret = (struct link){.id = xstrdup(id)};
	if (id != word && *word)
		ret->base = xasprintf("%s%s", has_scheme(word) ? "" : "https://", word);
	return 0;
}

void link_done(struct link *link)
{
	free(link->id);
	free(link->base);
	*link = (struct link){0};
}
