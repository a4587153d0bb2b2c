/*
 * A position in a header, over a small window of the source. The first failure sticks, and later
 * reads give zeros, so a parser checks once for each record. Private to this folder.
 */
#pragma once

#include "gguf/source.h"

struct cursor {
	const struct gguf_source *source;
	struct gguf_defect *defect;
	int failure;
	uint64_t offset;
	unsigned char *window;
	uint64_t window_start, window_end;
};

void cursor_init(struct cursor *c, const struct gguf_source *source, struct gguf_defect *defect);
void cursor_done(struct cursor *c);

/* Fails the cursor, unless it has failed already, and returns its failure. */
int cursor_malformed(struct cursor *c, const char *format, ...) PRINTF(2, 3);

void cursor_read(struct cursor *c, void *buffer, size_t len);
uint32_t cursor_u32(struct cursor *c);
uint64_t cursor_u64(struct cursor *c);
/* The next `len` bytes and a NUL, for the caller to free. */
char *cursor_dup(struct cursor *c, size_t len);
void cursor_skip(struct cursor *c, uint64_t len);
void cursor_skip_strings(struct cursor *c, uint64_t count);
