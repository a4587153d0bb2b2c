#include "base/listen.h"

#include "base/file.h"

/* A network's own addresses. Unlike the namespace's link, anyone may read them. */
static void read_addresses(pid_t pid, struct strv *ret)
{
	AUTOFREE char *path = xasprintf("/proc/%d/net/fib_trie", pid), *trie = NULL;
	CLEANUP(strv_done) struct strv words = {0};

	if (file_read_text(path, 4 * MIB, &trie, NULL) < 0)
		return;
	/* "|-- 172.17.0.2", and below it "/32 host LOCAL" */
	strv_split(&words, trie, WHITESPACE);
	for (size_t i = 3; i < words.n; i++)
		if (streq(words.items[i], "LOCAL") && streq(words.items[i - 2], "/32") &&
		    !startswith(words.items[i - 3], "127."))
			strv_push(ret, words.items[i - 3]);
}

char *listen_host(pid_t pid, const char *bound)
{
	const bool everywhere = isempty(bound) || streq(bound, "0.0.0.0") || streq(bound, "[::]") ||
				streq(bound, "::");
	CLEANUP(strv_done) struct strv theirs = {0}, ours = {0};

	read_addresses(pid, &theirs);
	read_addresses(getpid(), &ours);
	if (theirs.n && !strv_contains(&ours, theirs.items[0]))
		return everywhere ? xstrdup(theirs.items[0]) : NULL;
	if (everywhere)
		return xstrdup("127.0.0.1");
	return strchr(bound, ':') && *bound != '[' ? xasprintf("[%s]", bound) : xstrdup(bound);
}
