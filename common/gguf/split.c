/* The names of a split model's files, as llama.cpp derives them. */
#include "gguf/split.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define PATTERN "-#####-of-#####.gguf"

bool gguf_split_parse(const char *path, struct gguf_split *ret)
{
	size_t len = strlen(path);
	const char *tail;
	struct gguf_split split;

	*ret = (struct gguf_split){.prefix_len = len, .number = 1, .count = 1};
	if (len <= strlen(PATTERN))
		return false;
	split.prefix_len = len - strlen(PATTERN);
	tail = path + split.prefix_len;
	for (size_t i = 0; tail[i]; i++)
		if (PATTERN[i] == '#' ? !isdigit((unsigned char)tail[i]) : PATTERN[i] != tail[i])
			return false;
	split.number = (unsigned)strtoul(tail + strlen("-"), NULL, 10);
	split.count = (unsigned)strtoul(tail + strlen("-#####-of-"), NULL, 10);
	if (split.number == 0 || split.number > split.count)
		return false;
	*ret = split;
	return true;
}

char *gguf_split_path(const char *path, unsigned number)
{
	struct gguf_split split;

	if (!gguf_split_parse(path, &split))
		return xstrdup(path);
	return xasprintf("%.*s-%05u-of-%05u.gguf", (int)split.prefix_len, path, number,
			 split.count);
}
