/* The JSON conventions of the servers: calls that answer in JSON, and the wording of errors. */
#include "base/text.h"
#include "net/http.h"

#define ERROR_COLUMNS 600
#define ERROR_BYTES (64 * KIB)

static const char *json_error_text(const cJSON *document)
{
	static const char *const places[] = {"error.message",  "error",	 "error.content",
					     "detail.message", "detail", "message"};

	array_foreach(place, places)
		if (cJSON_IsString(json_path(document, *place)))
			return json_path(document, *place)->valuestring;
	return NULL;
}

char *http_error_text(const char *body, size_t len)
{
	AUTOFREE char *copy = xstrndup(len ? body : "", MIN(len, (size_t)ERROR_BYTES));
	AUTOJSON cJSON *document = NULL;
	char *start = strip(copy);
	char *title = *start == '<' ? strcasestr(start, "<title>") : NULL;
	const char *text = start;

	if (title) {
		title += strlen("<title>");
		title[strcspn(title, "<")] = '\0';
		text = title;
	} else if (json_parse(body, len, &document, NULL) == 0 && json_error_text(document)) {
		text = json_error_text(document);
	}
	return *text ? text_line(text, ERROR_COLUMNS) : NULL;
}

int http_check_status(const struct http_request *request, const struct http_response *response,
		      struct error *err)
{
	const int status = response->status;

	if (status / 100 == 2)
		return 0;

	const char *location = status / 100 == 3 ? http_header(response, "Location") : NULL;
	AUTOFREE char *text = location ? xasprintf("moved to %s", location)
				       : http_error_text(response->body.data, response->body.len);
	const int code = status == 401 || status == 403 ? -EACCES
			 : status == 404		? -ENOENT
							: -EREMOTEIO;

	return error_set(err, code, "%s: HTTP %d%s%s", request->url, status, text ? ": " : "",
			 text ? text : "");
}

int http_json(const struct http_request *request, const cJSON *body, cJSON **ret, struct error *err)
{
	CLEANUP(http_response_done) struct http_response response = {0};
	AUTOFREE char *text = body ? json_format(body, false) : NULL;
	struct http_request call = *request;
	int r;

	if (text)
		call.body = text;
	r = http_call(&call, &response, err);
	if (r == 0)
		r = http_check_status(&call, &response, err);
	if (r < 0 || !ret)
		return r;
	if (startswith(http_header(&response, "Content-Type"), "text/html"))
		return error_set(err, -EBADMSG, "%s: the answer is a web page, not JSON", call.url);
	r = json_parse(response.body.data, response.body.len, ret, err);
	return r < 0 ? error_wrap(err, -EBADMSG, "%s", call.url) : 0;
}
