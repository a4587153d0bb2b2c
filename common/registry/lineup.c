/* The rules for whose a model id is. When they cannot tell, nothing is touched. */
#include "registry/lineup.h"

#include <ctype.h>

#include "base/file.h"

/* How hosted services name their models. */
static const char *const hosted_ids[] = {
	"gpt-[0-9]*",	 "chatgpt-*",	      "gpt-image-*",	     "dall-e-*",      "o[0-9]",
	"o[0-9]-*",	 "claude-*",	      "*anthropic.claude-*", "gemini-*",      "grok-*",
	"deepseek-chat", "deepseek-reasoner", "*stral-*-latest",     "*stral-latest", NULL,
};

/* Brokers such as OpenRouter put the maker and a slash in front. */
static bool looks_hosted(const char *id)
{
	return matches_any(path_name(id), hosted_ids);
}

struct offer *lineup_offer(const struct lineup *l, const char *id)
{
	return vec_find_id(&l->offers, id);
}

bool lineup_has_seen(const struct lineup *l, const char *id)
{
	return ledger_has_seen(l->ledger, id, l->connection->url);
}

static bool on_list(const struct connection *c, const char *id)
{
	const char *upstream = connection_upstream_id(c, id);

	return upstream && strv_contains(&c->ids, upstream);
}

/* "llama3.1" has a version in its name, not the prefix "llama3". */
static bool has_prefix(const struct connection *c, const char *id)
{
	const char *rest = c->prefix ? connection_upstream_id(c, id) : NULL;

	return rest && !(isdigit((unsigned char)rest[-2]) && isdigit((unsigned char)rest[0]));
}

static bool found_elsewhere(const struct lineup *l, const char *id, bool if_untold)
{
	const struct found *found = registry_found(l->reg, id);

	if (found && found->source == SOURCE_UNTOLD)
		return if_untold;
	return found && found->source != l->connection->index;
}

static bool offered_by_another(const struct lineup *l, const char *id)
{
	vec_foreach(c, &l->reg->connections) {
		if (c == l->connection || !c->enabled)
			continue;
		if (on_list(c, id) ||
		    (!c->ids.n && !c->prefix && looks_hosted(id) && connection_is_hosted(c)))
			return true;
	}
	return false;
}

static bool is_pipe_or_arena(const struct registry *reg, const char *id)
{
	vec_foreach(pipe, &reg->pipes) {
		const char *rest = startswith(id, *pipe);

		if (rest && (!*rest || *rest == '.'))
			return true;
	}
	json_foreach(model, json_get(reg->settings, "evaluation.arena.models"))
		if (streq(json_string(model, "id"), id))
			return true;
	return streq(id, "arena-model");
}

static bool is_foreign(const struct lineup *l, const char *id)
{
	const struct connection *ours = l->connection;

	vec_foreach(c, &l->reg->connections)
		if (c != ours &&
		    (on_list(c, id) || (has_prefix(c, id) && !streq(c->prefix, ours->prefix))))
			return true;
	return found_elsewhere(l, id, !on_list(ours, id) && !lineup_has_seen(l, id)) ||
	       offered_by_another(l, id) || is_pipe_or_arena(l->reg, id);
}

static bool prefix_is_ours_alone(const struct lineup *l)
{
	vec_foreach(c, &l->reg->connections)
		if (c != l->connection && streq(c->prefix, l->connection->prefix))
			return false;
	return true;
}

static const char *proof_of_origin(const struct lineup *l, const char *id)
{
	const struct connection *ours = l->connection;

	if (strv_contains(&l->disowned, id))
		return "as asked";
	if (lineup_has_seen(l, id))
		return "an earlier sync saw it there";
	if (!l->sure)
		return NULL;
	/* Putting it on the list is how an unlisted model is used. */
	if (on_list(ours, id))
		return l->complete ? "it is on the connection's list" : NULL;
	if (has_prefix(ours, id) && prefix_is_ours_alone(l))
		return "it has the connection's prefix";
	/* Rows outlive their connections, and Ollama's ids are the ones with a colon. */
	if (l->alone && !ours->prefix && !strchr(id, ':') && !looks_hosted(id))
		return "no other connection is on";
	return NULL;
}

enum standing lineup_standing(const struct lineup *l, const char *id, const char **ret_proof)
{
	if (lineup_offer(l, id))
		return STANDING_SERVED;
	if (is_foreign(l, id))
		return STANDING_FOREIGN;

	const char *proof = proof_of_origin(l, id);

	if (ret_proof)
		*ret_proof = proof;
	return proof ? STANDING_GONE : STANDING_UNKNOWN;
}

char *lineup_resolve(const struct lineup *l, const char *typed)
{
	AUTOFREE char *id = connection_model_id(l->connection, typed);

	if (!registry_row(l->reg, typed) &&
	    (lineup_offer(l, id) || registry_row(l->reg, id) || lineup_has_seen(l, id)))
		return TAKE(id);
	return xstrdup(typed);
}

static struct offer *add_offer(struct lineup *l, const char *upstream, const char *alias_of)
{
	struct offer *offer = vec_push(&l->offers);

	offer->id = connection_model_id(l->connection, upstream);
	offer->upstream = upstream;
	offer->alias_of = alias_of ? connection_model_id(l->connection, alias_of) : NULL;
	return offer;
}

static void add_listed(struct lineup *l, const struct swap_listed *model)
{
	struct offer *offer = add_offer(l, model->id, model->alias_of);

	offer->listed = true;
	/* Open WebUI puts the prefix before the name too. */
	if (!isempty(model->name))
		offer->name = connection_model_id(l->connection, model->name);
	vec_foreach(alias, &model->aliases)
		add_offer(l, *alias, model->id);
}

static int compare_offers(const void *a, const void *b)
{
	return compare_by_id(a, b)
		       ?: ((const struct offer *)b)->listed - ((const struct offer *)a)->listed;
}

static void offer_done(struct offer *offer)
{
	free(offer->id);
	free(offer->name);
	free(offer->alias_of);
}

/* Of several offers with one id, the listed one stays. */
static void sort_offers(struct lineup *l)
{
	size_t kept = 0;

	vec_sort(&l->offers, compare_offers);
	vec_foreach(offer, &l->offers) {
		if (kept && streq(l->offers.items[kept - 1].id, offer->id))
			offer_done(offer);
		else
			l->offers.items[kept++] = *offer;
	}
	l->offers.n = kept;
}

void lineup_make(const struct registry *reg, const struct ledger *ledger, struct match match,
		 const struct swap_listing *listing, const struct swap_roster *roster,
		 struct lineup *ret)
{
	const struct connection *ours = match.connection;

	*ret = (struct lineup){
		.reg = reg,
		.ledger = ledger,
		.connection = ours,
		.sure = match.sure,
		.alone = ours->enabled && ours->url,
		.complete = roster->complete,
	};
	vec_foreach(c, &reg->connections)
		if (c != ours && c->enabled)
			ret->alone = false;

	vec_foreach(model, &listing->models)
		add_listed(ret, model);
	vec_foreach(name, &roster->names)
		add_offer(ret, name->id, name->alias_of);
	sort_offers(ret);
	vec_foreach(offer, &ret->offers) {
		offer->offered =
			ours->ids.n ? strv_contains(&ours->ids, offer->upstream) : offer->listed;
		offer->shared = found_elsewhere(ret, offer->id, false) ||
				offered_by_another(ret, offer->id);
	}
}

void lineup_done(struct lineup *l)
{
	vec_foreach(offer, &l->offers)
		offer_done(offer);
	vec_done(&l->offers);
	strv_done(&l->disowned);
	*l = (struct lineup){0};
}
