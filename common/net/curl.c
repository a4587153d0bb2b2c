/* Loads libcurl, and holds the options and the error wording that every transfer shares. */
#include "net/curl.h"

#include <pthread.h>

#include "base/str.h"
#include "net/url.h"

#define CONNECT_SECONDS 10L
#define MAX_REDIRECTS 10L

struct libcurl libcurl;

static struct {
	int code;
	struct error err;
} loaded;

static void load(void)
{
#define X(name) {"curl_" #name, &libcurl.name},
	static const struct dynlib_symbol symbols[] = {LIBCURL_FUNCTIONS(X){0}};
#undef X

	loaded.code = dynlib_load("libcurl.so.4", symbols, &loaded.err);
	if (loaded.code == 0 && libcurl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		loaded.code = error_set(&loaded.err, -ELIBBAD, "libcurl cannot start");
}

static int libcurl_load(struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return loaded.code < 0 ? error_set(err, loaded.code, "%s", loaded.err.message) : 0;
}

int libcurl_open(const char *url, const char *token, CURL **ret, struct error *err)
{
	AUTOFREE char *host = url_host(url);

	if (!host)
		return error_set(err, -EINVAL, "'%s' is not an http or https URL", url);
	if (token && strpbrk(token, "\r\n"))
		return error_set(err, -EINVAL, "the token for %s has a line break in it", host);

	const int r = libcurl_load(err);

	if (r < 0)
		return r;

	CURL *easy = must_exist(libcurl.easy_init());

	libcurl.easy_setopt(easy, CURLOPT_URL, url);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
	libcurl.easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
#else
	libcurl.easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
	libcurl.easy_setopt(easy, CURLOPT_USERAGENT, "llamavet/" VERSION);
	libcurl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	libcurl.easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	/* A connection that is kept across a redirect also keeps its copy of the CA store. */
	libcurl.easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
	libcurl.easy_setopt(easy, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
	libcurl.easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	if (url_is_loopback(url))
		libcurl.easy_setopt(easy, CURLOPT_NOPROXY, host);
	if (!isempty(token)) {
		libcurl.easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		libcurl.easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, token);
	}
	*ret = easy;
	return 0;
}

int libcurl_error(CURL *easy, CURLcode code, struct error *err)
{
	static const struct {
		CURLcode code;
		int error;
		const char *text; /* NULL for libcurl's own */
	} kinds[] = {
		{CURLE_COULDNT_RESOLVE_HOST, -ECONNREFUSED, "no such host"},
		{CURLE_COULDNT_RESOLVE_PROXY, -ECONNREFUSED},
		/* The only limit that libcurl itself keeps is the one on connecting. */
		{CURLE_OPERATION_TIMEDOUT, -ECONNREFUSED, "the connection timed out"},
		{CURLE_SSL_CONNECT_ERROR, -ECONNREFUSED, "the TLS handshake failed"},
		{CURLE_PEER_FAILED_VERIFICATION, -ECONNREFUSED,
		 "the server's certificate is not trusted"},
		{CURLE_GOT_NOTHING, -ECONNRESET, "the connection was closed without an answer"},
		{CURLE_PARTIAL_FILE, -ECONNRESET, "the connection was closed in mid-answer"},
		{CURLE_RECV_ERROR, -ECONNRESET, "the connection broke"},
		{CURLE_SEND_ERROR, -ECONNRESET, "the connection broke while sending"},
		{CURLE_HTTP2_STREAM, -ECONNRESET, "the HTTP/2 stream was reset"},
		{CURLE_UNSUPPORTED_PROTOCOL, -EPROTO,
		 "the answer is not HTTP, or leads away from it"},
		{CURLE_URL_MALFORMAT, -EINVAL},
	};
	long os_error = 0;

	if (code == CURLE_COULDNT_CONNECT) {
		libcurl.easy_getinfo(easy, CURLINFO_OS_ERRNO, &os_error);
		return error_set(err, -ECONNREFUSED, "%s",
				 os_error ? strerror((int)os_error) : "cannot connect");
	}
	array_foreach(kind, kinds)
		if (kind->code == code)
			return error_set(err, kind->error, "%s",
					 kind->text ? kind->text : libcurl.easy_strerror(code));
	return error_set(err, -EPROTO, "%s", libcurl.easy_strerror(code));
}
