/* What the user asked for: a repository, a quant or a file in one, or some other server's URL. */
#pragma once

#include "base/error.h"

struct target {
	char *repo;	/* ORG/REPO; NULL for another server's file */
	char *revision; /* set with repo */
	char *choice;	/* a quant, or a path in the repository; NULL for the whole of it */
	char *url;	/* set without repo, and for a link to a file's bytes at the endpoint */
};

/* Takes ORG/REPO[@REVISION][:CHOICE], a link to the hub at `endpoint` or its home, or any URL. */
int target_parse(const char *typed, const char *endpoint, struct target *ret, struct error *err);
void target_done(struct target *target);

/* The file name that a URL ends in, decoded. The caller frees it. */
char *url_file_name(const char *url);

/* Whether a path from a server stays below wherever it is joined to, and is fit to be a name. */
bool path_is_harmless(const char *path);
