#include "swap/draft.h"

#include "swap/private.h"

/* Enough for patch(1). More would fill a screen, and show lines that are nobody's business. */
#define CONTEXT ((size_t)1)

void draft_open(const struct swap_config *config, const char *path, struct draft *ret)
{
	*ret = (struct draft){config, config->files.items};
	vec_foreach(file, &config->files)
		if (file->path == path)
			ret->file = file;
	for (const char *line = ret->file->text; *line;) {
		const char *end = strchrnul(line, '\n');

		strv_take(&ret->before, xstrndup(line, (size_t)(end - line)));
		line = end + (*end == '\n');
	}
	ret->after = xcalloc(ret->before.n + 1, sizeof(*ret->after));
	for (size_t i = 0; i < ret->before.n; i++)
		ret->after[i] = xstrdup(ret->before.items[i]);
}

void draft_done(struct draft *draft)
{
	for (size_t i = 0; i < draft->before.n; i++)
		free(draft->after[i]);
	free(draft->after);
	strv_done(&draft->before);
}

char **draft_line(const struct draft *draft, int line)
{
	const bool exists = line >= 1 && (size_t)line <= draft->before.n && draft->after[line - 1];

	return exists ? &draft->after[line - 1] : NULL;
}

struct swap_config *draft_resolve(const struct draft *draft)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};
	struct swap_config *config = NULL;

	for (size_t i = 0; i < draft->before.n; i++)
		if (draft->after[i])
			strbuf_printf(&text, "%s\n", draft->after[i]);
	swap_config_reload(draft->config, draft->file, strbuf_str(&text), &config, NULL);
	return config;
}

static bool is_changed(const struct draft *draft, size_t i)
{
	return i < draft->before.n && !streq(draft->before.items[i], draft->after[i]);
}

/* Adds one old line and what has become of it, and returns how many lines that is. */
static size_t add_change(const struct draft *draft, size_t i, struct strbuf *body)
{
	const bool unended = i + 1 == draft->before.n && !endswith(draft->file->text, "\n");
	const char *remark = unended ? "\\ No newline at end of file\n" : "";
	const char *old = draft->before.items[i];
	CLEANUP(strv_done) struct strv lines = {0};

	if (!is_changed(draft, i)) {
		strbuf_printf(body, " %s\n%s", old, remark);
		return 1;
	}
	strv_split(&lines, draft->after[i] ?: "", "\n");

	bool kept = !unended && strv_contains(&lines, old);

	if (!kept)
		strbuf_printf(body, "-%s\n%s", old, remark);
	vec_foreach(line, &lines)
		strbuf_printf(body, "%c%s\n", streq(*line, old) && TAKE(kept) ? ' ' : '+', *line);
	return lines.n;
}

/* Adds the lines from `first` to before `end`. *shift is how many the hunks so far have added. */
static void add_hunk(const struct draft *draft, size_t first, size_t end, const char *label,
		     ssize_t *shift, struct strbuf *diff)
{
	CLEANUP(strbuf_done) struct strbuf body = {0};
	size_t lines = 0;

	for (size_t i = first; i < end; i++)
		lines += add_change(draft, i, &body);
	strbuf_printf(diff, "@@ -%zu,%zu +%zd,%zu @@%s%s\n%s", first + 1, end - first,
		      (ssize_t)first + 1 + *shift, lines, label ? " " : "", label ?: "", body.data);
	*shift += (ssize_t)lines - (ssize_t)(end - first);
}

/* A line that only gains lines above or below it is the context on that side. */
static size_t context_before(const struct draft *draft, size_t i)
{
	const char *rest = startswith(draft->after[i], draft->before.items[i]);
	const bool ended = i + 1 < draft->before.n || endswith(draft->file->text, "\n");

	return startswith(rest, "\n") && ended ? 0 : MIN(i, CONTEXT);
}

static size_t context_after(const struct draft *draft, size_t i)
{
	const char *last = draft->after[i] ? strrchr(draft->after[i], '\n') : NULL;

	return last && streq(last + 1, draft->before.items[i]) ? 0 : CONTEXT;
}

char *draft_diff(const struct draft *draft, const char *label)
{
	struct strbuf diff = {0};
	ssize_t shift = 0;

	for (size_t i = 0; i < draft->before.n; i++) {
		if (!is_changed(draft, i))
			continue;

		const size_t first = i - context_before(draft, i);

		for (size_t next = i + 1; next <= i + 2 * CONTEXT + 1; next++)
			i = is_changed(draft, next) ? next : i;
		if (!diff.len)
			strbuf_printf(&diff, "--- %s\n+++ %s\n", draft->file->path,
				      draft->file->path);
		add_hunk(draft, first, MIN(i + 1 + context_after(draft, i), draft->before.n), label,
			 &shift, &diff);
	}
	return diff.data;
}
