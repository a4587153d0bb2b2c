/* A fix as a change to llama-swap's config, for the causes that such a change cures. */
#include <inttypes.h>

#include "llama/model.h"
#include "swap/edit.h"
#include "triage/turn.h"

/* How often the context may be doubled to hold a chat. */
#define MAX_DOUBLINGS 8

struct patient {
	const struct swap_config *config;
	const struct turn *turn;
	const struct llama_args *args; /* as they are */
	struct strv argv;	       /* for a cure to change */
	struct finding *cause;
};

/* The diff for the changed flags, unless the memory model says that they would not fit. */
static char *diff_if_fits(const struct patient *p)
{
	const struct fleet_entry *entry = &p->turn->entry;

	if (turn_arithmetic(p->turn)) {
		CLEANUP(llama_server_freep)
		struct llama_server *changed = llama_server_with(entry->server, p->argv.items);
		struct llama_estimate estimate;

		llama_estimate(changed, &entry->machine, &estimate);
		if (!llama_fits(&estimate))
			return NULL;
	}
	return swap_diff_args(p->config, p->turn->model, p->argv.items);
}

static char *cure_memory(struct patient *p)
{
	const struct llama_fixes *fixes = &p->turn->entry.fixes;

	if (!fixes->list.n)
		return NULL;
	return swap_diff_args(p->config, p->turn->model, fixes->list.items[0].args.items);
}

/* Drops the flag that the server names, with the values that follow it. */
static char *cure_flag(struct patient *p)
{
	CLEANUP(strv_done) struct strv all = TAKE(p->argv);
	bool dropping = false;

	vec_foreach(word, &all) {
		if (**word == '-')
			dropping = llama_flag_values(*word) < 0 &&
				   strstr(finding_get_summary(p->cause), *word);
		if (!dropping)
			strv_push(&p->argv, *word);
	}
	return p->argv.n < all.n ? diff_if_fits(p) : NULL;
}

static char *cure_cache_type(struct patient *p)
{
	llama_argv_set(&p->argv, "-ctk", "q8_0");
	llama_argv_set(&p->argv, "-ctv", "q8_0");
	return diff_if_fits(p);
}

static char *cure_flash_attn(struct patient *p)
{
	llama_argv_set(&p->argv, "-fa", "on");
	if (!streq(p->args->main.cache_k, p->args->main.cache_v))
		llama_argv_set(&p->argv, "-ctk", p->args->main.cache_v);
	return diff_if_fits(p);
}

/* llama-server's error reads "request (45023 tokens) exceeds the available context size". */
static char *cure_context(struct patient *p)
{
	const char *count = strstr(p->turn->reply->error ?: "", "request (");
	const int64_t tokens = count ? strtoll(count + strlen("request ("), NULL, 10) : 0;
	const int64_t streams = p->args->kv_unified ? 1 : MAX(p->args->parallel, 1);
	int64_t ctx = p->args->main.ctx;

	if (ctx <= 0)
		return NULL;
	for (int i = 0; i < MAX_DOUBLINGS && (!i || ctx / streams <= tokens); i++)
		ctx *= 2;
	if (ctx / streams <= tokens ||
	    (p->turn->entry.server && ctx / streams > p->turn->entry.server->model->train_ctx))
		return NULL;

	AUTOFREE char *value = xasprintf("%" PRId64, ctx);

	llama_argv_set(&p->argv, "-c", value);

	char *diff = diff_if_fits(p);

	if (diff)
		finding_fix(p->cause, "Use -c %s%s, or start a new chat.", value,
			    turn_arithmetic(p->turn) ? ", which fits" : "");
	return diff;
}

static char *cure_health_timeout(struct patient *p)
{
	AUTOFREE char *value = xasprintf("%d", MAX(4 * p->config->health_check_timeout, 120));

	return swap_diff_key(p->config, NULL, "healthCheckTimeout", value);
}

static char *cure_concurrency(struct patient *p)
{
	AUTOFREE char *value = xasprintf("%d", MAX(2 * p->turn->model->concurrency_limit, 10));

	return swap_diff_key(p->config, p->turn->model, "concurrencyLimit", value);
}

static char *cure_port(struct patient *p)
{
	const int port = swap_launch_port(&p->turn->entry.launch, p->args->port);
	AUTOFREE char *value = xasprintf("http://127.0.0.1:%d", port);

	return port ? swap_diff_key(p->config, p->turn->model, "proxy", value) : NULL;
}

static char *cure_silence(struct patient *p)
{
	if (p->config->logs_upstream || has_server_output(p->turn))
		return NULL;
	return swap_diff_key(p->config, NULL, "logToStdout", "both");
}

static char *cure(const struct turn *turn, struct finding *cause)
{
	static char *(*const cures[CAUSE_COUNT])(struct patient *) = {
		[CAUSE_GPU_OOM_WEIGHTS] = cure_memory,
		[CAUSE_GPU_OOM_KV] = cure_memory,
		[CAUSE_GPU_OOM_COMPUTE] = cure_memory,
		[CAUSE_GPU_OOM_RUNTIME] = cure_memory,
		[CAUSE_BAD_FLAG] = cure_flag,
		[CAUSE_UNSUPPORTED_CACHE_TYPE] = cure_cache_type,
		[CAUSE_V_CACHE_NEEDS_FLASH_ATTN] = cure_flash_attn,
		[CAUSE_CONTEXT_OVERFLOW] = cure_context,
		[CAUSE_HEALTH_CHECK_TIMEOUT] = cure_health_timeout,
		[CAUSE_CONCURRENCY_LIMIT] = cure_concurrency,
		[CAUSE_PROXY_PORT_MISMATCH] = cure_port,
		[CAUSE_START_FAILED] = cure_silence,
		[CAUSE_UPSTREAM_CRASH] = cure_silence,
		[CAUSE_UNEXPLAINED] = cure_silence,
	};
	const struct swap_launch *launch = &turn->entry.launch;

	if (!turn->model || !launch->argv.n || !cures[cause->cause])
		return NULL;

	CLEANUP(llama_args_done) struct llama_args args = {0};
	struct patient p = {turn->config, turn, &args, .cause = cause};

	llama_args_parse(launch->argv.items + 1, launch->env.items, 0, &args);
	strv_extend(&p.argv, launch->argv.items + 1);

	char *diff = cures[cause->cause](&p);

	strv_done(&p.argv);
	return diff;
}

void turn_remedy(const struct turn *turn, struct finding *cause, struct diagnosis *d)
{
	const struct swap_config *config = turn->config;

	if (!cause)
		return;
	d->diff = cure(turn, cause);
	if (!turn->logs.server_output && !(config && config->logs_upstream) &&
	    !strstr(finding_get_fix(cause), "logToStdout"))
		strv_push(&d->notes,
			  "To keep llama-server's output, add to the config: logToStdout: both");
}
