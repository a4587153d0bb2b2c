/* Writes the record of an exchange. Text stays readable; what is not UTF-8 is kept as "hex". */
#include "replay/record.h"

#include "base/text.h"

#define RECORD_VERSION 1

static void write_line(FILE *file, cJSON *object)
{
	json_mask(object);

	AUTOFREE char *line = json_format(object, false);

	fprintf(file, "%s\n", line);
}

static bool is_text(const char *s, size_t len)
{
	for (const char *end = s + len; s < end;) {
		const char *start = s;

		if (!*s || (utf8_next(&s) == REPLACEMENT_CHARACTER && s - start != 3))
			return false;
	}
	return true;
}

static void write_piece(FILE *file, usec_t time, const struct strbuf *piece)
{
	AUTOJSON cJSON *object = cJSON_CreateObject();
	CLEANUP(strbuf_done) struct strbuf hex = {0};

	json_add_double(object, "ms", (double)time / MSEC, 3);
	if (is_text(piece->data, piece->len)) {
		json_add_string(object, "data", piece->data);
	} else {
		for (size_t i = 0; i < piece->len; i++)
			strbuf_printf(&hex, "%02x", (unsigned char)piece->data[i]);
		json_add_string(object, "hex", hex.data);
	}
	write_line(file, object);
}

/* How many bytes at the end are the start of a UTF-8 character whose rest is missing. */
static size_t unfinished_character(const struct strbuf *b)
{
	for (size_t back = 1; back <= MIN(b->len, (size_t)3); back++) {
		const unsigned char c = (unsigned char)b->data[b->len - back];
		const size_t needs = c >= 0xf0 ? 4 : c >= 0xe0 ? 3 : c >= 0xc0 ? 2 : 1;

		if ((c & 0xc0) != 0x80)
			return needs > back ? back : 0;
	}
	return 0;
}

void record_piece(struct record *r, usec_t time, const char *data, size_t len)
{
	CLEANUP(strbuf_done) struct strbuf piece = {0};

	if (!r->file)
		return;
	strbuf_add(&piece, r->split, r->n_split);
	strbuf_add(&piece, data, len);
	r->n_split = len ? unfinished_character(&piece) : 0;
	memcpy(r->split, strbuf_str(&piece) + piece.len - r->n_split, r->n_split);
	strbuf_truncate(&piece, piece.len - r->n_split);
	if (piece.len)
		write_piece(r->file, time, &piece);
}

void record_end(struct record *r, const struct exchange *x, const struct strv *headers)
{
	if (!r->file)
		return;

	AUTOJSON cJSON *object = exchange_json(x);
	cJSON *list = json_add_array(object, "headers");

	record_piece(r, x->duration, "", 0);
	json_add_int(object, "version", RECORD_VERSION);
	vec_foreach(header, headers)
		if (strncasecmp(*header, "Set-Cookie:", strlen("Set-Cookie:")) != 0)
			json_add_string(list, NULL, *header);
	write_line(r->file, object);
}
