/* Weighs the evidence that a connection is llama-swap. */
#include "registry/connection.h"

#include <fnmatch.h>

#include "base/number.h"
#include "net/url.h"

/* What each fact counts for. The best connection needs ENOUGH, and more than any other. */
enum {
	SAME_ADDRESS = 16,
	SAME_MODELS = 16,   /* Open WebUI finds exactly llama-swap's list there */
	THIS_HOST_PORT = 8, /* a container's name for this machine, with llama-swap's port */
	NAMED_SO = 4,
	MODELS_IN_COMMON = 2,
	SAME_PORT = 1,
	ENOUGH = 2,
};

static const char *const hosted_services[] = {
	"api.openai.com",  "*.azure.com",      "api.anthropic.com", "*.googleapis.com",
	"openrouter.ai",   "api.groq.com",     "*.mistral.ai",	    "api.deepseek.com",
	"api.together.*",  "api.x.ai",	       "api.fireworks.ai",  "api.perplexity.ai",
	"api.cerebras.ai", "*.huggingface.co", "*.amazonaws.com",   NULL,
};

/* How Docker, Podman and QEMU name their host. */
static const char *const container_gateways[] = {
	"host.*.internal", "gateway.docker.internal",
	"172.1[6-9].0.1",  "172.2[0-9].0.1",
	"172.3[01].0.1",   "10.88.0.1",
	"10.0.2.2",	   NULL,
};

bool matches_any(const char *s, const char *const *globs)
{
	for (; s && *globs; globs++)
		if (fnmatch(*globs, s, 0) == 0)
			return true;
	return false;
}

bool connection_is_hosted(const struct connection *c)
{
	AUTOFREE char *host = c->url ? url_host(c->url) : NULL;

	return matches_any(host, hosted_services);
}

char *connection_describe(const struct connection *c)
{
	if (c->index < 0)
		return xstrdup("Ollama");
	if (!c->url)
		return xstrdup("the connection in its environment");
	return xasprintf("connection %d (%s%s%s)", c->index, c->url, c->prefix ? ", prefix " : "",
			 c->prefix ?: "");
}

char *connection_model_id(const struct connection *c, const char *upstream)
{
	return c->prefix ? xasprintf("%s.%s", c->prefix, upstream) : xstrdup(upstream);
}

const char *connection_upstream_id(const struct connection *c, const char *id)
{
	return c->prefix ? startswith(startswith(id, c->prefix), ".") : id;
}

static const char *path_of(const char *base)
{
	return strchrnul(strstr(base, "://") + 3, '/');
}

static bool same_address(const char *typed_a, const char *typed_b)
{
	AUTOFREE char *a = NULL, *b = NULL;

	if (!typed_a || url_base(typed_a, &a, NULL) < 0 || url_base(typed_b, &b, NULL) < 0)
		return false;
	return streq(path_of(a), path_of(b)) &&
	       (url_same_origin(a, b) ||
		(url_is_loopback(a) && url_is_loopback(b) && url_port(a) == url_port(b)));
}

static int address_evidence(const struct connection *c, const char *swap_url)
{
	AUTOFREE char *host = c->url ? url_host(c->url) : NULL;
	int score = host && fnmatch("*llama*swap*", host, 0) == 0 ? NAMED_SO : 0;

	if (!host || url_port(c->url) != url_port(swap_url))
		return score;
	if (url_is_loopback(swap_url) && matches_any(host, container_gateways))
		score += THIS_HOST_PORT;
	return score + SAME_PORT;
}

/* Negative if Open WebUI finds models there, and none of them is llama-swap's. */
static int model_evidence(const struct registry *reg, const struct connection *c,
			  const struct swap_listing *listing)
{
	size_t found_there = 0, found_in_common = 0;
	bool known = false;

	vec_foreach(found, &reg->found)
		found_there += found->source == c->index;
	vec_foreach(model, &listing->models) {
		AUTOFREE char *id = connection_model_id(c, model->id);
		const struct found *found = registry_found(reg, id);

		found_in_common += found && found->source == c->index;
		known = known ||
			(c->ids.n ? strv_contains(&c->ids, model->id) : !!registry_row(reg, id));
	}
	if (found_there && !c->ids.n && !found_in_common)
		return -1;
	if (!c->ids.n && found_there == listing->models.n && found_in_common == found_there)
		return SAME_MODELS;
	/* A server with further models may be a second llama-swap. */
	if (!c->ids.n && found_there > found_in_common)
		return 0;
	return known || found_in_common ? MODELS_IN_COMMON : 0;
}

/* Negative if it cannot be llama-swap. */
static int evidence(const struct registry *reg, const struct connection *c, const char *swap_url,
		    const struct swap_listing *listing)
{
	if (c->index < 0 || connection_is_hosted(c))
		return -1;

	const int models = model_evidence(reg, c, listing);

	if (same_address(c->url, swap_url))
		return SAME_ADDRESS + SAME_PORT + MAX(models, 0);
	return models < 0 ? -1 : models + address_evidence(c, swap_url);
}

static int ask(const struct registry *reg, const char *doubt, struct error *err)
{
	CLEANUP(strbuf_done) struct strbuf list = {0};

	vec_foreach(c, &reg->connections) {
		AUTOFREE char *text = connection_describe(c);

		if (c->index < 0)
			continue;
		strbuf_separate(&list, ", ");
		strbuf_puts(&list, text);
	}
	if (!list.len)
		return error_set(err, -ENOENT,
				 "Open WebUI has no OpenAI connection: add llama-swap under Admin "
				 "Settings, Connections");
	return error_set(err, -ENOTUNIQ, "%s; name one with --connection N: %s", doubt, list.data);
}

static int find_wanted(const struct registry *reg, const char *wanted, struct match *ret,
		       struct error *err)
{
	int64_t number;
	const bool by_number = parse_int(wanted, &number) == 0;
	size_t matches = 0;

	vec_foreach(c, &reg->connections) {
		if (c->index < 0 ||
		    (by_number ? number != c->index
			       : !streq(c->prefix, wanted) && !same_address(c->url, wanted)))
			continue;
		*ret = (struct match){c, true};
		matches++;
	}
	if (matches == 1)
		return 0;

	AUTOFREE char *doubt =
		xasprintf("%s connection is '%s'", matches ? "more than one" : "no", wanted);

	return ask(reg, doubt, err);
}

int connection_match(const struct registry *reg, const char *swap_url,
		     const struct swap_listing *listing, const char *wanted, struct match *ret,
		     struct error *err)
{
	const struct connection *best = NULL, *last_on = NULL;
	size_t tied = 0, on = 0;
	int best_rank = -1;

	if (wanted)
		return find_wanted(reg, wanted, ret, err);
	vec_foreach(c, &reg->connections) {
		const int score = evidence(reg, c, swap_url, listing);
		const int rank = 2 * score + c->enabled;

		if (score >= 0 && c->enabled) {
			last_on = c;
			on++;
		}
		if (score < ENOUGH || rank < best_rank)
			continue;
		tied = rank == best_rank ? tied + 1 : 1;
		best = c;
		best_rank = rank;
	}
	if (tied == 1)
		*ret = (struct match){best, true};
	else if (!best && on == 1)
		*ret = (struct match){last_on, false};
	else
		return ask(reg, "cannot tell which of Open WebUI's connections is llama-swap", err);
	return 0;
}
