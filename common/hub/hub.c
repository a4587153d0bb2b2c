/* Who gets the token, what the hub's refusals mean, and when to try again. */
#include "hub/hub.h"

#include <time.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/secret.h"
#include "net/url.h"

#define FIRST_PAUSE (100 * MSEC)
#define LONGEST_PAUSE (30 * SEC)
#define THROTTLED_PAUSE SEC
#define NOTICED_PAUSE (2 * SEC)
/* The hub counts requests over five minutes. */
#define MAX_WAIT (15 * MINUTE)
/* A server that has not answered once is more often mistyped than restarting. */
#define FIRST_CONTACT_RETRIES 2

/* Where `hf auth login` keeps the token. */
static char *stored_token(void)
{
	const char *named = getenv("HF_TOKEN_PATH"), *home = getenv("HF_HOME");
	AUTOFREE char *path = NULL;
	AUTOFREE char *text = NULL;

	if (!isempty(named))
		path = xstrdup(named);
	else if (!isempty(home))
		path = path_join(home, "token");
	else
		path = path_in_xdg("XDG_CACHE_HOME", ".cache", "huggingface/token");
	return path && file_read_text(path, 4 * KIB, &text, NULL) == 0 ? TAKE(text) : NULL;
}

int hub_open(struct hub *hub, const struct settings *settings, struct error *err)
{
	const char *endpoint = getenv("HF_ENDPOINT");
	const int r =
		url_base(isempty(endpoint) ? HUB_DEFAULT_ENDPOINT : endpoint, &hub->endpoint, err);

	if (r < 0)
		return error_wrap(err, r, "HF_ENDPOINT");
	AUTOFREE char *token = xstrdup(settings->value[SETTING_HF_TOKEN]);

	if (!token && settings_may_discover(settings))
		token = stored_token();
	hub->token = token && *strip(token) ? xstrdup(strip(token)) : NULL;
	secret_register(hub->token);
	return 0;
}

void hub_done(struct hub *hub)
{
	free(hub->endpoint);
	free(hub->token);
}

void hub_notice(const struct hub *hub, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	AUTOFREE char *text = xvasprintf(format, ap);
	va_end(ap);
	if (hub->notice)
		hub->notice(text);
}

struct http_request hub_request(const struct hub *hub, const char *url)
{
	return (struct http_request){
		.url = url,
		.token = url_same_origin(url, hub->endpoint) ? hub->token : NULL,
		.timeout = HTTP_UNLIMITED,
		.idle_timeout = hub->stall,
		.max_bytes = HTTP_UNLIMITED,
	};
}

/* The hub answers 401 for a repository that does not exist, so as not to give private ones away. */
static const char *explain(const struct http_request *request, const struct http_response *response)
{
	const char *code = http_header(response, "X-Error-Code");

	if (streq(code, "GatedRepo"))
		return request->token
			       ? "the repository is gated: accept its terms on its page"
			       : "the repository is gated: accept its terms and set HF_TOKEN";
	if (streq(code, "RevisionNotFound"))
		return "no such revision";
	if (streq(code, "EntryNotFound"))
		return "no such file";
	if (streq(code, "RepoNotFound") || response->status == 401)
		return request->token ? "no such repository, or the token does not open it"
				      : "no such repository, or it is private and needs HF_TOKEN";
	return NULL;
}

int hub_try(const struct hub *hub, const struct http_request *request,
	    struct http_response *response, struct error *err)
{
	int r = http_call(request, response, err);
	const char *reason;

	if (r < 0 && (r == -EINTR || response->status < 400))
		return r;
	r = http_check_status(request, response, err);
	reason = r < 0 && url_same_origin(request->url, hub->endpoint) ? explain(request, response)
								       : NULL;
	return reason ? error_set(err, r, "%s (HTTP %d from %s)", reason, response->status,
				  request->url)
		      : r;
}

/* Retry-After, in seconds or as a date, or else the hub's `RateLimit: "api";r=0;t=55`. */
static usec_t asked_pause(const struct http_response *response)
{
	const char *after = http_header(response, "Retry-After");
	const char *limit = http_header(response, "RateLimit");
	const char *reset = limit && response->status == 429 ? strstr(limit, "t=") : NULL;
	struct tm date = {0};
	int64_t seconds = 0;

	if (after && strptime(after, "%a, %d %b %Y %T GMT", &date))
		seconds = timegm(&date) - clock_now() / SEC;
	else if (after || reset)
		seconds = strtoll(after ?: reset + strlen("t="), NULL, 10);
	return MIN(MAX(seconds, 0), DAY / SEC) * SEC;
}

static bool is_passing(int code, int status)
{
	if (code == -EREMOTEIO)
		return status == 408 || status == 429 || status >= 500;
	return code == -ECONNREFUSED || code == -ECONNRESET || code == -ETIME || code == -EPROTO;
}

usec_t hub_pause(const struct hub *hub, int code, const struct http_response *response,
		 int64_t failures, struct error *err)
{
	const usec_t asked = response->status >= 400 ? asked_pause(response) : 0;
	const usec_t first = response->status == 429 && !asked ? THROTTLED_PAUSE : FIRST_PAUSE;
	const usec_t pause = MAX(asked, MIN(first << MIN(failures - 1, 16), LONGEST_PAUSE));

	if (!is_passing(code, response->status))
		return code;
	if (asked > MAX_WAIT)
		return error_wrap(err, code, "the server asks for a wait of %s",
				  FMT_DURATION(asked));
	if (failures > hub->retries)
		return failures > 1
			       ? error_wrap(err, code, "gave up after %s tries", FMT_INT(failures))
			       : code;
	if (pause >= NOTICED_PAUSE)
		hub_notice(hub, "%s; trying again in %s", err->message, FMT_DURATION(pause));
	return pause;
}

int hub_call(const struct hub *hub, const struct http_request *request,
	     struct http_response *response, struct error *err)
{
	for (int64_t failures = 1;; failures++) {
		const int r = hub_try(hub, request, response, err);

		if (r == 0 ||
		    (r != -EINTR && request->on_data && response->status < 300 && response->bytes))
			return 0;
		if (!response->status && failures > FIRST_CONTACT_RETRIES &&
		    (r == -ECONNREFUSED || r == -ETIME))
			return r;

		const usec_t pause = hub_pause(hub, r, response, failures, err);
		const usec_t until = clock_monotonic() + pause;

		if (pause < 0)
			return r;
		http_response_done(response);
		/* A signal wakes only one thread. */
		while (!interrupted() && clock_monotonic() < until)
			clock_sleep(FIRST_PAUSE);
	}
}
