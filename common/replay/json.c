/* A replay as one JSON document. */
#include "replay/view.h"

static void add_tokens(cJSON *object, const char *key, int64_t tokens)
{
	json_add(object, key, tokens < 0 ? cJSON_CreateNull() : cJSON_CreateNumber((double)tokens));
}

static void add_leg(cJSON *hops, const struct replay *r, const struct leg *leg)
{
	cJSON *object = json_add(hops, NULL, exchange_json(leg_shown(leg)));

	json_add_string(object, "hop", hop_table[leg->hop].word);
	json_add_string(object, "variant", r->options->compare ? leg->label : NULL);
	json_add_int(object, "sent", (int64_t)leg->runs.n);
	json_add_int(object, "failed", (int64_t)leg->failed);
	if (leg->runs.n < 2)
		return;

	cJSON *runs = json_add_array(object, "runs");

	vec_foreach(x, &leg->runs)
		json_add(runs, NULL, exchange_json(x));
}

static void add_request(cJSON *object, const struct replay *r)
{
	json_add_string(object, "model", request_model(&r->request));
	json_add_string(object, "path", r->request.path);
	json_add_int(object, "messages", cJSON_GetArraySize(json_get(r->request.json, "messages")));
	json_add_strings(object, "lacks", r->request.gaps.items);
	if (!r->fill.context)
		return;
	json_add_int(object, "filled_tokens", r->fill.tokens);
	json_add_int(object, "context", r->fill.context);
}

static void add_shrink(cJSON *object, const struct shrink_report *s)
{
	json_add_int(object, "messages",
		     cJSON_GetArraySize(json_get(s->found.failing.json, "messages")));
	add_tokens(object, "tokens", s->tokens_failing);
	add_tokens(object, "tokens_whole", s->tokens_whole);
	add_tokens(object, "tokens_passing", s->tokens_passing);
	json_add_int(object, "first_message", (int64_t)s->found.first);
	json_add_int(object, "last_message", (int64_t)s->found.last);
	json_add_bool(object, "shortened", s->found.shortened);
	json_add_int(object, "tries", s->found.tries);
	json_add_bool(object, "finished", s->finished);
}

static void add_card(cJSON *object, const struct card_use *card)
{
	json_add_string(object, "name", card->name);
	json_add_mib(object, "total_mib", (int64_t)card->total);
	json_add_mib(object, "free_before_mib", (int64_t)card->free_before);
	json_add_mib(object, "least_free_mib", (int64_t)card->least_free);
	json_add_mib(object, "free_after_mib", (int64_t)card->free_after);
}

cJSON *replay_json(struct replay *r)
{
	const struct leg *first = replay_first_failure(r);
	cJSON *document = report_json(&r->report);

	json_add_string(document, "verdict", r->verdict);
	json_add_string(document, "first_failing_hop", first ? hop_table[first->hop].word : NULL);
	add_request(json_add_object(document, "request"), r);
	json_add_strings(document, "evicts", r->evicts.items);

	cJSON *hops = json_add_array(document, "hops"), *vram = json_add_array(document, "vram");

	vec_foreach(leg, &r->legs)
		add_leg(hops, r, leg);
	vec_foreach(card, &r->watch.cards)
		add_card(json_add_object(vram, NULL), card);
	if (r->shrink.found.failing.json)
		add_shrink(json_add_object(document, "shrink"), &r->shrink);
	return document;
}
