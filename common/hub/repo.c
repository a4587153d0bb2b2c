/* Lists a repository through the hub's tree API. */
#include "hub/repo.h"

#include "base/file.h"
#include "net/url.h"

#define MAX_PAGES 50 /* of 1,000 entries */
#define MAX_PAGE_BYTES (16 * MIB)
#define PAGE_TIMEOUT (5 * MINUTE)

void repo_add_page(struct repo *repo, const cJSON *page, const char *download_base)
{
	json_foreach(entry, page) {
		const char *path = json_string(entry, "path");
		const char *oid = json_string(json_get(entry, "lfs"), "oid") ?: "";
		const int64_t size = json_int(entry, "size", -1);

		if (!streq(json_string(entry, "type"), "file") || !path ||
		    !path_is_harmless(path) || size < 0 || size > HUB_MAX_FILE_BYTES)
			continue;

		AUTOFREE char *escaped = url_escape(path, "/");
		struct repo_file *file = vec_push(&repo->files);

		*file = (struct repo_file){xstrdup(path), url_join(download_base, escaped), size};
		/* A gated repository shows asterisks to those who may not download. */
		digest_parse(oid, strlen(oid), &file->sha256);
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
	    !cJSON_IsArray(page))
		return error_set(err, -EBADMSG, "%s did not answer with a list of files", *url);
	repo_add_page(repo, page, download_base);
	str_set(url, next_page(hub, &response));
	return 0;
}

int repo_list(const struct hub *hub, const struct target *target, struct repo *ret,
	      struct error *err)
{
	CLEANUP(repo_done) struct repo repo = {.name = xstrdup(target->repo)};
	AUTOFREE char *revision = url_escape(target->revision, "");
	AUTOFREE char *base = xasprintf("%s/%s/resolve/%s", hub->endpoint, repo.name, revision);
	AUTOFREE char *url = xasprintf("%s/api/models/%s/tree/%s?recursive=true&expand=false",
				       hub->endpoint, repo.name, revision);

	for (int pages = 0; url; pages++) {
		const int r =
			pages < MAX_PAGES
				? read_page(hub, &url, base, &repo, err)
				: error_set(err, -E2BIG,
					    "the listing is over the limit of %d pages", MAX_PAGES);

		if (r < 0)
			return error_wrap(err, r, "%s", repo.name);
	}
	repo_find_quants(&repo);
	*ret = TAKE(repo);
	return 0;
}

void repo_done(struct repo *repo)
{
	vec_foreach(file, &repo->files) {
		free(file->path);
		free(file->url);
	}
	vec_foreach(quant, &repo->quants) {
		free(quant->name);
		vec_done(&quant->shards);
	}
	vec_done(&repo->files);
	vec_done(&repo->quants);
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
