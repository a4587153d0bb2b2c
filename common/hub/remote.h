/* One file on a server: what it is now, and whether an answer holds bytes of that same file. */
#pragma once

#include "gguf/sha256.h"
#include "hub/hub.h"

struct remote {
	char *url;
	int64_t size;	      /* 0 until known */
	struct digest sha256; /* from the hub or the user */
	char *version;	      /* what the server tells versions apart by; NULL if nothing */
	bool ranges;	      /* it serves parts of the file */
};

/*
 * Asks for the first bytes and fills in the rest from the answer. Fails with -ESTALE if that
 * contradicts the size or the digest already there, and with -EBADMSG if it is no model's start:
 * a web page, an LFS pointer or nothing.
 */
int remote_probe(const struct hub *hub, struct remote *remote, struct error *err);
void remote_done(struct remote *remote);

/* What a partial download must share with the file to be continued; NULL if nothing would do. */
const char *remote_identity(const struct remote *remote);

/* The request header for the bytes from `from` up to `to`. The caller frees it. */
char *range_header(int64_t from, int64_t to);

/*
 * Where in the file the body of a 2xx answer starts. -ESTALE if it is of another version of the
 * file, and -EPROTO if it does not reach back to `wanted`.
 */
int64_t remote_body_offset(const struct remote *remote, const struct http_response *response,
			   int64_t wanted, struct error *err);
