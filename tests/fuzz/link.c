/* A pasted link: whatever is accepted gives an id that is safe in a URL and parses to itself. */
#include "webui/link.h"
#include "base/str.h"
#include "fuzz.h"
#include "webui/trust.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTOFREE char *text = xstrndup((const char *)data, size);
	CLEANUP(link_done) struct link link = {0};
	CLEANUP(link_done) struct link again = {0};
	struct error err;

	if (link_parse(text, &link, &err) < 0)
		return 0;
	if (strpbrk(link.id, "/?#%" WHITESPACE) || link_parse(link.id, &again, &err) < 0 ||
	    !streq(again.id, link.id))
		abort();
	if (link.base && !distrust_address(link.base, ORIGIN_VARIABLE) && strchr(link.base, '@'))
		abort();
	return 0;
}
