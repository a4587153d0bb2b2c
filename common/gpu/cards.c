#include "gpu/cards.h"

#include <ctype.h>
#include <stdio.h>

#include "base/number.h"
#include "base/str.h"

static const struct card {
	enum gpu_vendor vendor;
	const char *name;
	unsigned mib;
	unsigned multiprocessors;
	unsigned threads;
	unsigned gb_per_second;
} cards[] = {
#define CARD(vendor, ...) {GPU_##vendor, __VA_ARGS__},
#include "gpu/cards.def"
#undef CARD
};

/* Words that tell no two cards apart. */
static const char *const brands[] = {
	"nvidia", "geforce", "gtx", "rtx", "tesla",    "quadro",     "amd",
	"radeon", "rx",	     "gpu", "ai",  "instinct", "generation", "series",
};

/* Words that count only for a card whose row has them. */
static const char *const trims[] = {
	"pcie",	   "nvl", "pro", "blackwell", "workstation", "server",
	"edition", "max", "q",	 "oc",	      "fe",
};

/* A name as lower-case runs of letters and runs of digits, without brands. */
struct words {
	struct strv list;
	int64_t size; /* from "16GB", or 0 */
};

static void words_done(struct words *words)
{
	strv_done(&words->list);
}

static bool among(const char *word, const char *const *list, size_t n)
{
	while (n--)
		if (streq(word, list[n]))
			return true;
	return false;
}

/* Takes "16GB", "16 GiB" or a lone "16G" from the start of s; returns its length or 0. */
static size_t take_size(const char *s, int64_t *ret)
{
	const size_t digits = strspn(s, "0123456789");
	const char *unit = s + digits + (s[digits] == ' ');
	const char *end = startswith(unit, "gib") ?: startswith(unit, "gb") ?: startswith(unit, "g");

	if (digits < 1 || digits > 3 || !end || isalnum((unsigned char)*end))
		return 0;
	*ret = strtol(s, NULL, 10) * GIB;
	return (size_t)(end - s);
}

static size_t run_length(const char *s)
{
	/* "sxm4" and "hbm3e" are one word each. */
	if (startswith(s, "sxm") || startswith(s, "hbm"))
		return strcspn(s, " -_");
	return strspn(s, "0123456789") ?: strspn(s, "abcdefghijklmnopqrstuvwxyz");
}

static void words_split(const char *name, struct words *ret)
{
	/* Vulkan appends its driver in brackets, and one chip may be sold as "MI60 / MI50". */
	AUTOFREE char *text = xstrndup(name, strcspn(name, "(/"));

	for (char *c = text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	for (const char *s = text; *s;) {
		/* A size is a word of its own: the end of "A10G" is none. */
		const bool at_word = s == text || !isalnum((unsigned char)s[-1]);
		const size_t size_length = at_word ? take_size(s, &ret->size) : 0;
		const size_t length = size_length ?: run_length(s);
		AUTOFREE char *word = xstrndup(s, length);

		if (length && !size_length && !startswith(word, "sxm") &&
		    !startswith(word, "hbm") && !among(word, brands, ARRAY_SIZE(brands)))
			strv_push(&ret->list, word);
		s += length ?: 1;
	}
}

/* How many words the row has, if the name has them all and besides only trims; else 0. */
static size_t match(const struct card *card, const struct words *name)
{
	CLEANUP(words_done) struct words row = {0};

	words_split(card->name, &row);
	vec_foreach(word, &row.list)
		if (!strv_contains(&name->list, *word))
			return 0;
	vec_foreach(word, &name->list)
		if (!strv_contains(&row.list, *word) && !among(*word, trims, ARRAY_SIZE(trims)))
			return 0;
	return row.list.n;
}

/* Whether the card is sold as having that size; error correction can take an eighth of it. */
static bool sold_as(const struct card *card, int64_t size)
{
	return card->mib * MIB > size / 8 * 7 && card->mib * MIB <= size;
}

static const struct card *card_find(const struct words *name)
{
	const struct card *best = NULL;
	size_t best_score = 0;

	array_foreach(card, cards) {
		const size_t words = match(card, name);
		const size_t score = words ? 2 * words + sold_as(card, name->size) : 0;

		if (score > best_score) {
			best = card;
			best_score = score;
		}
	}
	return best;
}

/*
 * Most of a context is a stack and local memory for each thread that can be resident, so it is
 * taken to lie on the line through the two cards where it is known.
 */
uint64_t card_context(uint64_t resident_threads)
{
	const double small_threads = 28 * 2048, small_mib = 160;  /* GTX 1080 Ti */
	const double large_threads = 132 * 2048, large_mib = 590; /* H100 */
	const double share =
		((double)resident_threads - small_threads) / (large_threads - small_threads);

	return (uint64_t)(small_mib + share * (large_mib - small_mib) + 0.5) * MIB;
}

bool card_describe(const char *name, struct gpu *ret)
{
	CLEANUP(words_done) struct words words = {0};

	words_split(name, &words);

	const struct card *card = card_find(&words);

	*ret = (struct gpu){.context = card_context(132 * 2048), .context_assumed = true};
	snprintf(ret->name, sizeof(ret->name), "%s", card ? card->name : name);
	if (card) {
		ret->vendor = card->vendor;
		ret->total = card->mib * MIB;
		ret->context = card->vendor == GPU_AMD
				       ? CARD_AMD_CONTEXT
				       : card_context(card->multiprocessors * card->threads);
		ret->context_assumed = false;
		ret->bandwidth = card->gb_per_second * 1e9;
	}
	/* A size that no row has, as on a refitted card: the driver keeps about a fiftieth. */
	if (words.size && !(card && sold_as(card, words.size))) {
		snprintf(ret->name, sizeof(ret->name), "%s", name);
		ret->total = words.size / MIB * 49 / 50 * MIB;
	}
	ret->free = ret->total;
	return card;
}
