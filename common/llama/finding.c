/* From an estimate to findings: which cause it predicts, what is to blame, and what helps. */
#include <inttypes.h>

#include "base/number.h"
#include "llama/model.h"
#include "llama/show.h"

#define CACHE_RAM_STEP 256 /* MiB */

enum cause llama_cause(const struct llama_estimate *estimate)
{
	static const enum cause by_verdict[] = {
		[LLAMA_OOM_WEIGHTS] = CAUSE_GPU_OOM_WEIGHTS,
		[LLAMA_OOM_KV] = CAUSE_GPU_OOM_KV,
		[LLAMA_OOM_COMPUTE] = CAUSE_GPU_OOM_COMPUTE,
		[LLAMA_OOM_WARMUP] = CAUSE_GPU_OOM_RUNTIME,
		[LLAMA_OOM_RUNTIME] = CAUSE_GPU_OOM_RUNTIME,
		[LLAMA_OOM_HOST] = CAUSE_HOST_ALLOC_FAILED,
	};
	static const enum cause by_refusal[] = {
		[LLAMA_BAD_FLAG] = CAUSE_BAD_FLAG,
		[LLAMA_MISSPELT_CACHE_TYPE] = CAUSE_UNSUPPORTED_CACHE_TYPE,
		[LLAMA_BAD_CACHE_TYPE] = CAUSE_UNSUPPORTED_CACHE_TYPE,
		[LLAMA_NEEDS_FLASH_ATTN] = CAUSE_V_CACHE_NEEDS_FLASH_ATTN,
	};

	return estimate->verdict == LLAMA_REFUSED ? by_refusal[estimate->refusal]
						  : by_verdict[estimate->verdict];
}

static char *sum_of(const struct llama_memory *use, const char *pool)
{
	const struct {
		uint64_t bytes;
		const char *name;
	} parts[] = {
		{use->model, "weights"},    {use->kv, "KV"},
		{use->rs, "state"},	    {use->compute, "compute"},
		{use->context, "overhead"}, {use->pool, pool},
	};
	struct strbuf text = {0};

	array_foreach(part, parts)
		if (part->bytes) {
			strbuf_separate(&text, " + ");
			strbuf_printf(&text, "%s %s", FMT_MIB(part->bytes), part->name);
		}
	strbuf_printf(&text, "%s%s MiB", text.len ? " = " : "", FMT_MIB(use->total));
	return strbuf_take(&text);
}

char *llama_sum(const struct llama_estimate *estimate)
{
	const struct llama_device *device = &estimate->devices[estimate->tightest];
	AUTOFREE char *sum = NULL;

	if (!estimate->n_devices)
		return sum_of(&estimate->host, "saved prompts");
	sum = sum_of(&device->use, "scratch");
	if (device->unjudged)
		return TAKE(sum);
	if (estimate->n_devices > 1)
		return xasprintf("GPU %u: %s; %s free", estimate->tightest, sum,
				 FMT_MIB(device->free));
	return xasprintf("%s; %s free", sum, FMT_MIB(device->free));
}

char *llama_culprit(const struct llama_estimate *e)
{
	const struct llama_device *device = &e->devices[e->tightest];
	const struct llama_memory *use = &device->use;

	if ((!device->unjudged && use->model + use->context >= device->free) ||
	    (!use->kv && !use->compute))
		return xasprintf("the weights alone take %s", FMT_MIB(use->model));
	if (use->kv >= use->compute)
		return xasprintf("%s of them are KV cache for -c %u", FMT_MIB(use->kv),
				 e->asked_ctx);
	return xasprintf("%s of them are the compute buffer for -c %u and -ub %u%s",
			 FMT_MIB(use->compute), e->asked_ctx, e->ubatch,
			 e->flash_attn ? "" : " without flash attention");
}

static char *outcome(const struct llama_estimate *e)
{
	if (e->verdict == LLAMA_TIGHT)
		return xasprintf("It fits with only %s MiB to spare", FMT_MIB(e->headroom));
	if (e->verdict != LLAMA_OOM_RUNTIME)
		return xstrdup("It does not load");
	if (e->safe_tokens < 2 * e->ubatch || e->safe_tokens >= e->slot_ctx)
		return xstrdup("It loads, but can abort in a chat");
	return xasprintf("It loads, but can abort when a chat nears %s tokens",
			 FMT_INT(e->safe_tokens / e->ubatch * e->ubatch));
}

static void describe_shortage(struct finding *f, const struct llama_estimate *e)
{
	const struct llama_device *device = &e->devices[e->tightest];
	AUTOFREE char *what = outcome(e);
	AUTOFREE char *why = llama_culprit(e);

	finding_summary(f, "%s: it needs %s MiB and has %s; %s.", what, FMT_MIB(device->use.total),
			FMT_MIB(device->free), why);
}

static struct finding *report_gpu(struct report *report, const char *id,
				  const struct llama_estimate *e, const struct llama_fixes *fixes)
{
	const enum cause cause = llama_cause(e)
					 ?: e->fit_cut_layers ? CAUSE_LAYERS_ON_CPU
							      : CAUSE_GPU_HEADROOM_LOW;
	/* If the best case of a range fits, the shortage rests on an assumption. */
	const bool doubtful =
		e->headroom < 0 && e->gpu.total - e->gpu_least > (uint64_t)-e->headroom;
	struct finding *f =
		report_add(report, cause, doubtful ? CONFIDENCE_POSSIBLE : CONFIDENCE_LIKELY, id);
	AUTOFREE char *sum = llama_sum(e);

	if (cause == CAUSE_LAYERS_ON_CPU)
		finding_summary(
			f,
			"To fit -c %u, the server leaves %u of %u layers on the CPU, and runs "
			"much slower.",
			e->asked_ctx, e->layers - e->gpu_layers, e->layers);
	else
		describe_shortage(f, e);
	finding_evidence(f, "arithmetic", 0, "%s", sum);
	if (fixes && (fixes->list.n || !llama_fits(e)))
		str_set(&f->fix, llama_fixes_sentence(fixes));
	return f;
}

static struct finding *report_refusal(struct report *report, const char *id,
				      const struct llama_args *args, const struct llama_estimate *e)
{
	struct finding *f = report_add(report, llama_cause(e), CONFIDENCE_LIKELY, id);

	if (e->refusal == LLAMA_BAD_FLAG) {
		finding_summary(f, "The server refuses to start: %s.", args->rejected);
	} else if (e->refusal == LLAMA_MISSPELT_CACHE_TYPE) {
		finding_summary(f, "The server knows cache types only in lower case.");
		finding_fix(f, "Write them like q8_0.");
	} else if (e->refusal == LLAMA_BAD_CACHE_TYPE) {
		finding_summary(f, "The blocks of a %s/%s cache do not divide this model's heads.",
				args->main.cache_k, args->main.cache_v);
		finding_fix(f, "Drop -ctk and -ctv.");
	} else if (args->flash_attn) {
		finding_summary(f,
				"-ctv %s needs flash attention, which this build turns off for "
				"this model and placement.",
				args->main.cache_v);
	}
	return f;
}

static struct finding *report_cache_types(struct report *report, const char *id,
					  const struct llama_args *args)
{
	const bool forced = args->flash_attn == 1;
	struct finding *f =
		report_add(report, forced ? CAUSE_CPU_FALLBACK : CAUSE_V_CACHE_NEEDS_FLASH_ATTN,
			   CONFIDENCE_POSSIBLE, id);

	f->severity = STATUS_WARNING;
	finding_summary(
		f,
		"Only builds made with GGML_CUDA_FA_ALL_QUANTS have GPU kernels for -ctk %s "
		"with -ctv %s; others %s.",
		args->main.cache_k, args->main.cache_v,
		forced ? "run attention on the CPU" : "refuse to start");
	finding_fix(f, "Use q8_0 or q4_0 for both.");
	return f;
}

static struct finding *report_host(struct report *report, const char *id,
				   const struct llama_estimate *e)
{
	const bool fails = e->verdict == LLAMA_OOM_HOST;
	const int64_t free = (int64_t)e->host.total + e->host_headroom;
	const int64_t room = e->host_headroom + (int64_t)e->host.pool;
	struct finding *f =
		report_add(report, fails ? CAUSE_HOST_ALLOC_FAILED : CAUSE_HOST_MEMORY_LOW,
			   fails ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE, id);
	AUTOFREE char *sum = sum_of(&e->host, "saved prompts");

	finding_evidence(f, "arithmetic", 0, "host: %s; %s available", sum, FMT_MIB(free));
	if (room < 0) {
		finding_summary(f, "It needs %s MiB of host memory from the start, and has %s%s.",
				FMT_MIB(e->host.total - e->host.pool), FMT_MIB(free),
				fails ? "" : ", so weights are read from disk again and again");
		finding_fix(f, "Free some RAM, lower -c, or take a smaller quant.");
		return f;
	}
	finding_summary(f, "Saved prompts can take its host memory to %s MiB, and it has %s.",
			FMT_MIB(e->host.total), FMT_MIB(free));
	finding_fix(f, "Use --cache-ram %" PRId64 "%s.",
		    room / 2 / MIB / CACHE_RAM_STEP * CACHE_RAM_STEP,
		    (int64_t)e->checkpoints > room / 2 ? " --ctx-checkpoints 2" : "");
	return f;
}

struct finding *llama_report(struct report *report, const char *model_id,
			     const struct llama_server *server,
			     const struct llama_estimate *estimate, const struct llama_fixes *fixes)
{
	struct finding *worst = NULL, *f;

	if (estimate->verdict == LLAMA_REFUSED)
		return report_refusal(report, model_id, &server->args, estimate);
	if (estimate->verdict != LLAMA_OOM_HOST && (estimate->verdict || estimate->fit_cut_layers))
		worst = report_gpu(report, model_id, estimate, fixes);
	if (estimate->host_headroom < 0) {
		f = report_host(report, model_id, estimate);
		worst = worst ?: f;
	}
	if (estimate->refusal == LLAMA_NEEDS_ALL_QUANTS) {
		f = report_cache_types(report, model_id, &server->args);
		worst = worst ?: f;
	}
	return worst;
}
