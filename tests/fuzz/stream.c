/* Any answer: read whole and in pieces, it must give the same figures, and must be printable. */
#include "fuzz.h"

#include "replay/reader.h"

static char *read_in_pieces(const char *body, size_t len, size_t piece)
{
	CLEANUP(exchange_done) struct exchange x;
	CLEANUP(reader_done) struct reader r;

	reader_init(&r, &x);
	x.http_status = len % 16 ? 200 : 500;
	for (size_t at = 0; at < len; at += piece)
		reader_feed(&r, body + at, MIN(piece, len - at), SEC);
	reader_finish(&r, 0, "");

	AUTOJSON cJSON *json = exchange_json(&x);

	finding_freep(&(struct finding *){exchange_finding(&x, NULL)});
	free(exchange_describe(&x));
	return json_format(json, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTOFREE char *whole = read_in_pieces((const char *)data, size, size + 1);
	AUTOFREE char *pieces = read_in_pieces((const char *)data, size, 1 + size % 7);

	if (!streq(whole, pieces))
		abort();
	return 0;
}
