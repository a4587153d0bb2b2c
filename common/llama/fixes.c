/*
 * The solver. A strategy makes some fixed changes and then turns one knob no further than it must.
 * Every answer is an estimate of the very arguments that are handed out.
 */
#include "llama/fixes.h"

#include <math.h>

#include "base/number.h"
#include "llama/knob.h"

#define USEFUL_CTX 8192 /* below this, a chat overflows soon */
#define MODEST_CTX 16384
#define MOST_IN_SENTENCE 2

enum change {
	FLASH = 1 << 0,
	WINDOWED = 1 << 1,
	ONE_SLOT = 1 << 2,
	CACHE_8 = 1 << 3,
	CACHE_4 = 1 << 4,
	HALF_BATCH = 1 << 5,
	SMALL_BATCH = 1 << 6,
	HOST_PROJECTOR = 1 << 7,
	HOST_CACHE = 1 << 8,
	MODEST_CONTEXT = 1 << 9,
	HOST_EXPERTS = 1 << 10,
};

static const struct strategy {
	unsigned changes;
	enum knob knob;
	bool last_resort; /* tried only while nothing good has been found */
} strategies[] = {
	{0, NO_KNOB}, /* all layers may fit where --fit wanted more room */
	{FLASH, NO_KNOB},
	{WINDOWED, NO_KNOB},
	{ONE_SLOT, NO_KNOB},
	{CACHE_8, NO_KNOB},
	{HALF_BATCH, NO_KNOB},
	{SMALL_BATCH, NO_KNOB},
	{HOST_PROJECTOR, NO_KNOB},
	{0, CONTEXT},
	{FLASH, CONTEXT},
	{0, EXPERTS},
	{CACHE_8 | ONE_SLOT, NO_KNOB},
	{CACHE_8, CONTEXT},
	{CACHE_4, NO_KNOB},
	{HOST_CACHE, NO_KNOB},
	{0, LAYERS},
	{CACHE_8, EXPERTS, true},
	{CACHE_8 | HOST_EXPERTS, CONTEXT, true},
	{CACHE_8 | ONE_SLOT | SMALL_BATCH, CONTEXT, true},
	{CACHE_8 | MODEST_CONTEXT, LAYERS, true},
	{CACHE_8 | MODEST_CONTEXT | ONE_SLOT | SMALL_BATCH | HOST_PROJECTOR, LAYERS, true},
};

/*
 * Costs are points on one scale. Halving the context is 25, which is more than a q8_0 cache, whose
 * loss is hard to measure, and less than anything that puts dense work on the CPU.
 */
#define GOOD_ENOUGH 65
static const struct price {
	enum change change;
	double cost;
	const char *text;
} prices[] = {
	{FLASH, 1, "no loss"},
	{WINDOWED, 5, "edited chats are read again"},
	{ONE_SLOT, 10, "one request at a time"},
	{CACHE_8, 12, "a little less precision"},
	{CACHE_4, 55, "less precision"},
	{HALF_BATCH, 15, "slower prompts"},
	{SMALL_BATCH, 30, "much slower prompts"},
	{HOST_PROJECTOR, 25, "slow images"},
	{HOST_CACHE, 70, "slow long chats"},
};

struct solver {
	const struct llama_server *server;
	const struct llama_machine *machine;
	const struct llama_estimate *before;
	struct graph g;
	struct llama_fixes *fixes;
	unsigned enough; /* changes that fit by themselves, and so need no others */
};

/* A command line on its way to a fix. */
struct draft {
	struct strv argv;
	struct strbuf changes;
	unsigned made;
};

static void draft_done(struct draft *d)
{
	strv_done(&d->argv);
	strbuf_done(&d->changes);
}

static void set(struct draft *d, const char *flag, const char *value)
{
	llama_argv_set(&d->argv, flag, value);
	strbuf_separate(&d->changes, " ");
	strbuf_printf(&d->changes, "%s%s%s", flag, value ? " " : "", value ?: "");
}

static void set_number(struct draft *d, const char *flag, unsigned number)
{
	AUTOFREE char *value = xasprintf("%u", number);

	set(d, flag, value);
}

static bool cache_is_wider(const char *name, const char *than)
{
	const struct ggml_type *type = ggml_type_by_name(name);

	return type && ggml_row_bytes(type, 256) > ggml_row_bytes(ggml_type_by_name(than), 256);
}

static void turn_flash_on(const struct solver *s, struct draft *d)
{
	set(d, "-fa", s->server->args.build >= LLAMA_BUILD_ALL_LAYERS ? "on" : NULL);
}

static bool quantise_cache(const struct solver *s, struct draft *d, const char *type)
{
	const struct llama_args *args = &s->server->args;

	if (!s->before->gpu.kv || !cache_is_wider(args->main.cache_v, type) ||
	    ggml_type_by_name(args->main.cache_k) == NULL)
		return false;
	set(d, "-ctk", type);
	set(d, "-ctv", type);
	if (!args->flash_attn)
		turn_flash_on(s, d);
	return true;
}

/* Returns false if the change does not apply to this server. */
static bool make_change(const struct solver *s, struct draft *d, enum change change)
{
	const struct llama_args *args = &s->server->args;
	const unsigned ubatch =
		change == HALF_BATCH ? s->before->ubatch / 2 : s->before->ubatch / 4;

	if (change == CACHE_8 || change == CACHE_4)
		return quantise_cache(s, d, change == CACHE_8 ? "q8_0" : "q4_0");
	if (change == FLASH && !args->flash_attn)
		turn_flash_on(s, d);
	else if (change == WINDOWED && llama_argv_drop(&d->argv, "--swa-full"))
		strbuf_printf(&d->changes, "%sno --swa-full", d->changes.len ? " " : "");
	else if (change == ONE_SLOT && args->parallel > 1)
		set(d, "-np", "1");
	else if ((change & (HALF_BATCH | SMALL_BATCH)) && ubatch >= 64 && !args->embedding)
		set_number(d, "-ub", ubatch); /* an embedding's input has to fit in one batch */
	else if (change == HOST_PROJECTOR && s->server->projector && args->mmproj_offload)
		set(d, "--no-mmproj-offload", NULL);
	else if (change == HOST_CACHE && args->kv_offload)
		set(d, "--no-kv-offload", NULL);
	else if (change == MODEST_CONTEXT && s->before->ctx > MODEST_CTX)
		set_number(d, "-c", MODEST_CTX);
	else if (change == HOST_EXPERTS && s->server->model->experts)
		set_number(d, "--n-cpu-moe", s->server->model->n_layers);
	else
		return false;
	return true;
}

static void PRINTF(4, 5)
	charge(struct llama_fix *fix, struct strbuf *text, double cost, const char *format, ...)
{
	AUTOFREE char *words = NULL;
	va_list ap;

	va_start(ap, format);
	words = xvasprintf(format, ap);
	va_end(ap);
	fix->points += cost;
	strbuf_separate(text, ", ");
	strbuf_puts(text, words);
}

static void price_fix(const struct solver *s, unsigned made, struct llama_fix *fix)
{
	const struct llama_estimate *before = s->before, *after = &fix->estimate;
	const unsigned cpu_layers = after->layers - after->gpu_layers;
	struct strbuf text = {0};

	array_foreach(price, prices)
		if (made & price->change)
			charge(fix, &text, price->cost, "%s", price->text);
	if (after->slot_ctx < before->slot_ctx)
		charge(fix, &text,
		       5 + 25 * log2((double)before->slot_ctx / after->slot_ctx) +
			       (after->slot_ctx < MIN(before->slot_ctx / 2, USEFUL_CTX) ? 60 : 0),
		       "chats end at %s tokens", FMT_INT(after->slot_ctx));
	if (after->gpu_layers < before->gpu_layers)
		charge(fix, &text, 65 + 100.0 * cpu_layers / after->layers,
		       "much slower: %u layer%s on the CPU", cpu_layers, plural(cpu_layers));
	else if (after->cpu_expert_layers > before->cpu_expert_layers)
		charge(fix, &text,
		       14 + 30.0 * (after->cpu_expert_layers - before->cpu_expert_layers) /
				       after->layers,
		       "slower: %u layer%s of experts on the CPU", after->cpu_expert_layers,
		       plural(after->cpu_expert_layers));
	if (!text.len)
		strbuf_puts(&text, "no loss");
	fix->cost = strbuf_take(&text);
}

static void add_fix(struct solver *s, struct draft *d, const struct llama_estimate *estimate)
{
	struct llama_fix *fix;

	vec_foreach(known, &s->fixes->list)
		if (streq(known->changes, d->changes.data))
			return;
	fix = vec_push(&s->fixes->list);
	fix->args = TAKE(d->argv);
	fix->changes = strbuf_take(&d->changes);
	fix->estimate = *estimate;
	price_fix(s, d->made, fix);
}

static unsigned stronger_than(enum change change)
{
	return change == HALF_BATCH ? SMALL_BATCH : change == CACHE_8 ? CACHE_4 : 0;
}

/* Makes a strategy's fixed changes. False if they do not apply, or a part of them is enough. */
static bool make_changes(const struct solver *s, const struct strategy *strategy, struct draft *d)
{
	strv_extend(&d->argv, s->server->args.argv.items);
	for (unsigned change = 1; change <= strategy->changes; change <<= 1)
		if ((strategy->changes & change) && make_change(s, d, change))
			d->made |= change;
	return (d->made == strategy->changes || strategy->last_resort) && !(d->made & s->enough);
}

static void try_strategy(struct solver *s, const struct strategy *strategy)
{
	static const char *const knob_flags[] = {
		[CONTEXT] = "-c", [EXPERTS] = "--n-cpu-moe", [LAYERS] = "-ngl"};
	CLEANUP(draft_done) struct draft d = {0};
	CLEANUP(llama_server_freep) struct llama_server *changed = NULL;
	struct search search = {&s->g, s->server, s->machine, s->before};
	struct llama_estimate e;
	unsigned value;

	if (!make_changes(s, strategy, &d))
		return;
	if (s->before->fit_cut_layers && strategy->knob != LAYERS)
		set_number(&d, "-ngl",
			   MAX(s->before->layers, 99u)); /* lest --fit move them again */
	if (d.changes.len)
		search.server = changed = llama_server_with(s->server, d.argv.items);
	if (changed && (!strategy->knob || strategy->last_resort) && knob_unneeded(&search, &e)) {
		s->enough |= d.made & (d.made - 1) ? 0 : d.made | stronger_than(d.made);
		add_fix(s, &d, &e);
	} else if (strategy->knob && knob_turn(&search, strategy->knob, &value, &e)) {
		set_number(&d, knob_flags[strategy->knob], value);
		add_fix(s, &d, &e);
	}
}

static int cheapest_first(const void *a, const void *b)
{
	const struct llama_fix *x = a, *y = b;

	return (x->points > y->points) - (x->points < y->points) ?: strcmp(x->changes, y->changes);
}

void llama_fixes_find(const struct llama_server *server, const struct llama_machine *machine,
		      const struct llama_estimate *estimate, struct llama_fixes *ret)
{
	struct solver s = {.server = server, .machine = machine, .before = estimate, .fixes = ret};

	*ret = (struct llama_fixes){0};
	if (estimate->verdict == LLAMA_REFUSED || estimate->verdict == LLAMA_OOM_HOST ||
	    is_fix(estimate))
		return;
	array_foreach(strategy, strategies) {
		if (ret->list.n &&
		    ret->list.items[0].points <= (strategy->last_resort ? GOOD_ENOUGH : 0))
			break;
		try_strategy(&s, strategy);
		vec_sort(&ret->list, cheapest_first);
	}
	graph_done(&s.g);
}

void llama_fixes_done(struct llama_fixes *fixes)
{
	vec_foreach(fix, &fixes->list) {
		strv_done(&fix->args);
		free(fix->changes);
		free(fix->cost);
	}
	vec_done(&fixes->list);
}

char *llama_fixes_sentence(const struct llama_fixes *fixes)
{
	struct strbuf text = {0};

	if (!fixes->list.n)
		return xstrdup(
			"No change of flags makes it fit: free memory, or take a smaller quant.");
	for (size_t i = 0; i < MIN(fixes->list.n, MOST_IN_SENTENCE); i++)
		strbuf_printf(&text, "%s %s (%s)", i ? ", or" : "Use", fixes->list.items[i].changes,
			      fixes->list.items[i].cost);
	strbuf_putc(&text, '.');
	return strbuf_take(&text);
}
