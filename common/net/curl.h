/* libcurl for http.c, loaded at first use because linking it costs every run milliseconds. */
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/dynlib.h"

#define LIBCURL_FUNCTIONS(X)   \
	X(global_init)         \
	X(easy_init)           \
	X(easy_setopt)         \
	X(easy_getinfo)        \
	X(easy_strerror)       \
	X(easy_cleanup)        \
	X(slist_append)        \
	X(slist_free_all)      \
	X(multi_init)          \
	X(multi_add_handle)    \
	X(multi_remove_handle) \
	X(multi_perform)       \
	X(multi_poll)          \
	X(multi_info_read)     \
	X(multi_cleanup)

/* After libcurl_open(), libcurl.easy_init() is curl_easy_init(), and so on. */
extern struct libcurl {
#define X(name) __typeof__(curl_##name) *(name);
	LIBCURL_FUNCTIONS(X)
#undef X
} libcurl;

/*
 * A new handle for the URL with the project's rules in force: http and https only, no proxy for
 * loopback, and no redirects until CURLOPT_FOLLOWLOCATION is set. The token, unless NULL, is sent
 * as a bearer token to the URL's own scheme, host and port and nowhere else.
 */
int libcurl_open(const char *url, const char *token, CURL **ret, struct error *err);

/* Says in plain words why a transfer failed, and returns the errno that net/http.h lists. */
int libcurl_error(CURL *easy, CURLcode code, struct error *err);
