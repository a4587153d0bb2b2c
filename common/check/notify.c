/* Posts the news to a webhook. What cannot be delivered waits in the state for the next run. */
#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "check/show.h"
#include "net/http.h"
#include "net/url.h"

/* Discord takes 2,000 characters, and ntfy makes an attachment of more than 4,096 bytes. */
#define MAX_MESSAGE 1800
#define MAX_OUTBOX (256 * KIB)

/* A model's name comes from a chat, and must not turn into a link or call a whole channel. */
static void fill_slack(cJSON *document, const char *text)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};

	for (; *text; text++)
		if (strchr("&<>", *text))
			strbuf_puts(&b, *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;");
		else
			strbuf_putc(&b, *text);
	json_add_string(document, "text", strbuf_str(&b));
	json_add_bool(document, "mrkdwn", false);
}

static void fill_discord(cJSON *document, const char *text)
{
	json_add_string(document, "content", text);
	json_add_array(json_add_object(document, "allowed_mentions"), "parse");
}

/* The services that want JSON, by their domains. The rest get plain text. */
static const struct {
	const char *domain;
	void (*fill)(cJSON *document, const char *text);
} json_hooks[] = {
	{".hooks.slack.com", fill_slack},
	{".discord.com", fill_discord},
	{".discordapp.com", fill_discord},
};

char *check_webhook_json(const char *url, const char *title, const char *text)
{
	AUTOFREE char *host = url_host(url), *dotted = xasprintf(".%s", host ?: "");

	array_foreach(hook, json_hooks)
		if (endswith(dotted, hook->domain)) {
			AUTOJSON cJSON *document = must_exist(cJSON_CreateObject());
			AUTOFREE char *titled = xasprintf("%s\n%s", title, text);

			hook->fill(document, titled);
			return json_format(document, false);
		}
	return NULL;
}

static int post(const char *url, const char *text, usec_t timeout, struct error *err)
{
	char name[HOST_NAME_MAX + 1] = "";

	gethostname(name, sizeof(name) - 1);

	AUTOFREE char *machine = text_line(name, 0);
	AUTOFREE char *title = xasprintf("llamavet on %s", machine);
	AUTOFREE char *header = xasprintf("Title: %s", title);
	AUTOFREE char *json = check_webhook_json(url, title, text);
	const char *const headers[] = {
		"Content-Type: text/plain; charset=utf-8", header,
		strstr(text, "CRITICAL: ") ? "Priority: high" : "Priority: default", NULL};
	const struct http_request request = {url, .body = json ?: text,
					     .headers = json ? NULL : headers, .timeout = timeout};

	return http_json(&request, NULL, NULL, err);
}

/* The length of the next message: whole lines, unless one alone is too long. */
static size_t next_message(const char *text)
{
	size_t len = strnlen(text, MAX_MESSAGE);
	const char *newline = memrchr(text, '\n', len);

	while ((text[len] & 0xc0) == 0x80 && len > 1)
		len--;
	return newline ? (size_t)(newline + 1 - text) : len;
}

int check_notify(struct check *check, const char *url, struct error *err)
{
	AUTOFREE char *news = check_news_text(check);
	AUTOFREE char *outbox =
		xasprintf("%s%s", json_string(check->state.data, "outbox") ?: "", news);
	const char *rest = outbox;
	int r = 0;

	while (*rest && r == 0) {
		AUTOFREE char *message = xstrndup(rest, next_message(rest));

		r = post(url, message, MAX(check->deadline - clock_monotonic(), MSEC), err);
		rest += r == 0 ? strlen(message) : 0;
	}
	while (strlen(rest) > MAX_OUTBOX)
		rest += next_message(rest);
	json_set(check->state.data, "outbox", cJSON_CreateString(rest));
	return r;
}
