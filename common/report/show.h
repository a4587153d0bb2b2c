/* Reports as text for people. */
#pragma once

#include "report/report.h"

/* The first line of every program's output: "CRITICAL: …". */
void show_verdict(enum status status, const char *format, ...) PRINTF(2, 3);

/* One finding: its verdict line, summary, evidence and fix. */
void show_finding(const struct finding *f);
/* Its parts: the verdict, times and summary; and lines of evidence, in columns. */
void show_finding_head(const struct finding *f);
void show_evidence(const struct evidence *list, size_t n, int indent);

/* The sources that could not be read, if there are any. */
void show_unread(const struct report *r);

/*
 * Sorts and prints the findings, or without any the verdict with the text given, and then the
 * unread sources. Returns the exit code.
 */
int show_report(struct report *r, const char *format, ...) PRINTF(2, 3);

/* Prints the error as one line on standard error, and as a document too if json. Returns 3. */
int show_error(const struct error *err, bool json);
