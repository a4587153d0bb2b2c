/*
 * The raw answer of an exchange with its timings, one JSON object a line:
 *
 *	{"ms": 12.5, "data": "…"}	for each piece as it came
 *	{"version": 1, "url": …}	at the end: the headers, and the exchange's own members
 *
 * A write that fails shows in ferror().
 */
#pragma once

#include "replay/exchange.h"

struct record {
	FILE *file;    /* NULL keeps nothing */
	char split[4]; /* the start of a character that the last piece cut in two */
	size_t n_split;
};

void record_piece(struct record *r, usec_t time, const char *data, size_t len);
void record_end(struct record *r, const struct exchange *x, const struct strv *headers);
