/* SHA-256 of model files, and the digests that downloaders leave beside them. */
#pragma once

#include "base/error.h"

#define SHA256_HEX 64

/* Lower-case hex; empty if unknown. */
struct digest {
	char hex[SHA256_HEX + 1];
};

/* Takes exactly `len` characters as a digest, in either case. False leaves *ret alone. */
bool digest_parse(const char *text, size_t len, struct digest *ret);

/* A hash of the start of a file. All zeroes is that of no bytes. */
struct sha256 {
	struct evp_md_ctx_st *context;
	void *buffer;
	int64_t done;
};

/* Extends the hash to the first `end` bytes of the file. It comes before any sha256_finish(). */
int sha256_extend(struct sha256 *hash, int fd, const char *path, int64_t end, struct error *err);
void sha256_finish(struct sha256 *hash, struct digest *ret);
void sha256_done(struct sha256 *hash);

/* Hears how far the work on a file has got. May be NULL wherever it is asked for. */
typedef void progress_fn(const char *verb, const char *path, int64_t done, int64_t total);

int sha256_file(const char *path, progress_fn *progress, struct digest *ret, struct error *err);

/* Notes the digest in an extended attribute, where the file system has those. */
void digest_remember(int fd, const struct digest *digest);

/* Looks for the digest that the file should have. Returns where it was found, or NULL. */
const char *digest_recall(const char *path, struct digest *ret);
