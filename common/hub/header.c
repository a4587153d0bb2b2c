/* A source for the GGUF reader that fetches what it asks for, and some more. */
#include "hub/header.h"

#include "base/file.h"
#include "gguf/source.h"
#include "hub/remote.h"

/* Enough for the metadata or the tensor table. It grows while reading goes straight on. */
#define FIRST_RANGE (128 * KIB)
#define MAX_RANGE (2 * MIB)

struct reader {
	const struct hub *hub;
	struct remote remote;
	struct strbuf bytes;
	int64_t start, end; /* of the range asked for last */
	int failure;
	struct error why;
};

static bool on_data(const struct http_response *response, const char *data, size_t len,
		    void *context)
{
	struct reader *reader = context;
	int64_t offset, skip, wanted;

	if (response->status >= 300)
		return false;
	offset = remote_body_offset(&reader->remote, response, reader->start, &reader->why);
	if (offset < 0) {
		reader->failure = (int)offset;
		return false;
	}
	/* A server that ignores ranges starts from the beginning. */
	offset += response->bytes - (int64_t)len;
	skip = reader->start + (int64_t)reader->bytes.len - offset;
	wanted = MIN((int64_t)len, reader->end - offset) - skip;
	if (wanted > 0)
		strbuf_add(&reader->bytes, data + skip, (size_t)wanted);
	return offset + (int64_t)len < reader->end;
}

static int fetch_range(struct reader *reader, int64_t offset)
{
	CLEANUP(http_response_done) struct http_response response = {0};
	struct http_request request = hub_request(reader->hub, reader->remote.url);
	const int64_t last = reader->end - reader->start;
	const bool straight_on = last && offset < reader->end + FIRST_RANGE;
	const int64_t len = straight_on ? MIN(4 * last, MAX_RANGE) : FIRST_RANGE;

	reader->start = offset;
	reader->end = MIN(offset + len, reader->remote.size);
	strbuf_truncate(&reader->bytes, 0);

	AUTOFREE char *range = range_header(reader->start, reader->end);

	request.headers = (const char *const[]){range, NULL};
	request.on_data = on_data;
	request.context = reader;
	const int r = hub_call(reader->hub, &request, &response, &reader->why);

	reader->failure = reader->failure ?: r;
	if (!reader->failure && !reader->bytes.len)
		reader->failure = error_set(&reader->why, -ECONNRESET, "%s: the answer ended early",
					    request.url);
	return reader->failure;
}

static ssize_t read_remote(void *context, void *buffer, size_t len, uint64_t position)
{
	struct reader *reader = context;
	const int64_t offset = (int64_t)position;

	if (offset >= reader->start + (int64_t)reader->bytes.len && fetch_range(reader, offset) < 0)
		return reader->failure;
	len = MIN(len, reader->bytes.len - (size_t)(offset - reader->start));
	memcpy(buffer, strbuf_str(&reader->bytes) + (offset - reader->start), len);
	return (ssize_t)len;
}

static int add_shard(const struct hub *hub, const struct repo_file *file,
		     const struct gguf *sibling, struct gguf *model, struct error *err)
{
	struct reader reader = {.hub = hub, .remote = {file->url, file->size}};
	const struct gguf_source source = {path_name(file->path), (uint64_t)file->size, read_remote,
					   &reader, sibling};
	struct gguf_defect defect = {0};
	const int r = gguf_add_shard(model, &source, &defect);

	strbuf_done(&reader.bytes);
	if (r < 0)
		return error_set(err, r, "%s", (reader.failure ? reader.why : defect.why).message);
	if (!gguf_has_all_tensors(model))
		return error_set(err, -EBADMSG,
				 "%s is truncated on the server: %s bytes are missing", source.name,
				 FMT_INT(gguf_missing_bytes(model)));
	return 0;
}

static int read_model(const struct hub *hub, const struct quant *quant, const struct gguf *sibling,
		      struct gguf **ret, struct error *err)
{
	CLEANUP(gguf_freep) struct gguf *model = xcalloc(1, sizeof(*model));

	vec_foreach(shard, &quant->shards) {
		const int r = add_shard(hub, *shard, sibling, model, err);

		if (r < 0)
			return r;
	}
	*ret = TAKE(model);
	return 0;
}

int header_fetch(const struct hub *hub, const struct quant *quant, const struct gguf *sibling,
		 struct gguf **ret, struct error *err)
{
	if (quant->absent)
		return error_set(err, -EBADMSG, "the repository lacks %u of its shards",
				 quant->absent);

	const int r = read_model(hub, quant, sibling, ret, err);

	/* The vocabularies may have differed after all. */
	return r == -EBADMSG && sibling ? read_model(hub, quant, NULL, ret, err) : r;
}
