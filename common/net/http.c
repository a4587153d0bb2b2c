/* Runs one transfer on libcurl's multi interface, which lets the limits and Ctrl-C act on time. */
#include "net/http.h"

#include "base/interrupt.h"
#include "net/curl.h"

/* A signal wakes only one thread, so the others look this often. */
#define POLL_INTERVAL (100 * MSEC)
#define RECEIVE_BUFFER (256 * KIB)
#define MAX_HEADERS 1000

struct transfer {
	const struct http_request *request;
	struct http_response *response;
	CURL *easy;
	CURLM *multi;
	struct curl_slist *headers;
	usec_t timeout;
	int64_t max_bytes;
	usec_t last_heard;
	bool stopped; /* by on_data */
	bool too_large;
};

static void transfer_done(struct transfer *t)
{
	if (!t->easy)
		return;
	libcurl.multi_remove_handle(t->multi, t->easy);
	libcurl.easy_cleanup(t->easy);
	libcurl.multi_cleanup(t->multi);
	libcurl.slist_free_all(t->headers);
}

static size_t on_header(char *data, size_t size, size_t len, void *context)
{
	struct transfer *t = context;
	struct http_response *response = t->response;
	AUTOFREE char *copy = xstrndup(data, size * len);
	const char *line = strip(copy);
	long status = 0;

	t->last_heard = clock_monotonic();
	if (startswith(line, "HTTP/")) {
		/* A redirect or a 1xx answer may have come before. */
		if (response->status / 100 == 3)
			strv_extend(&response->redirect_headers, response->headers.items);
		strv_done(&response->headers);
		libcurl.easy_getinfo(t->easy, CURLINFO_RESPONSE_CODE, &status);
		response->status = (int)status;
		response->headers_at = t->last_heard;
	} else if (*line && response->headers.n < MAX_HEADERS) {
		strv_push(&response->headers, line);
	}
	return len;
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
	struct transfer *t = context;
	struct http_response *response = t->response;
	const size_t len = MIN(size * count, (size_t)(t->max_bytes - response->bytes));

	response->bytes += (int64_t)len;
	if (t->request->on_data)
		t->stopped = !t->request->on_data(response, data, len, t->request->context);
	else
		strbuf_add(&response->body, data, len);
	t->too_large = len < size * count;
	t->last_heard = clock_monotonic();
	return t->stopped ? 0 : len;
}

static void add_header(struct transfer *t, const char *line)
{
	t->headers = must_exist(libcurl.slist_append(t->headers, line));
}

static void set_headers(struct transfer *t)
{
	bool typed = false;

	for (const char *const *line = t->request->headers; line && *line; line++) {
		typed |= strncasecmp(*line, "Content-Type:", strlen("Content-Type:")) == 0;
		add_header(t, *line);
	}
	if (t->request->body && !typed)
		add_header(t, "Content-Type: application/json");
	/* Without this a large body waits for a "100 Continue" that some servers never send. */
	add_header(t, "Expect:");
	libcurl.easy_setopt(t->easy, CURLOPT_HTTPHEADER, t->headers);
}

static void set_options(struct transfer *t)
{
	const struct http_request *request = t->request;
	const char *method = request->method ? request->method : request->body ? "POST" : "GET";
	const bool reads = streq(method, "GET") || streq(method, "HEAD");

	if (reads) {
		libcurl.easy_setopt(t->easy, CURLOPT_FOLLOWLOCATION, 1L);
		libcurl.easy_setopt(t->easy, CURLOPT_NOBODY, (long)streq(method, "HEAD"));
	} else {
		libcurl.easy_setopt(t->easy, CURLOPT_POSTFIELDS,
				    request->body ? request->body : "");
		libcurl.easy_setopt(t->easy, CURLOPT_CUSTOMREQUEST, method);
	}
	libcurl.easy_setopt(t->easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER);
	libcurl.easy_setopt(t->easy, CURLOPT_HEADERFUNCTION, on_header);
	libcurl.easy_setopt(t->easy, CURLOPT_HEADERDATA, t);
	libcurl.easy_setopt(t->easy, CURLOPT_WRITEFUNCTION, on_body);
	libcurl.easy_setopt(t->easy, CURLOPT_WRITEDATA, t);
	set_headers(t);
}

static bool was_connected(const struct transfer *t)
{
	long sent = 0;

	libcurl.easy_getinfo(t->easy, CURLINFO_REQUEST_SIZE, &sent);
	return sent > 0;
}

/* How long the transfer may still wait, or an error once a limit has run out. */
static int64_t time_left(const struct transfer *t, struct error *err)
{
	const usec_t now = clock_monotonic();
	const usec_t idle_timeout = t->request->idle_timeout;
	const usec_t total = t->timeout - (now - t->response->started);
	const usec_t idle = idle_timeout > 0 ? idle_timeout - (now - t->last_heard) : total;

	if (MIN(total, idle) > 0)
		return MIN(total, idle);
	if (!was_connected(t))
		return error_set(err, -ECONNREFUSED, "no connection after %s",
				 FMT_DURATION(total <= 0 ? t->timeout : idle_timeout));
	if (total <= 0)
		return error_set(err, -ETIMEDOUT, "%s after %s",
				 t->response->status ? "not finished" : "no answer",
				 FMT_DURATION(t->timeout));
	return error_set(err, -ETIME, "silent for %s", FMT_DURATION(idle_timeout));
}

static int conclude(const struct transfer *t, struct error *err)
{
	int queued;
	const CURLMsg *message = libcurl.multi_info_read(t->multi, &queued);
	const CURLcode code = message ? message->data.result : CURLE_FAILED_INIT;

	if (t->stopped || code == CURLE_OK)
		return 0;
	if (t->too_large)
		return error_set(err, -EFBIG, "the answer is over the limit of %s",
				 FMT_BYTES(t->max_bytes));
	return libcurl_error(t->easy, code, err);
}

static int run(struct transfer *t, struct error *err)
{
	t->multi = must_exist(libcurl.multi_init());
	libcurl.multi_add_handle(t->multi, t->easy);
	t->last_heard = t->response->started = clock_monotonic();
	while (!interrupted()) {
		int running = 0;

		libcurl.multi_perform(t->multi, &running);
		if (!running)
			return conclude(t, err);

		const int64_t left = time_left(t, err);

		if (left < 0)
			return (int)left;
		libcurl.multi_poll(t->multi, NULL, 0, (int)howmany(MIN(left, POLL_INTERVAL), MSEC),
				   NULL);
	}
	return error_set(err, -EINTR, "interrupted");
}

static int64_t limit_or(int64_t limit, int64_t fallback)
{
	return limit < 0 ? INT64_MAX : limit ? limit : fallback;
}

int http_call(const struct http_request *request, struct http_response *response, struct error *err)
{
	CLEANUP(transfer_done)
	struct transfer t = {
		.request = request,
		.response = response,
		.timeout = limit_or(request->timeout, HTTP_DEFAULT_TIMEOUT),
		.max_bytes = limit_or(request->max_bytes, HTTP_DEFAULT_MAX_BYTES),
	};
	int r = libcurl_open(request->url, request->token, &t.easy, err);

	if (r < 0)
		return r;
	set_options(&t);
	r = run(&t, err);
	return r < 0 ? error_wrap(err, r, "%s", request->url) : 0;
}

void http_response_done(struct http_response *response)
{
	strv_done(&response->headers);
	strv_done(&response->redirect_headers);
	strbuf_done(&response->body);
	*response = (struct http_response){0};
}

static const char *find_header(const struct strv *headers, const char *name)
{
	const size_t len = strlen(name);

	vec_foreach(line, headers)
		if (strncasecmp(*line, name, len) == 0 && (*line)[len] == ':')
			return *line + len + 1 + strspn(*line + len + 1, " \t");
	return NULL;
}

const char *http_header(const struct http_response *response, const char *name)
{
	return find_header(&response->headers, name);
}

const char *http_redirect_header(const struct http_response *response, const char *name)
{
	return find_header(&response->redirect_headers, name);
}
