/* A chat's JSON: decoded, judged, skimmed, and rebuilt into a request as every generation would. */
#include "fuzz.h"
#include "webui/decode.h"
#include "webui/request.h"
#include "webui/skim.h"

/* The chat stands in for the installation too, so that the fuzzer shapes every setting. */
static const cJSON *document;

static int find_record(struct webui *w __attribute__((unused)), enum record kind,
		       const char *id __attribute__((unused)), cJSON **ret,
		       struct error *err __attribute__((unused)))
{
	static const char *const keys[] = {"config", "model", "user", "folder", "filter"};

	*ret = cJSON_Duplicate(json_get(document, keys[kind]), true);
	return 0;
}

static bool find_upload(struct webui *w __attribute__((unused)), const char *id,
			struct strbuf *bytes, char **ret_type __attribute__((unused)))
{
	strbuf_puts(bytes, id);
	return *id;
}

static void rebuild(const struct chat *chat, enum generation generation)
{
	static const struct source source = {.record = find_record, .upload = find_upload};
	AUTOJSON cJSON *records = cJSON_CreateObject();
	struct memo memo = {.records = records};
	struct webui w = {.generation = generation, .source = &source, .memo = &memo};
	CLEANUP(rebuilt_done) struct rebuilt rebuilt = {0};

	if (request_rebuild(&w, chat, chat_turn(chat), &rebuilt, NULL) == 0)
		free(json_format(rebuilt.body, false));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTOFREE char *text = xstrndup((const char *)data, size);
	CLEANUP(stored_chat_done) struct stored_chat stored = {cJSON_CreateObject()};
	CLEANUP(chat_freep) struct chat *chat = NULL;
	CLEANUP(report_done) struct report report = {0};
	cJSON *json;
	size_t len;
	const char *part = skim_object(text, "m", &len);

	if (part && part[len - 1] != '}')
		abort();
	(void)skim_has_count(text);
	(void)skim_content_answers(text);
	(void)skim_output_answers(text);
	if (stored_json((const char *)data, size, &json, &stored.damage, NULL) < 0)
		return 0;
	document = json_add(stored.record, "chat", json);
	if (chat_decode(&stored, &chat, NULL) < 0)
		return 0;
	vec_foreach(m, &chat->messages)
		if (!m->id || (m->parent && m->parent >= m) || (m->end_kind && m->end < m->start))
			abort();
	chat_report(chat, &report);
	for (enum generation g = GENERATION_0_6; g <= GENERATION_0_13; g++)
		rebuild(chat, g);
	return 0;
}
