/* Turning variables and flags into settings, with the defaults of the server's build. */
#include "llama/args.h"

#include <ctype.h>
#include <limits.h>

#include "base/proc.h"
#include "llama/build.h"
#include "llama/flags.h"

#define MAX_SLOTS 256	   /* as in llama.cpp */
#define MAX_OVERRIDES 4096 /* likewise */
#define MAX_DRAFT 1024

/* The first reason is the one that the server would give. */
static void PRINTF(2, 3) reject(struct llama_args *args, const char *format, ...)
{
	va_list ap;

	if (args->rejected)
		return;
	va_start(ap, format);
	args->rejected = xvasprintf(format, ap);
	va_end(ap);
}

static void set_defaults(struct llama_args *args, unsigned build)
{
	const struct llama_model_args model = {
		.cache_k = "f16",
		.cache_v = "f16",
		.gpu_layers = build >= LLAMA_BUILD_ALL_LAYERS ? LLAMA_AUTO : 0,
		.ctx = LLAMA_AUTO,
	};

	args->main = args->draft = model;
	if (build < LLAMA_BUILD_FIT)
		args->main.ctx = 4096;
	args->mmproj_auto = args->mmproj_offload = true;
	args->draft_max = args->build_known && build < LLAMA_BUILD_SHORT_DRAFTS ? 16 : 3;
	args->batch = 2048;
	args->ubatch = 512;
	args->parallel = build >= LLAMA_BUILD_FOUR_SLOTS ? LLAMA_AUTO : 1;
	args->flash_attn = build >= LLAMA_BUILD_ALL_LAYERS ? LLAMA_AUTO : 0;
	args->kv_offload = args->op_offload = args->mmap = true;
	args->split_mode = LLAMA_SPLIT_LAYER;
	args->fit = build >= LLAMA_BUILD_FIT;
	args->fit_ctx = 4096;
	args->cache_ram = build >= LLAMA_BUILD_PROMPT_CACHE ? 8192 : 0;
	args->checkpoints = build >= LLAMA_BUILD_MORE_CHECKPOINTS ? 32 : 8;
	args->port = 8080;
}

/* Like the server, this reads the digits that a value starts with: "32k" is 32. */
static bool read_number(const char *value, int least, int *ret)
{
	char *end;
	const long long n = strtoll(value, &end, 10);

	if (end == value || n < least || n > INT_MAX)
		return false;
	*ret = (int)n;
	return true;
}

static bool read_layers(const char *value, int *ret)
{
	if (streq(value, "auto"))
		*ret = LLAMA_AUTO;
	else if (!streq(value, "all") && !read_number(value, INT_MIN, ret))
		return false;
	else if (streq(value, "all") || *ret < LLAMA_AUTO)
		*ret = LLAMA_ALL_LAYERS;
	return true;
}

static bool read_split_mode(const char *value, int *ret)
{
	static const char *const modes[] = {
		[LLAMA_SPLIT_NONE] = "none",
		[LLAMA_SPLIT_LAYER] = "layer",
		[LLAMA_SPLIT_ROW] = "row",
		[LLAMA_SPLIT_TENSOR] = "tensor",
	};

	array_foreach(mode, modes)
		if (streq(*mode, value)) {
			*ret = (int)(mode - modes);
			return true;
		}
	return false;
}

/* Rules add up rather than replace each other, so the largest number holds. */
static bool read_experts(const char *value, struct llama_model_args *model)
{
	int layers = LLAMA_ALL_LAYERS;

	if (value && !read_number(value, 0, &layers))
		return false;
	if (!model->cpu_moe)
		model->cpu_moe_rank = model->overrides.n;
	model->cpu_moe = MAX(model->cpu_moe, layers);
	return true;
}

static bool read_overrides(const char *value, struct llama_model_args *model)
{
	CLEANUP(strv_done) struct strv rules = {0};

	strv_split(&rules, value, ",");
	vec_foreach(rule, &rules) {
		const char *equals = strchr(*rule, '=');

		/* Every kind of buffer has a name with a capital: "cpu" is refused. */
		if (!equals || !isupper((unsigned char)equals[1]) ||
		    model->overrides.n >= MAX_OVERRIDES)
			return false;
		*vec_push(&model->overrides) = (struct llama_override){
			xstrndup(*rule, (size_t)(equals - *rule)), xstrdup(equals + 1)};
	}
	if (!model->cpu_moe)
		model->cpu_moe_rank = model->overrides.n;
	return true;
}

static bool read_numbers(const char *value, const char **ret)
{
	CLEANUP(strv_done) struct strv parts = {0};
	char *end;

	strv_split(&parts, value, ",/");
	vec_foreach(part, &parts) {
		(void)strtod(*part, &end);
		if (end == *part)
			return false;
	}
	*ret = value;
	return true;
}

/* Of KEY=TYPE:VALUE, only whole numbers bear on memory. */
static void read_keys(const char *value, struct strv *keys)
{
	CLEANUP(strv_done) struct strv items = {0};

	strv_split(&items, value, ",");
	vec_foreach(item, &items)
		if (strstr(*item, "=int:"))
			strv_push(keys, *item);
}

/* --lora-scaled has a colon and a factor after each path. */
static void read_adapters(const char *name, const char *value, struct strv *paths)
{
	const size_t before = paths->n;

	strv_split(paths, value, ",");
	for (size_t i = before; i < paths->n && endswith(name, "scaled"); i++)
		if (strrchr(paths->items[i], ':'))
			*strrchr(paths->items[i], ':') = '\0';
}

static bool read_value(const struct flag *flag, const char *name, const char *value, void *member)
{
	const int state = flag_tristate(value);

	switch (flag->kind) {
	case FLAG_SWITCH:
	case FLAG_BOOLEAN:
		*(bool *)member = state == 1;
		return state >= 0;
	case FLAG_TRISTATE:
		*(int *)member = MAX(state, LLAMA_AUTO);
		return state != -EINVAL;
	case FLAG_TEXT:
		*(const char **)member = value;
		return true;
	case FLAG_NUMBER:
		return read_number(value, INT_MIN, member);
	case FLAG_COUNT:
		return read_number(value, 0, member);
	case FLAG_NUMBERS:
		return read_numbers(value, member);
	case FLAG_LAYERS:
		return read_layers(value, member);
	case FLAG_SPLIT:
		return read_split_mode(value, member);
	case FLAG_ALL_EXPERTS:
		return read_experts(NULL, member);
	case FLAG_EXPERTS:
		return read_experts(value, member);
	case FLAG_OVERRIDES:
		return read_overrides(value, member);
	case FLAG_KEYS:
		read_keys(value, member);
		return true;
	case FLAG_ADAPTERS:
		read_adapters(name, value, member);
		return true;
	case FLAG_SPECULATION:
		*(bool *)member |= strstr(value, "mtp") != NULL;
		return true;
	case FLAG_UNMODELLED:
		strv_push(member, name);
		return true;
	case FLAG_IDLE:
		break;
	}
	return true;
}

static void apply(struct llama_args *args, const struct flag *flag, const char *name,
		  const char *value)
{
	if (read_value(flag, name, value, (char *)args + flag->member))
		return;
	if (strstr(value, "${")) /* one of llama-swap's macros, in a pasted command */
		strv_push(&args->unknown, name);
	else
		reject(args, "%s does not take the value '%s'", name, value);
}

/* A switch with an opposite is turned off by LLAMA_ARG_NO_NAME, whatever its value. */
static void read_variable(struct llama_args *args, const struct flag *flag, const char *suffix)
{
	AUTOFREE char *name = xasprintf("LLAMA_ARG_%s", suffix);
	AUTOFREE char *negation = xasprintf("LLAMA_ARG_NO_%s", suffix);
	const char *value = env_get(args->env.items, name);

	if (*flag->opposites && env_get(args->env.items, negation))
		value = "0";
	if (value && (flag->values || *flag->opposites || flag_tristate(value) == 1))
		apply(args, flag, name, value);
}

static void read_variables(struct llama_args *args)
{
	bool any = false;

	vec_foreach(variable, &args->env)
		any |= startswith(*variable, "LLAMA_ARG_") != NULL;
	for (size_t i = 0; any && i < flag_table_size; i++) {
		CLEANUP(strv_done) struct strv suffixes = {0};

		strv_split(&suffixes, flag_table[i].variables, " ");
		vec_foreach(suffix, &suffixes)
			read_variable(args, &flag_table[i], *suffix);
	}
}

/* Only the flag's own name goes into a message: what follows it may be a key. */
static void read_flag(struct llama_args *args, const char *word, const struct flag_use *use)
{
	AUTOFREE char *name = xstrndup(word, strcspn(word, "= "));
	const bool takes_state = args->build >= LLAMA_BUILD_ALL_LAYERS;

	if (word[0] != '-') {
		reject(args, "a word on the command line belongs to no flag");
	} else if (!use->flag) {
		strv_push(&args->unknown, name);
	} else if (use->flag->kind == FLAG_TRISTATE && !use->joined) {
		if (args->build_known && takes_state != (use->value != NULL))
			reject(args, "%s takes %s in this build", name,
			       takes_state ? "on, off or auto" : "no value");
		apply(args, use->flag, name, use->value ?: "on");
	} else if (use->flag->values && !use->value) {
		reject(args, "%s lacks its value", name);
	} else {
		if (use->joined)
			reject(args, "%s takes its value as the next word, not after '='", name);
		apply(args, use->flag, name, use->value ?: use->opposite ? "off" : "on");
	}
}

static void settle(struct llama_args *args)
{
	if (args->parallel == 0 || args->parallel > MAX_SLOTS)
		reject(args, "-np must be from 1 to %d", MAX_SLOTS);
	if (args->parallel < 0) {
		args->parallel = 4;
		args->kv_unified = true;
	}
	args->parallel = MIN(MAX(args->parallel, 1), MAX_SLOTS);
	args->draft_max = MIN(args->draft_max, MAX_DRAFT);
}

void llama_args_parse(char *const *argv, char *const *env, unsigned build, struct llama_args *ret)
{
	*ret = (struct llama_args){.build = build ?: LLAMA_BUILD_ASSUMED, .build_known = build};
	strv_extend(&ret->argv, argv);
	strv_extend(&ret->env, env);
	set_defaults(ret, ret->build);
	read_variables(ret);
	for (size_t i = 0; i < ret->argv.n;) {
		const struct flag_use use = flag_next(ret->argv.items + i);

		read_flag(ret, ret->argv.items[i], &use);
		i += use.words;
	}
	settle(ret);
}

static void model_args_done(struct llama_model_args *model)
{
	vec_foreach(rule, &model->overrides) {
		free(rule->pattern);
		free(rule->device);
	}
	vec_done(&model->overrides);
}

void llama_args_done(struct llama_args *args)
{
	model_args_done(&args->main);
	model_args_done(&args->draft);
	strv_done(&args->keys);
	strv_done(&args->adapters);
	strv_done(&args->unknown);
	strv_done(&args->argv);
	strv_done(&args->env);
	str_set(&args->rejected, NULL);
}
