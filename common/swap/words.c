#include "swap/words.h"

#define BLANKS " \t\r\v\f"

char *swap_strip_comments(const char *cmd)
{
	struct strbuf kept = {0};
	bool first = true;

	for (const char *line = cmd, *end;; line = end + 1) {
		end = strchrnul(line, '\n');
		if (line[strspn(line, BLANKS)] != '#') {
			strbuf_puts(&kept, first ? "" : "\n");
			strbuf_add(&kept, line, (size_t)(end - line));
			first = false;
		}
		if (!*end)
			return strbuf_take(&kept);
	}
}

/* A line that ends in a backslash is trimmed, and a space takes the backslash's place. */
static char *drop_continuations(const char *cmd)
{
	struct strbuf b = {0};

	for (const char *line = cmd, *end;; line = end + 1) {
		const char *start = line + strspn(line, BLANKS), *last;

		end = strchrnul(line, '\n');
		for (last = end; last > start && strchr(BLANKS, last[-1]);)
			last--;
		if (last > start && last[-1] == '\\')
			strbuf_printf(&b, "%.*s ", (int)(last - start - 1), start);
		else
			strbuf_add(&b, line, (size_t)(end - line));
		if (!*end)
			return strbuf_take(&b);
		strbuf_putc(&b, '\n');
	}
}

static bool is_escape(const char *p, char quote)
{
	return *p == '\\' && quote != '\'' && (!quote || !p[1] || strchr("$`\"\\\n", p[1]));
}

void swap_split(const char *cmd, struct strv *words)
{
	AUTOFREE char *code = swap_strip_comments(cmd);
	AUTOFREE char *text = drop_continuations(code);
	struct strbuf word = {0};
	bool in_word = false;
	char quote = 0;

	for (const char *p = text; *p; p++) {
		if (is_escape(p, quote)) {
			if (!*++p)
				break;
			if (*p == '\n')
				continue;
			strbuf_putc(&word, *p);
		} else if (quote ? *p == quote : *p == '"' || *p == '\'') {
			quote = (char)(quote ? 0 : *p);
		} else if (quote || !strchr(" \t\n", *p)) {
			strbuf_putc(&word, *p);
		} else {
			if (TAKE(in_word))
				strv_take(words, strbuf_take(&word));
			continue;
		}
		in_word = true;
	}
	if (in_word)
		strv_take(words, strbuf_take(&word));
}

const char *swap_option(char *const *argv, const char *name)
{
	const char *value = NULL;

	for (; argv && *argv; argv++) {
		const char *rest =
			startswith(startswith(*argv, "--") ?: startswith(*argv, "-"), name);

		if (rest && (!*rest || *rest == '='))
			value = *rest ? rest + 1 : argv[1];
	}
	return isempty(value) ? NULL : value;
}
