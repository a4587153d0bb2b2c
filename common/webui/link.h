/* What people paste to name a chat: a share link, a chat link or a bare id. */
#pragma once

#include "base/error.h"

struct link {
	char *id;   /* a share token or a chat's id; the sources tell which */
	char *base; /* the URL before /s/ or /c/; NULL for a bare id */
};

/* Takes the link out of quotes, brackets and surrounding words, and drops its query. */
int link_parse(const char *text, struct link *ret, struct error *err);
void link_done(struct link *link);
