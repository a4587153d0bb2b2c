/* The ledger is DIR/ledger.json. */
#include "registry/ledger.h"

#include "base/file.h"
#include "base/secret.h"
#include "registry/registry.h"

#define FILE_NAME "ledger.json"
#define FORMAT_VERSION 1
#define MAX_BYTES (64 * MIB)

/* An id that was never seen has an empty sighting. */
static const struct sighting *find(const struct ledger *ledger, const char *id)
{
	static const struct sighting never;

	return (const struct sighting *)vec_find_id(&ledger->sightings, id) ?: &never;
}

static struct sighting *find_or_add(struct ledger *ledger, const char *id)
{
	struct sighting *s = vec_find_id(&ledger->sightings, id);

	if (s)
		return s;
	for (s = vec_push(&ledger->sightings);
	     s > ledger->sightings.items && strcmp(s[-1].id, id) > 0; s--)
		*s = s[-1];
	*s = (struct sighting){.id = xstrdup(id)};
	return s;
}

static void remember(struct ledger *ledger, struct strv *list, const char *value)
{
	if (!value || strv_contains(list, value))
		return;
	strv_push(list, value);
	ledger->dirty = true;
}

static char *place(const char *url, const char *side)
{
	AUTOFREE char *text = xasprintf("%s @ %s", url ?: "", side ?: "");

	return secret_mask(text);
}

void ledger_see(struct ledger *ledger, const char *id, const char *url, const char *name)
{
	AUTOFREE char *in_webui = place(url, ledger->webui);
	AUTOFREE char *from_swap = place(url, ledger->swap_url);
	struct sighting *s = find_or_add(ledger, id);

	remember(ledger, &s->places, in_webui);
	remember(ledger, &s->places, from_swap);
	remember(ledger, &s->names, name);
}

bool ledger_has_seen(const struct ledger *ledger, const char *id, const char *url)
{
	AUTOFREE char *in_webui = place(url, ledger->webui);
	AUTOFREE char *from_swap = place(url, ledger->swap_url);
	const struct strv *places = &find(ledger, id)->places;

	return strv_contains(places, in_webui) || strv_contains(places, from_swap);
}

void ledger_forget(struct ledger *ledger, const char *id)
{
	strv_done(&find_or_add(ledger, id)->places);
	ledger->dirty = true;
}

bool ledger_has_name(const struct ledger *ledger, const char *id, const char *name)
{
	return strv_contains(&find(ledger, id)->names, name);
}

bool ledger_switched_off(const struct ledger *ledger, const char *id)
{
	return strv_contains(&find(ledger, id)->switched_off, ledger->webui);
}

void ledger_switch(struct ledger *ledger, const char *id, bool off)
{
	if (ledger_switched_off(ledger, id) == off)
		return;

	struct strv *webuis = &find_or_add(ledger, id)->switched_off;
	CLEANUP(strv_done) struct strv before = TAKE(*webuis);

	vec_foreach(webui, &before)
		if (!streq(*webui, ledger->webui))
			strv_push(webuis, *webui);
	if (off)
		strv_push(webuis, ledger->webui);
	ledger->dirty = true;
}

int ledger_parse(const char *text, size_t len, struct ledger *ledger, struct error *err)
{
	AUTOJSON cJSON *document = NULL;

	if (json_parse(text, len, &document, NULL) < 0)
		return 0;
	if (json_int(document, "version", 0) > FORMAT_VERSION)
		return error_set(err, -EPROTO, "written by a newer llamavet-sync");
	json_foreach(model, json_get(document, "models")) {
		if (!model->string)
			continue;

		struct sighting *s = find_or_add(ledger, model->string);

		json_strings(model, "places", &s->places);
		json_strings(model, "names", &s->names);
		json_strings(model, "switched_off", &s->switched_off);
	}
	return 0;
}

int ledger_load(const char *dir, struct ledger *ledger, struct error *err)
{
	AUTOFREE char *path = path_join(dir, FILE_NAME);
	CLEANUP(strbuf_done) struct strbuf text = {0};
	int r = file_read(path, MAX_BYTES, &text, err);

	if (r < 0)
		return r == -ENOENT ? 0 : r;
	r = ledger_parse(strbuf_str(&text), text.len, ledger, err);
	return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}

int ledger_save(const char *dir, struct ledger *ledger, struct error *err)
{
	if (!TAKE(ledger->dirty))
		return 0;

	AUTOJSON cJSON *document = must_exist(cJSON_CreateObject());

	json_add_int(document, "version", FORMAT_VERSION);

	cJSON *models = json_add_object(document, "models");

	vec_foreach(s, &ledger->sightings) {
		cJSON *model = json_add_object(models, s->id);

		json_add_strings(model, "places", s->places.items);
		json_add_strings(model, "names", s->names.items);
		json_add_strings(model, "switched_off", s->switched_off.items);
	}

	AUTOFREE char *path = path_join(dir, FILE_NAME), *text = json_format(document, true);

	return file_replace(path, text, strlen(text), 0600, err);
}

void ledger_done(struct ledger *ledger)
{
	vec_foreach(s, &ledger->sightings) {
		free(s->id);
		strv_done(&s->places);
		strv_done(&s->switched_off);
		strv_done(&s->names);
	}
	vec_done(&ledger->sightings);
}
