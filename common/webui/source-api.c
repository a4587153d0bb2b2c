/* Chats and settings from Open WebUI's API, as far as the token reaches. */
#include "net/http.h"
#include "net/url.h"
#include "webui/source.h"

#define PAGE_LIMIT 100000

struct listed {
	char *id;
	int64_t updated;
};

struct listing {
	struct listed *items;
	size_t n;
	size_t room;
};

/* How Open WebUI says "no such thing" or "not for you". An unknown path gets its web page. */
static bool is_refusal(int r)
{
	return r == -EACCES || r == -ENOENT || r == -EBADMSG;
}

static int get(const struct webui *w, const char *path, const char *id, cJSON **ret,
	       struct error *err)
{
	AUTOFREE char *escaped = url_escape(id, "");
	AUTOFREE char *full = xasprintf("%s%s", path, escaped);

	return webui_api_call(&w->api, NULL, full, NULL, ret, err);
}

/* Open WebUI gives a bad token the same 401 as an unknown chat, so ask about the token itself. */
static int check_token(const struct webui *w, struct error *err)
{
	const int r = get(w, "/api/v1/auths/", "", NULL, err);

	return r == -EACCES ? error_wrap(err, r, "Open WebUI rejects the token") : 0;
}

static int read_chat(struct webui *w, const char *id, struct stored_chat *ret, struct error *err)
{
	static const char *const paths[] = {"/api/v1/chats/", "/api/v1/chats/share/"};

	array_foreach(path, paths) {
		AUTOJSON cJSON *record = NULL;
		const int r = get(w, *path, id, &record, err);

		if (r < 0 && !is_refusal(r))
			return r;
		if (json_get(record, "chat")) {
			ret->record = TAKE(record);
			return 0;
		}
	}
	return check_token(w, err);
}

static void listing_done(struct listing *listing)
{
	vec_foreach(item, listing)
		free(item->id);
	vec_done(listing);
}

static int compare_latest_first(const void *a, const void *b)
{
	const struct listed *x = a, *y = b;

	return (x->updated < y->updated) - (x->updated > y->updated) ?: strcmp(x->id, y->id);
}

/* Appends the entries of a paged list, which has the latest first, down to since or the limit. */
static int read_pages(const struct webui *w, const char *path, usec_t since, int64_t limit,
		      struct listing *listing, struct error *err)
{
	const size_t first = listing->n;
	const char *previous = NULL;

	for (int page = 1; page <= PAGE_LIMIT; page++) {
		AUTOFREE char *paged = xasprintf("%spage=%d", path, page);
		AUTOJSON cJSON *answer = NULL;
		const int r = get(w, paged, "", &answer, err);
		const cJSON *entries = json_get(answer, "users") ?: answer;
		const size_t before = listing->n;

		/* A release that does not page this list repeats it. */
		if (r < 0 || streq(json_string(json_first(entries), "id"), previous))
			return r;
		json_foreach(entry, entries) {
			const int64_t updated = json_int(entry, "updated_at", 0);

			if (updated < since / SEC || (int64_t)(listing->n - first) >= limit)
				return 0;
			if (json_string(entry, "id"))
				*vec_push(listing) =
					(struct listed){xstrdup(json_string(entry, "id")), updated};
		}
		if (listing->n == before)
			return 0;
		previous = listing->items[before].id;
	}
	return error_set(err, -E2BIG, "%s lists more than %d pages", w->name, PAGE_LIMIT);
}

static int list_everyones(const struct webui *w, usec_t since, int64_t limit, struct listing *chats,
			  struct error *err)
{
	CLEANUP(listing_done) struct listing users = {0};
	int r = read_pages(w, "/api/v1/users/?", 0, INT64_MAX, &users, err);

	vec_foreach(user, &users) {
		AUTOFREE char *escaped = url_escape(user->id, "");
		AUTOFREE char *path = xasprintf("/api/v1/chats/list/user/%s?", escaped);

		r = r ?: read_pages(w, path, since, limit, chats, err);
	}
	return r;
}

static int list_own(const struct webui *w, usec_t since, int64_t limit, struct listing *chats,
		    struct error *err)
{
	return read_pages(w, "/api/v1/chats/list?include_pinned=true&include_folders=true&", since,
			  limit, chats, err)
		       ?: read_pages(w, "/api/v1/chats/archived?", since, limit, chats, err);
}

static int list_chats(struct webui *w, usec_t since, int64_t limit, struct strv *ids,
		      struct error *err)
{
	CLEANUP(listing_done) struct listing chats = {0};
	int r = list_everyones(w, since, limit, &chats, err);

	if (is_refusal(r)) {
		w->memo->own_chats_only = true;
		r = list_own(w, since, limit, &chats, err);
	}
	if (r < 0)
		return r;
	vec_sort(&chats, compare_latest_first);
	/* A chat that is written meanwhile moves the pages, and one can come twice. */
	for (size_t i = 0; i < chats.n && (int64_t)i < limit; i++)
		if (i == 0 || !streq(chats.items[i].id, chats.items[i - 1].id))
			strv_push(ids, chats.items[i].id);
	return 0;
}

/* Only an administrator may read users, but anyone their own settings. */
static int read_user(const struct webui *w, const char *id, cJSON **ret, struct error *err)
{
	AUTOJSON cJSON *self = NULL, *user = NULL;
	cJSON *settings = NULL;
	int r = get(w, "/api/v1/auths/", "", &self, err);

	if (r == 0 && streq(json_string(self, "id"), id)) {
		r = get(w, "/api/v1/users/user/settings", "", &settings, err);
		if (r == 0) {
			*ret = must_exist(cJSON_CreateObject());
			json_add(*ret, "settings", settings);
		}
		return r;
	}
	r = r ?: get(w, "/api/v1/users/", id, &user, err);
	if (r == 0 && !json_get(user, "settings"))
		return -EACCES;
	*ret = TAKE(user);
	return r;
}

static int read_global_filter(const struct webui *w, cJSON **ret, struct error *err)
{
	AUTOJSON cJSON *functions = NULL;
	const int r = get(w, "/api/v1/functions/", "", &functions, err);

	json_foreach(f, functions)
		if (!*ret && streq(json_string(f, "type"), "filter") &&
		    json_bool(f, "is_active", false) && json_bool(f, "is_global", false))
			*ret = must_exist(cJSON_Duplicate(f, true));
	return r;
}

static int fetch_record(const struct webui *w, enum record kind, const char *id, cJSON **ret,
			struct error *err)
{
	switch (kind) {
	case RECORD_CONFIG:
		return get(w, "/api/v1/configs/export", "", ret, err);
	case RECORD_MODEL:
		return get(w, "/api/v1/models/model?id=", id, ret, err);
	case RECORD_USER:
		return read_user(w, id, ret, err);
	case RECORD_FOLDER:
		return get(w, "/api/v1/folders/", id, ret, err);
	case RECORD_FILTER:
		break;
	}
	return read_global_filter(w, ret, err);
}

static int read_record(struct webui *w, enum record kind, const char *id, cJSON **ret,
		       struct error *err)
{
	const int r = fetch_record(w, kind, id, ret, err);

	if (!is_refusal(r) && r != -EREMOTEIO)
		return r;
	/* Most models have no row; a token that may not read them may not read the config either.
	 */
	w->memo->denied |= kind != RECORD_MODEL;
	return 0;
}

static bool read_upload(struct webui *w, const char *id, struct strbuf *bytes, char **ret_type)
{
	CLEANUP(http_response_done) struct http_response response = {0};
	AUTOFREE char *escaped = url_escape(id, "");
	AUTOFREE char *url = xasprintf("%s/api/v1/files/%s/content", w->api.url, escaped);
	const struct http_request request = {.url = url, .token = w->api.token};

	if (http_call(&request, &response, NULL) < 0 || response.status != 200)
		return false;
	*bytes = TAKE(response.body);
	*ret_type = xstrdup(http_header(&response, "Content-Type"));
	return true;
}

const struct source source_api = {
	.chat = read_chat,
	.list = list_chats,
	.record = read_record,
	.upload = read_upload,
	.quick_chats = 20,
};
