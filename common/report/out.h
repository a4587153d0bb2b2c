/*
 * The one way to standard output and standard error. All text passes through text_clean(), so
 * neither a secret nor an escape sequence gets out. A newline does: put text from outside through
 * out_wrap(), a table or text_line() to keep it from starting a line of its own.
 */
#pragma once

#include "base/json.h"
#include "report/cause.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_GOOD,
	STYLE_WARN,
	STYLE_BAD,
	STYLE_ACCENT,
};

/* Sets up the character set, and the check at exit that turns a failed write into status 3. */
void out_init(void);

void out(const char *format, ...) PRINTF(1, 2);
/* In colour on a terminal, unless NO_COLOR is set. */
void out_styled(enum style style, const char *format, ...) PRINTF(2, 3);
/*
 * A paragraph and its newline, folded to out_width(). The label goes first, and later lines are
 * indented as far: out_wrap("  Fix: ", …). Text already on the line counts as part of the label.
 */
void out_wrap(const char *label, const char *format, ...) PRINTF(2, 3);
/* A blank line and a bold title. */
void out_heading(const char *format, ...) PRINTF(1, 2);

/* Masks the document's secrets in place and prints it: indented, or as one flushed line. */
void out_json(cJSON *document);
void out_json_line(cJSON *document);
/* out_json() with one more member: a long array, made and printed one item at a time. */
void out_json_list(cJSON *document, const char *key, size_t n,
		   cJSON *(*make_item)(size_t index, const void *context), const void *context);

/* "program: message" on one line of standard error. */
void out_notice(const char *format, ...) PRINTF(1, 2);
/* Rewrites one line of standard error, if that is a terminal. An empty text clears it. */
void out_progress(const char *format, ...) PRINTF(1, 2);

/* Flushes. False means that the reader has gone or the disk is full, so a loop should stop. */
bool out_flush(void);

/* $COLUMNS, else the terminal's width, else 80; from 40 to 120. */
size_t out_width(void);
/* Whether the user's locale shows bars and tree lines beyond ASCII. */
bool out_unicode(void);
bool out_is_terminal(void);

enum style status_style(enum status status);
