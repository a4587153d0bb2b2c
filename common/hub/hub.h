/* Hugging Face, or the mirror that HF_ENDPOINT names, and patient requests to it or any server. */
#pragma once

#include "base/settings.h"
#include "net/http.h"

#define HUB_DEFAULT_ENDPOINT "https://huggingface.co"
#define HUB_DEFAULT_CONNECTIONS 8
#define HUB_MAX_CONNECTIONS 16
#define HUB_MAX_FILE_BYTES (16384 * GIB)
#define HUB_DEFAULT_RETRIES 8
#define HUB_DEFAULT_STALL (30 * SEC)

struct hub {
	char *endpoint;
	char *token; /* or NULL */
	int64_t connections;
	int64_t retries; /* in a row, with no byte gained */
	usec_t stall;	 /* the silence after which a connection is given up */
	/* Optional: hears of long waits and of fresh starts, possibly on another thread. */
	void (*notice)(const char *text);
};

/* Finds the endpoint and the token. The other members are the caller's to set. */
int hub_open(struct hub *hub, const struct settings *settings, struct error *err);
void hub_done(struct hub *hub);

void hub_notice(const struct hub *hub, const char *format, ...) PRINTF(2, 3);

/* A GET without limits on its length, which carries the token only if the URL is the hub's. */
struct http_request hub_request(const struct hub *hub, const char *url);

/* One try: http_call(), with a status other than 2xx as an error that says what to do. */
int hub_try(const struct hub *hub, const struct http_request *request,
	    struct http_response *response, struct error *err);

/*
 * After the try that ended with `code` became failure number `failures` in a row: how long to
 * wait before the next. If there should be none, returns `code`, and may add to the message.
 */
usec_t hub_pause(const struct hub *hub, int code, const struct http_response *response,
		 int64_t failures, struct error *err);

/*
 * hub_try() until it succeeds or hub_pause() says to stop. Once on_data has had some of a good
 * answer, that is a success: it is for the caller to ask for the rest.
 */
int hub_call(const struct hub *hub, const struct http_request *request,
	     struct http_response *response, struct error *err);
