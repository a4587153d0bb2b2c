#include "base/str.h"

bool endswith(const char *s, const char *suffix)
{
	const size_t len = strlen(s), tail = strlen(suffix);

	return len >= tail && streq(s + len - tail, suffix);
}

char *strip(char *s)
{
	s += strspn(s, WHITESPACE);
	for (char *end = s + strlen(s); end > s && strchr(WHITESPACE, end[-1]); end--)
		end[-1] = '\0';
	return s;
}

void str_set(char **s, char *replacement)
{
	free(*s);
	*s = replacement;
}

void strbuf_add(struct strbuf *b, const void *data, size_t len)
{
	if (!b->data || b->len + len >= b->room) {
		b->room = MAX(b->len + len + 1, 2 * b->room + 64);
		b->data = xreallocarray(b->data, b->room, 1);
	}
	if (len)
		memcpy(b->data + b->len, data, len);
	b->len += len;
	b->data[b->len] = '\0';
}

void strbuf_puts(struct strbuf *b, const char *s)
{
	strbuf_add(b, s, strlen(s));
}

void strbuf_putc(struct strbuf *b, char c)
{
	strbuf_add(b, &c, 1);
}

void strbuf_printf(struct strbuf *b, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	AUTOFREE char *s = xvasprintf(format, ap);
	va_end(ap);
	strbuf_puts(b, s);
}

void strbuf_separate(struct strbuf *b, const char *separator)
{
	if (b->len)
		strbuf_puts(b, separator);
}

void strbuf_truncate(struct strbuf *b, size_t len)
{
	if (len < b->len) {
		b->len = len;
		b->data[len] = '\0';
	}
}

const char *strbuf_str(const struct strbuf *b)
{
	return b->data ? b->data : "";
}

char *strbuf_take(struct strbuf *b)
{
	char *s = b->data ? b->data : xcalloc(1, 1);

	*b = (struct strbuf){0};
	return s;
}

void strbuf_done(struct strbuf *b)
{
	free(b->data);
	*b = (struct strbuf){0};
}

void strv_take(struct strv *v, char *s)
{
	v->items = vec_grow(v->items, v->n + 1, &v->room, sizeof(char *));
	v->items[v->n++] = s;
}

void strv_push(struct strv *v, const char *s)
{
	strv_take(v, xstrdup(s));
}

void strv_pushf(struct strv *v, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	strv_take(v, xvasprintf(format, ap));
	va_end(ap);
}

void strv_extend(struct strv *v, char *const *list)
{
	for (; list && *list; list++)
		strv_push(v, *list);
}

void strv_split(struct strv *v, const char *s, const char *separators)
{
	while (*(s += strspn(s, separators))) {
		const size_t len = strcspn(s, separators);

		strv_take(v, xstrndup(s, len));
		s += len;
	}
}

bool strv_contains(const struct strv *v, const char *s)
{
	vec_foreach(item, v)
		if (streq(*item, s))
			return true;
	return false;
}

char *strv_join(const struct strv *v, const char *separator)
{
	struct strbuf b = {0};

	for (size_t i = 0; i < v->n; i++)
		strbuf_printf(&b, "%s%s", i ? separator : "", v->items[i]);
	return strbuf_take(&b);
}

void strv_done(struct strv *v)
{
	vec_foreach(item, v)
		free(*item);
	vec_done(v);
}

void shell_quote(struct strbuf *b, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=.,:/@%";

	if (*word && !word[strspn(word, plain)]) {
		strbuf_puts(b, word);
		return;
	}
	strbuf_putc(b, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			strbuf_puts(b, "'\\''");
		else
			strbuf_putc(b, *word);
	}
	strbuf_putc(b, '\'');
}

char *shell_join(char *const *argv)
{
	struct strbuf b = {0};

	for (; argv && *argv; argv++) {
		strbuf_separate(&b, " ");
		shell_quote(&b, *argv);
	}
	return strbuf_take(&b);
}
