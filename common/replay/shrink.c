/* Three bisections, each over one measure of a window on the history. */
#include "replay/shrink.h"

/* A shorter message is left whole; a longer one is cut in steps of this share. */
#define LONG_TEXT 500
#define TEXT_STEPS 64

/* Each counts what is dropped, so that all zeroes is the whole request. */
struct window {
	size_t old_turns, new_turns, text_steps;
};

struct search {
	const struct request *whole;
	VEC(size_t) turns; /* the index of each turn's first message */
	size_t n_messages;
	struct window best;
	shrink_test *test;
	void *context;
	struct shrunk *result;
};

static bool has_role(const cJSON *message, const char *role)
{
	return streq(json_string(message, "role"), role);
}

static bool is_instruction(const cJSON *message)
{
	return has_role(message, "system") || has_role(message, "developer");
}

static void find_turns(struct search *s)
{
	json_foreach(message, json_get(s->whole->json, "messages")) {
		if (has_role(message, "user") || (!s->turns.n && !is_instruction(message)))
			*vec_push(&s->turns) = s->n_messages;
		s->n_messages++;
	}
}

static size_t first_kept(const struct search *s, const struct window *w)
{
	return s->turns.n ? s->turns.items[w->old_turns] : 0;
}

/* One past the last. A history that was cut at its end stops at a user's message. */
static size_t end_kept(const struct search *s, const struct window *w)
{
	return w->new_turns ? s->turns.items[s->turns.n - 1 - w->new_turns] + 1 : s->n_messages;
}

static cJSON *longest_text(const cJSON *json)
{
	cJSON *longest = json_string(json, "prompt") ? json_get(json, "prompt") : NULL;

	json_foreach(message, json_get(json, "messages")) {
		cJSON *text = message_text_value(message);

		if (text && (!longest || strlen(text->valuestring) > strlen(longest->valuestring)))
			longest = text;
	}
	return longest;
}

static void drop_beginning(cJSON *text, size_t steps)
{
	const char *rest = text->valuestring + strlen(text->valuestring) * steps / TEXT_STEPS;

	while ((*rest & 0xc0) == 0x80)
		rest++;
	str_set(&text->valuestring, xstrdup(rest));
}

static void cut_out(const struct search *s, const struct window *w, struct request *ret)
{
	request_copy(s->whole, ret);

	cJSON *messages = json_get(request_edit(ret), "messages");
	cJSON *message = json_first(messages);

	for (size_t i = 0; message; i++) {
		cJSON *next = message->next;

		if ((i < first_kept(s, w) || i >= end_kept(s, w)) && !is_instruction(message))
			cJSON_Delete(cJSON_DetachItemViaPointer(messages, message));
		message = next;
	}
	if (w->text_steps)
		drop_beginning(longest_text(ret->json), w->text_steps);
}

/* Raises *measure, a member of s->best, as far below limit as the failure lasts. */
static int bisect(struct search *s, size_t *measure, size_t limit)
{
	while (*measure + 1 < limit) {
		const size_t fails = *measure;
		CLEANUP(request_done) struct request candidate = {0};

		*measure = (fails + limit) / 2;
		cut_out(s, &s->best, &candidate);

		const int r = s->test(&candidate, s->context);

		if (r <= 0) {
			limit = *measure;
			*measure = fails;
		}
		if (r < 0)
			return r;

		struct request *kept = r ? &s->result->failing : &s->result->passing;

		request_done(kept);
		*kept = TAKE(candidate);
		s->result->tries++;
	}
	return 0;
}

int shrink(const struct request *request, shrink_test *test, void *context, struct shrunk *ret)
{
	struct search s = {.whole = request, .test = test, .context = context, .result = ret};
	int r;

	*ret = (struct shrunk){0};
	request_copy(request, &ret->failing);
	find_turns(&s);
	r = bisect(&s, &s.best.old_turns, s.turns.n);
	if (r == 0)
		r = bisect(&s, &s.best.new_turns, s.turns.n - s.best.old_turns);

	const cJSON *text = longest_text(ret->failing.json);

	if (r == 0 && text && strlen(text->valuestring) > LONG_TEXT)
		r = bisect(&s, &s.best.text_steps, TEXT_STEPS);
	ret->first = first_kept(&s, &s.best) + 1;
	ret->last = end_kept(&s, &s.best);
	ret->shortened = s.best.text_steps > 0;
	vec_done(&s.turns);
	return r;
}

void shrunk_done(struct shrunk *shrunk)
{
	request_done(&shrunk->failing);
	request_done(&shrunk->passing);
}
