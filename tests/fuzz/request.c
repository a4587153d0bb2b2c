/* A first line that serves as a URL and as a --set assignment, then a request file to shrink. */
#include "fuzz.h"

#include "net/url.h"
#include "replay/hop.h"
#include "replay/shrink.h"

static int fails_by_size(const struct request *candidate, void *context)
{
	AUTOFREE char *body = request_body(candidate);

	return strlen(body) > *(size_t *)context / 3;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTOFREE char *text = xstrndup((const char *)data, size);
	AUTOFREE char *line = xstrndup(text, strcspn(text, "\n")), *url = NULL;
	CLEANUP(request_done) struct request request = {0};
	CLEANUP(shrunk_done) struct shrunk found = {0};
	CLEANUP(hop_done) struct hop hop = {0};

	if (url_base(line, &url, NULL) == 0 && !url_same_origin(url, url))
		abort();
	if (request_from_text(text, &request, NULL) < 0)
		return 0;
	request_set(&request, line, NULL);
	shrink(&request, fails_by_size, &size, &found);
	hop = (struct hop){.url = xstrdup(line), .body = request_body(&found.failing)};
	free(hop_curl(&hop));
	return 0;
}
