/* Lists a repository through the hub's tree API or, on a mirror without it, the model's record. */
#include "hub/repo.h"

#include "base/file.h"
#include "hub/remote.h"
#include "net/url.h"

#define MAX_PAGES 50 /* of 1,000 entries */
#define MAX_PAGE_BYTES (16 * MIB)
#define PAGE_TIMEOUT (5 * MINUTE)

static const cJSON *entries_of(const cJSON *page)
{
	return cJSON_IsArray(page) ? page : json_get(page, "siblings");
}

void repo_add_page(struct repo *repo, const cJSON *page, const char *download_base)
{
	json_foreach(entry, entries_of(page)) {
		const cJSON *lfs = json_get(entry, "lfs");
		const char *path = json_string(entry, "path") ?: json_string(entry, "rfilename");
		const char *digest = json_string(lfs, "oid") ?: json_string(lfs, "sha256");
		const int64_t size = json_int(lfs, "size", json_int(entry, "size", 0));

		if (streq(json_string(entry, "type"), "directory") || !path ||
		    !path_is_harmless(path) || size < 0 || size > HUB_MAX_FILE_BYTES)
			continue;

		AUTOFREE char *escaped = url_escape(path, "/");
		struct repo_file *file = vec_push(&repo->files);

		*file = (struct repo_file){xstrdup(path), url_join(download_base, escaped), size};
		/* A gated repository shows asterisks to those who may not download. */
		if (digest)
			digest_parse(digest, strlen(digest), &file->sha256);
	}
}

/* From `Link: <URL>; rel="next"`. */
static char *next_page(const struct hub *hub, const struct http_response *response)
{
	const char *link = http_header(response, "Link") ?: "";
	const char *rel = strstr(link, "rel=\"next\"") ?: strstr(link, "rel=next");
	const char *open = rel ? memrchr(link, '<', (size_t)(rel - link)) : NULL;

	if (!open)
		return NULL;

	AUTOFREE char *url = xstrndup(open + 1, strcspn(open + 1, ">"));
	const char *path = strstr(url, "/api/models/");

	/* Mirrors pass on the hub's own address; the listing stays with the endpoint. */
	return path ? url_join(hub->endpoint, path) : NULL;
}

/* Adds the page at *url, and moves that on to the next page or to NULL. */
static int read_page(const struct hub *hub, char **url, const char *download_base,
		     struct repo *repo, struct error *err)
{
	CLEANUP(http_response_done) struct http_response response = {0};
	struct http_request request = hub_request(hub, *url);
	AUTOJSON cJSON *page = NULL;
	int r;

	request.max_bytes = MAX_PAGE_BYTES;
	request.timeout = PAGE_TIMEOUT;
	r = hub_call(hub, &request, &response, err);
	if (r < 0)
		return r;
	if (json_parse(strbuf_str(&response.body), response.body.len, &page, NULL) < 0 ||
	    !cJSON_IsArray(entries_of(page)))
		return error_set(err, -EBADMSG, "%s did not answer with a list of files", *url);
	repo_add_page(repo, page, download_base);
	str_set(url, next_page(hub, &response));
	return 0;
}

static int read_pages(const struct hub *hub, const char *first, const char *download_base,
		      struct repo *repo, struct error *err)
{
	AUTOFREE char *url = xstrdup(first);
	int r = 0;

	for (int pages = 0; url && r == 0; pages++) {
		if (pages == MAX_PAGES)
			return error_set(err, -E2BIG, "the listing is over the limit of %d pages",
					 MAX_PAGES);
		r = read_page(hub, &url, download_base, repo, err);
	}
	return r;
}

int repo_list(const struct hub *hub, const struct target *target, struct repo *ret,
	      struct error *err)
{
	CLEANUP(repo_done) struct repo repo = {.name = xstrdup(target->repo)};
	AUTOFREE char *revision = url_escape(target->revision, "");
	AUTOFREE char *base = xasprintf("%s/%s/resolve/%s", hub->endpoint, repo.name, revision);
	AUTOFREE char *api = xasprintf("%s/api/models/%s", hub->endpoint, repo.name);
	AUTOFREE char *tree = xasprintf("%s/tree/%s?recursive=true&expand=false", api, revision);
	AUTOFREE char *record = streq(revision, "main")
					? xasprintf("%s?blobs=true", api)
					: xasprintf("%s/revision/%s?blobs=true", api, revision);
	int r = read_pages(hub, tree, base, &repo, err);

	if (r == -ENOENT && !repo.files.n) {
		struct error why;

		r = read_pages(hub, record, base, &repo, &why);
		if (r < 0 && r != -ENOENT)
			error_format(err, "%s", why.message);
	}
	if (r < 0)
		return error_wrap(err, r, "%s", repo.name);
	repo_find_quants(&repo);
	*ret = TAKE(repo);
	return 0;
}

static void forget_quants(struct repo *repo)
{
	vec_foreach(quant, &repo->quants) {
		free(quant->name);
		vec_done(&quant->shards);
	}
	vec_done(&repo->quants);
}

int repo_learn_sizes(const struct hub *hub, struct repo *repo, struct error *err)
{
	vec_foreach(file, &repo->files) {
		if (file->size || !endswith(file->path, ".gguf"))
			continue;

		CLEANUP(remote_done) struct remote remote = {.url = xstrdup(file->url)};
		const int r = remote_probe(hub, &remote, err);

		/* What is wrong with one file shows when its header is read. */
		if (r < 0 && r != -EBADMSG)
			return r;
		file->size = remote.size;
	}
	forget_quants(repo);
	repo_find_quants(repo);
	return 0;
}

void repo_done(struct repo *repo)
{
	vec_foreach(file, &repo->files) {
		free(file->path);
		free(file->url);
	}
	vec_done(&repo->files);
	forget_quants(repo);
	free(repo->name);
}

const struct repo_file *repo_file(const struct repo *repo, const char *path)
{
	const struct repo_file *named = NULL;
	size_t count = 0;

	vec_foreach(file, &repo->files) {
		if (streq(file->path, path))
			return file;
		if (streq(path_name(file->path), path)) {
			named = file;
			count++;
		}
	}
	return count == 1 ? named : NULL;
}
