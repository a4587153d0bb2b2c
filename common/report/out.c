#include "report/out.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/str.h"
#include "base/text.h"

/* Declares text as the formatted arguments of the enclosing function. */
#define FORMATTED(text)                               \
	va_list ap;                                   \
	va_start(ap, format);                         \
	AUTOFREE char *text = xvasprintf(format, ap); \
	va_end(ap)

static size_t column;
static int write_errno;
static bool progress_shown;

static void note_write(int result)
{
	if (result == EOF && !write_errno)
		write_errno = errno;
}

bool out_flush(void)
{
	note_write(fflush(stdout));
	return !write_errno;
}

static void check_stdout(void)
{
	/* A reader that stops early, as head does, has all it wants. */
	if (out_flush() || write_errno == EPIPE)
		return;
	out_notice("cannot write the output: %s", strerror(write_errno));
	_exit(STATUS_UNKNOWN);
}

static void do_nothing(int number)
{
	(void)number;
}

void out_init(void)
{
	/* Whatever the user's locale, our text is UTF-8 and our numbers are C's. */
	setlocale(LC_CTYPE, "C.UTF-8");
	/* Unlike SIG_IGN, a handler is not passed on to the programs that we start. */
	signal(SIGPIPE, do_nothing);
	signal(SIGXFSZ, do_nothing);
	atexit(check_stdout);
}

bool out_is_terminal(void)
{
	static int answer = -1;

	if (answer < 0)
		answer = isatty(STDOUT_FILENO);
	return answer;
}

bool out_unicode(void)
{
	static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};

	array_foreach(variable, variables) {
		const char *locale = getenv(*variable);

		if (!isempty(locale))
			return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	}
	return false;
}

size_t out_width(void)
{
	struct winsize size;
	int64_t width = 80;

	if (parse_int(getenv("COLUMNS") ?: "", &width) < 0 && out_is_terminal() &&
	    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
		width = size.ws_col;
	return (size_t)MIN(MAX(width, 40), 120);
}

static void clear_progress(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

static void put(const char *s)
{
	clear_progress();
	note_write(fputs(s, stdout));
}

/* Prints text that is already clean, and keeps track of the column. */
static void put_clean(const char *s)
{
	const char *line = strrchr(s, '\n');

	put(s);
	if (line) {
		column = 0;
		s = line + 1;
	}
	column += text_width(s, strlen(s));
}

static void put_styled(enum style style, const char *text)
{
	static const char *const codes[] = {
		[STYLE_BOLD] = "\033[1m",  [STYLE_DIM] = "\033[2m",  [STYLE_GOOD] = "\033[32m",
		[STYLE_WARN] = "\033[33m", [STYLE_BAD] = "\033[31m", [STYLE_ACCENT] = "\033[36m",
	};
	AUTOFREE char *clean = text_clean(text);
	const bool coloured = style != STYLE_PLAIN && out_is_terminal() &&
			      isempty(getenv("NO_COLOR")) && !streq(getenv("TERM"), "dumb");

	if (coloured)
		put(codes[style]);
	put_clean(clean);
	if (coloured)
		put("\033[0m");
}

void out(const char *format, ...)
{
	FORMATTED(text);
	put_styled(STYLE_PLAIN, text);
}

void out_styled(enum style style, const char *format, ...)
{
	FORMATTED(text);
	put_styled(style, text);
}

void out_heading(const char *format, ...)
{
	FORMATTED(text);
	out("\n");
	put_styled(STYLE_BOLD, text);
	out("\n");
}

void out_wrap(const char *label, const char *format, ...)
{
	FORMATTED(text);
	AUTOFREE char *line = text_line(text, 0);
	CLEANUP(strbuf_done) struct strbuf b = {0};

	put_styled(STYLE_PLAIN, label);

	const size_t width = out_width();
	const size_t indent = column <= width / 2 ? column : 4;
	size_t at = column;

	for (const char *word = line; *word;) {
		const size_t len = strcspn(word, " "), needs = text_width(word, len);

		if (at > indent && at + (word > line) + needs > width) {
			strbuf_printf(&b, "\n%*s", (int)indent, "");
			at = indent;
		} else if (word > line) {
			strbuf_putc(&b, ' ');
			at++;
		}
		strbuf_add(&b, word, len);
		at += needs;
		word += len + (word[len] == ' ');
	}
	strbuf_putc(&b, '\n');
	put_clean(b.data);
}

static void put_json(cJSON *document, bool indented)
{
	json_mask(document);

	AUTOFREE char *text = json_format(document, indented);

	put(text);
	put("\n");
}

void out_json(cJSON *document)
{
	put_json(document, true);
}

void out_json_line(cJSON *document)
{
	put_json(document, false);
	out_flush();
}

void out_json_list(cJSON *document, const char *key, size_t n,
		   cJSON *(*make_item)(size_t index, const void *context), const void *context)
{
	json_add_array(document, key);
	json_mask(document);

	AUTOFREE char *head = json_format(document, true);

	*strrchr(head, ']') = '\0';
	put(head);
	for (size_t i = 0; i < n && !write_errno; i++) {
		AUTOJSON cJSON *item = make_item(i, context);

		json_mask(item);

		AUTOFREE char *text = json_format(item, false);

		put(i ? ",\n    " : "\n    ");
		put(text);
	}
	put(n ? "\n  ]\n}\n" : "]\n}\n");
}

void out_notice(const char *format, ...)
{
	FORMATTED(text);
	AUTOFREE char *line = text_line(text, 0);

	clear_progress();
	out_flush();
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

void out_progress(const char *format, ...)
{
	if (!isatty(STDERR_FILENO))
		return;

	FORMATTED(text);
	AUTOFREE char *line = text_line(text, out_width() - 1);

	out_flush();
	fprintf(stderr, "\r%s\033[K", line);
	progress_shown = *line != '\0';
}

enum style status_style(enum status status)
{
	static const enum style styles[] = {STYLE_GOOD, STYLE_WARN, STYLE_BAD, STYLE_WARN};

	return styles[status];
}
