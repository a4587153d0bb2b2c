/* Reads sizes, ranges and versions off a server's answers. */
#include "hub/remote.h"

#include <inttypes.h>

#include "gguf/defect.h"

#define PROBE_BYTES 256
#define MAX_VERSION 200

struct extent {
	int64_t start;
	int64_t total; /* -1 if the answer does not say */
};

/* From "Content-Range: bytes 0-255/1000" in a 206, else from Content-Length. */
static struct extent extent_of(const struct http_response *response)
{
	const char *range = startswith(http_header(response, "Content-Range"), "bytes ");
	const char *total = http_header(response, "Content-Length");
	struct extent extent = {0};

	if (response->status == 206) {
		total = range && strchr(range, '/') ? strchr(range, '/') + 1 : NULL;
		extent.start = total ? strtoll(range, NULL, 10) : -1;
	}
	if (!total || parse_int(total, &extent.total) < 0)
		extent.total = -1;
	return extent;
}

/*
 * The hub's redirect names the file's SHA-256. The ETag of the store behind it can look like one
 * too, but is another hash.
 */
static const char *linked_etag(const struct http_response *response)
{
	return http_redirect_header(response, "X-Linked-Etag")
		       ?: http_header(response, "X-Linked-Etag");
}

static char *version_of(const struct http_response *response)
{
	const char *etag = linked_etag(response) ?: http_header(response, "ETag");
	const char *version = etag ?: http_header(response, "Last-Modified");

	return isempty(version) ? NULL : xstrndup(version, MAX_VERSION);
}

static int changed(const struct remote *remote, struct error *err)
{
	return error_set(err, -ESTALE, "%s changed on the server", remote->url);
}

char *range_header(int64_t from, int64_t to)
{
	return xasprintf("Range: bytes=%" PRId64 "-%" PRId64, from, to - 1);
}

int64_t remote_body_offset(const struct remote *remote, const struct http_response *response,
			   int64_t wanted, struct error *err)
{
	const struct extent extent = extent_of(response);
	AUTOFREE char *version = version_of(response);

	if ((extent.total >= 0 && extent.total != remote->size) ||
	    (remote->version && !streq(version, remote->version)))
		return changed(remote, err);
	if (extent.start < 0 || extent.start > wanted)
		return error_set(err, -EPROTO,
				 "%s: the server sent other bytes than were asked for",
				 remote->url);
	return extent.start;
}

/* Keeps the start of the body, so that a server without ranges need not send it all. */
static bool keep_start(const struct http_response *response, const char *data, size_t len,
		       void *context)
{
	struct http_response *own = context;

	strbuf_add(&own->body, data, len);
	return response->bytes <= PROBE_BYTES;
}

static int take_digest(struct remote *remote, const struct http_response *response,
		       struct error *err)
{
	const char *etag = linked_etag(response) ?: "";
	const char *hex = etag + strspn(etag, "W/\"");
	struct digest linked;

	if (!digest_parse(hex, strcspn(hex, "\""), &linked))
		return 0;
	if (*remote->sha256.hex && !streq(remote->sha256.hex, linked.hex))
		return error_set(err, -ESTALE, "%s now has the SHA-256 %s, not %s", remote->url,
				 linked.hex, remote->sha256.hex);
	remote->sha256 = linked;
	return 0;
}

int remote_probe(const struct hub *hub, struct remote *remote, struct error *err)
{
	CLEANUP(http_response_done) struct http_response response = {0};
	struct http_request request = hub_request(hub, remote->url);
	AUTOFREE char *range = range_header(0, PROBE_BYTES);
	struct gguf_defect defect = {0};
	int r;

	request.headers = (const char *const[]){range, NULL};
	request.on_data = keep_start;
	request.context = &response;
	r = hub_call(hub, &request, &response, err);
	if (response.status == 416)
		return error_set(err, -EBADMSG, "%s is empty", remote->url);
	if (r < 0)
		return r;

	const int64_t total = extent_of(&response).total;

	remote->size = remote->size ?: MAX(total, 0);
	gguf_defect_identify(&defect, remote->url, strbuf_str(&response.body), response.body.len);
	if (defect.kind == GGUF_HTML || defect.kind == GGUF_LFS_POINTER)
		return error_set(err, -EBADMSG, "%s", defect.why.message);
	if (total >= 0 && total != remote->size)
		return changed(remote, err);
	if (!remote->size || remote->size > HUB_MAX_FILE_BYTES)
		return error_set(err, -EINVAL, "%s: the server gives no usable length for the file",
				 remote->url);
	remote->ranges = response.status == 206;
	str_set(&remote->version, version_of(&response));
	return take_digest(remote, &response, err);
}

void remote_done(struct remote *remote)
{
	free(remote->url);
	free(remote->version);
}

const char *remote_identity(const struct remote *remote)
{
	return *remote->sha256.hex ? remote->sha256.hex : remote->version;
}
