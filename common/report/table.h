/* Tables and trees, on libsmartcols. Cells are cleaned and kept to one line. */
#pragma once

#include "base/macro.h"

struct libscols_table;
struct libscols_line;

/*
 * Takes the column titles, then NULL. A title may begin with marks: '>' aligns right, '~' is cut
 * to fit the width, '+' is folded to fit it, and '^' draws the tree. With no title but marks in any
 * column, there is no header line.
 */
struct libscols_table *table_new(const char *title, ...) SENTINEL;

/* Takes one string for each column; NULL is an empty cell. parent is NULL outside a tree. */
struct libscols_line *table_row(struct libscols_table *table, struct libscols_line *parent, ...);

/* Prints nothing if there are no rows. */
void table_print(struct libscols_table *table, size_t indent);

void table_free(struct libscols_table *table);
DEFINE_CLEANUP(struct libscols_table *, table_free)
#define AUTOTABLE CLEANUP(table_freep)
