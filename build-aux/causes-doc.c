/* Prints docs/causes.md from the table that the programs use. */
#include <stdio.h>

#include "report/cause.h"

static void cell(const char *text)
{
	putchar(' ');
	for (; *text; text++)
		printf("%s%c", *text == '|' || *text == '<' || *text == '*' ? "\\" : "", *text);
	fputs(" |", stdout);
}

int main(void)
{
	puts("# Causes\n\n"
	     "Every name that `findings[].cause` can have. `make causes` writes this page from\n"
	     "`common/report/causes/`, and `llamavet journal --explain CAUSE` prints one row. A\n"
	     "finding usually has a more exact fix than the general one here, and may be more or less\n"
	     "severe.\n\n"
	     "| Cause | Severity | Meaning | Fix |\n"
	     "| --- | --- | --- | --- |");
	for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
		const struct cause_info *info = &cause_table[cause];

		printf("| `%s` | %s |", info->name, status_name(info->severity));
		cell(info->meaning);
		cell(info->fix);
		putchar('\n');
	}
	return fflush(stdout) != 0;
}
