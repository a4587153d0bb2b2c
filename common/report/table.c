#include "report/table.h"

#include <libsmartcols.h>

#include "base/str.h"
#include "base/text.h"
#include "report/out.h"

static int column_flags(const char **title)
{
	static const char marks[] = ">~+^";
	static const int flags[] = {SCOLS_FL_RIGHT, SCOLS_FL_TRUNC, SCOLS_FL_WRAP, SCOLS_FL_TREE};
	int result = 0;

	for (const char *mark; **title && (mark = strchr(marks, **title)); (*title)++)
		result |= flags[mark - marks];
	return result;
}

struct libscols_table *table_new(const char *title, ...)
{
	struct libscols_table *table = must_exist(scols_new_table());
	bool titled = false;
	va_list ap;

	va_start(ap, title);
	for (; title; title = va_arg(ap, const char *)) {
		const int flags = column_flags(&title);

		must_exist(scols_table_new_column(table, title, 0, flags));
		titled |= *title != '\0';
	}
	va_end(ap);
	scols_table_enable_noheadings(table, !titled);
	scols_table_enable_ascii(table, !out_unicode());
	scols_table_set_column_separator(table, "  ");
	return table;
}

struct libscols_line *table_row(struct libscols_table *table, struct libscols_line *parent, ...)
{
	struct libscols_line *line = must_exist(scols_table_new_line(table, parent));
	va_list ap;

	va_start(ap, parent);
	for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
		const char *cell = va_arg(ap, const char *);

		if (cell && scols_line_refer_data(line, i, text_line(cell, 0)) < 0)
			must_exist(NULL);
	}
	va_end(ap);
	return line;
}

static bool can_shrink(struct libscols_table *table)
{
	for (size_t i = 0; i < scols_table_get_ncols(table); i++)
		if (scols_column_get_flags(scols_table_get_column(table, i)) &
		    (SCOLS_FL_TRUNC | SCOLS_FL_WRAP))
			return true;
	return false;
}

void table_print(struct libscols_table *table, size_t indent)
{
	AUTOFREE char *text = NULL;

	if (scols_table_is_empty(table))
		return;
	scols_table_set_termforce(table, can_shrink(table) ? SCOLS_TERMFORCE_ALWAYS
							   : SCOLS_TERMFORCE_NEVER);
	scols_table_set_termwidth(table, out_width() - indent);
	scols_print_table_to_string(table, &text);
	for (char *rest = must_exist(text); !isempty(rest);) {
		const char *line = strsep(&rest, "\n");
		size_t len = strlen(line);

		while (len && line[len - 1] == ' ')
			len--;
		out("%*s%.*s\n", (int)indent, "", (int)len, line);
	}
}

void table_free(struct libscols_table *table)
{
	scols_unref_table(table);
}
