/* One HTTP call, with limits on its time, its silences and its size. Threads may call at once. */
#pragma once

#include "base/json.h"
#include "base/str.h"

#define HTTP_DEFAULT_TIMEOUT (10 * SEC)
#define HTTP_DEFAULT_MAX_BYTES (64 * MIB)
#define HTTP_UNLIMITED INT64_C(-1)

struct http_response {
	int status;		      /* 0 until the status line has come */
	struct strv headers;	      /* "Name: value" */
	struct strv redirect_headers; /* those of the redirects on the way */
	struct strbuf body;	      /* stays empty if the request has on_data */
	int64_t bytes;		      /* of the body so far */
	usec_t started;		      /* by clock_monotonic(), once libcurl was ready */
	usec_t headers_at;	      /* likewise; 0 if they never came */
};

/* Only url is needed. */
struct http_request {
	const char *url;
	const char *method;	    /* NULL is GET, or POST if there is a body */
	const char *token;	    /* sent as a bearer token */
	const char *body;	    /* JSON, unless headers has a Content-Type */
	const char *const *headers; /* "Name: value", then NULL */
	usec_t timeout;		    /* for the whole call; 0 is the default, or HTTP_UNLIMITED */
	usec_t idle_timeout;	    /* for any silence; 0 is none; on_data may change it */
	int64_t max_bytes;	    /* of the body; 0 is the default, or HTTP_UNLIMITED */

	/* Gets the body piece by piece, whatever the status. Returning false ends the call well. */
	bool (*on_data)(const struct http_response *response, const char *data, size_t len,
			void *context);
	void *context;
};

/*
 * Makes the call. GET and HEAD follow redirects, on which the token stays with its own origin.
 * Returns 0 for a whole answer with any status, or else
 *
 *	-ECONNREFUSED	no connection: refused, no such host, no route, TLS, 10 s of trying
 *	-ETIMEDOUT	timeout ran out
 *	-ETIME		idle_timeout ran out
 *	-ECONNRESET	the connection ended before the answer did
 *	-EFBIG		the body is over max_bytes
 *	-EINTR		interrupted() became true
 *	-EPROTO		the answer is not HTTP
 *	-EINVAL		bad URL or token; -ELIBACC or -ELIBBAD without libcurl
 *
 * with "URL: reason" as the message. The caller zeroes the response, which keeps what came even
 * after a failure.
 */
int http_call(const struct http_request *request, struct http_response *response,
	      struct error *err);
void http_response_done(struct http_response *response);

/* The value of the first header of that name, in any case; NULL if there is none. */
const char *http_header(const struct http_response *response, const char *name);
const char *http_redirect_header(const struct http_response *response, const char *name);

/*
 * What an error body says, on one line: the message of the JSON forms that llama-server,
 * llama-swap and Open WebUI use, a web page's title, or the text itself. NULL if it is blank.
 */
char *http_error_text(const char *body, size_t len);

/*
 * 0 for a 2xx status. Otherwise "URL: HTTP 404: text of the body", and -EACCES for 401 and 403,
 * -ENOENT for 404, -EREMOTEIO for the rest.
 */
int http_check_status(const struct http_request *request, const struct http_response *response,
		      struct error *err);

/*
 * http_call() and http_check_status(), sending body unless it is NULL and parsing the answer
 * unless ret is NULL. An answer that is not JSON is -EBADMSG.
 */
int http_json(const struct http_request *request, const cJSON *body, cJSON **ret,
	      struct error *err);
