/* What the user types and the hub answers: a target, a listing, and the headers of a download. */
#include "fuzz.h"

#include "base/file.h"
#include "hub/remote.h"
#include "hub/repo.h"

#define ENDPOINT "http://127.0.0.1"

static void as_target(const char *text)
{
	CLEANUP(target_done) struct target target = {0};

	if (target_parse(text, ENDPOINT, &target, NULL) == 0 && target.url)
		free(url_file_name(target.url));
}

static void as_listing(const struct strv *lines)
{
	CLEANUP(repo_done) struct repo repo = {.name = xstrdup("org/repo")};
	AUTOJSON cJSON *page = cJSON_CreateArray();
	const struct quant *chosen;

	vec_foreach(line, lines) {
		cJSON *entry = json_add_object(page, NULL);

		json_add_string(entry, "type", "file");
		json_add_string(entry, "path", *line);
		json_add_int(entry, "size", (int64_t)strlen(*line));
		json_add_string(json_add_object(entry, "lfs"), "oid", *line);
	}
	repo_add_page(&repo, page, ENDPOINT);
	repo_find_quants(&repo);
	vec_foreach(file, &repo.files)
		if (*path_name(file->path) == '.' || *file->path == '/' ||
		    strstr(file->path, "/../"))
			abort();
	vec_foreach(quant, &repo.quants) {
		if (repo_quant(&repo, quant->name, &chosen, NULL) < 0)
			abort();
		repo_projector(&repo, quant);
	}
}

static void as_headers(const struct strv *lines)
{
	const struct hub hub = {.retries = 3};
	const struct remote remote = {.url = (char *)ENDPOINT, .size = 1000};
	struct http_response response = {.status = 206, .headers = *lines};
	struct error err = {0};

	if (remote_body_offset(&remote, &response, 500, &err) > 500)
		abort();
	response.status = 429;
	if (hub_pause(&hub, -EREMOTEIO, &response, 1, &err) > HOUR)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTOFREE char *text = xstrndup((const char *)data, size);
	CLEANUP(strv_done) struct strv lines = {0};

	strv_split(&lines, text, "\n");
	as_target(text);
	as_listing(&lines);
	as_headers(&lines);
	return 0;
}
