/* http and https URLs. Nothing here loads libcurl. Every string returned is the caller's. */
#pragma once

#include "base/error.h"

/*
 * A server's address as people type it, made ready for url_join(): "host:8080" gets "http://",
 * and a query, trailing slashes and a trailing "/v1" go. Other schemes are -EINVAL.
 */
int url_base(const char *typed, char **ret, struct error *err);

/* base and path with exactly one slash between them. */
char *url_join(const char *base, const char *path);

/* Percent-encodes all but letters, digits, "-._~" and the characters in keep, such as "/". */
char *url_escape(const char *s, const char *keep);

/* The host in lower case, without an IPv6 address's brackets; NULL if this is no http(s) URL. */
char *url_host(const char *url);

/* The port, written or implied; -EINVAL if this is no http(s) URL. */
int url_port(const char *url);

/* Whether scheme, host and port agree, so that a token for one may go to the other. */
bool url_same_origin(const char *a, const char *b);

/* Whether the URL names this machine by a loopback or wildcard address, or as localhost. */
bool url_is_loopback(const char *url);
