/* Counts with llama-server's /apply-template and /tokenize, and fills a prompt up to a size. */
#include "replay/prompt.h"

#include <math.h>

#include "net/http.h"
#include "net/url.h"

#define MAX_SHARE 2.0
#define MAX_TOKENS (4 * 1000 * 1000)
#define MAX_ROUNDS 8
#define CALL_TIMEOUT (2 * MINUTE)

static int ask_server(const struct site *site, const char *model, const char *path,
		      const cJSON *body, cJSON **ret, struct error *err)
{
	if (!site->server_url && !site->swap.api.url)
		return error_set(err, -EDESTADDRREQ, "%s", site->swap.api_error.message);

	AUTOFREE char *url = site_server_url(site, model, path);
	const struct http_request call = {
		.url = url, .token = site_server_key(site), .timeout = CALL_TIMEOUT};

	return http_json(&call, body, ret, err);
}

/* The text of a request that has no messages. */
static cJSON *bare_prompt(const cJSON *json)
{
	cJSON *value = json_get(json, "prompt") ?: json_get(json, "input");

	return cJSON_IsString(value) ? value : NULL;
}

int prompt_count(const struct site *site, const struct request *request, int64_t *ret,
		 struct error *err)
{
	AUTOJSON cJSON *applied = NULL, *question = cJSON_CreateObject(), *answer = NULL;
	const char *model = request_model(request);
	int r = 0;

	if (json_get(request->json, "messages"))
		r = ask_server(site, model, "/apply-template", request->json, &applied, err);
	if (r < 0)
		return r;

	const cJSON *prompt = bare_prompt(applied ?: request->json);

	if (!prompt)
		return error_set(err, -ENOTSUP, "the request has no messages or prompt to count");
	json_add_string(question, "content", prompt->valuestring);
	json_add_bool(question, "add_special", true);
	r = ask_server(site, model, "/tokenize", question, &answer, err);
	if (r < 0)
		return r;
	if (!cJSON_IsArray(json_get(answer, "tokens")))
		return error_set(err, -EBADMSG, "the server's /tokenize gave no tokens");
	*ret = cJSON_GetArraySize(json_get(answer, "tokens"));
	return 0;
}

int fill_parse(const char *text, struct fill *ret, struct error *err)
{
	AUTOFREE char *number = xstrndup(text, strcspn(text, "%"));
	double value = 0;

	parse_double(strip(number), &value);
	if (endswith(text, "%") && value > 0 && value <= 100 * MAX_SHARE)
		*ret = (struct fill){.share = value / 100};
	else if (!strchr(text, '%') && value >= 1 && value <= MAX_TOKENS && value == floor(value))
		*ret = (struct fill){.tokens = (int64_t)value};
	else
		return error_set(err, -EINVAL,
				 "--fill takes a share up to %.0f%% or a count of tokens up to %s, "
				 "not '%s'",
				 100 * MAX_SHARE, FMT_INT(MAX_TOKENS), text);
	return 0;
}

/* Plain words in an order that does not repeat, and is the same on every run. */
static void add_filler(struct strbuf *b, int64_t words)
{
	static const char *const vocabulary[] = {
		"the",	 "file", "list",  "and",  "value", "time", "of",    "line",
		"table", "to",	 "name",  "data", "in",	   "call", "first", "with",
		"water", "day",	 "house", "road", "light", "long", "new",   "from",
	};
	uint32_t state = 1;

	for (int64_t i = 1; i <= words; i++) {
		state = state * 1664525U + 1013904223U;
		strbuf_puts(b, vocabulary[(state >> 16) % ARRAY_SIZE(vocabulary)]);
		strbuf_puts(b, i == words ? ".\n\n" : i % 12 ? " " : ".\n");
	}
}

static cJSON *text_to_fill(const cJSON *json)
{
	cJSON *text = bare_prompt(json);

	json_foreach(message, json_get(json, "messages"))
		if (streq(json_string(message, "role"), "user"))
			text = message_text_value(message) ?: text;
	return text;
}

static int read_context(const struct site *site, const char *model, int64_t *ret, struct error *err)
{
	AUTOJSON cJSON *props = NULL;
	const int r = ask_server(site, model, "/props", NULL, &props, err);

	if (r < 0)
		return r;
	*ret = json_int(json_get(props, "default_generation_settings"), "n_ctx", 0);
	if (*ret <= 0 || *ret > MAX_TOKENS)
		return error_set(err, -EBADMSG, "the server's /props gives no usable context size");
	return 0;
}

/* Each round scales the count of words by the tokens that a word turned out to cost. */
static int converge(const struct site *site, struct request *request, cJSON *text, int64_t wanted,
		    int64_t *tokens, struct error *err)
{
	AUTOFREE char *original = xstrdup(text->valuestring);
	const int64_t own = *tokens, slack = MAX(wanted / 500, 4);
	/* A word is at least one token, so more words than this are never needed. */
	const int64_t most = wanted - own;
	int64_t words = MIN(most, 1000);

	for (int round = 0; round < MAX_ROUNDS && llabs(wanted - *tokens) > slack; round++) {
		struct strbuf b = {0};

		add_filler(&b, words);
		strbuf_puts(&b, original);
		str_set(&text->valuestring, strbuf_take(&b));

		const int r = prompt_count(site, request, tokens, err);

		if (r < 0)
			return r;
		words = MIN(words * most / MAX(*tokens - own, 1), most);
	}
	return 0;
}

int prompt_fill(const struct site *site, struct request *request, struct fill *fill,
		struct error *err)
{
	cJSON *text = text_to_fill(request_edit(request));
	int64_t tokens = 0;
	int r;

	if (!text)
		return error_set(err, -ENOTSUP, "the request has no user message or prompt");
	r = read_context(site, request_model(request), &fill->context, err);
	if (r == 0)
		r = prompt_count(site, request, &tokens, err);
	if (r < 0)
		return r;

	const int64_t wanted = fill->tokens ?: (int64_t)(fill->share * (double)fill->context);

	if (tokens < wanted)
		r = converge(site, request, text, wanted, &tokens, err);
	fill->tokens = tokens;
	return r;
}
