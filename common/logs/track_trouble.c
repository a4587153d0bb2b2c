/* llama-server's errors. Of the many lines of one failure, the most exact names the cause. */
#include "logs/track.h"

static void set_trouble(struct life *life, const struct event *e, enum weight weight,
			enum cause cause)
{
	struct output *o = &life->output;

	/* Many builds crash on their way out, which harms nobody. */
	if ((o->cleaned_up || life->stop_asked) && o->phase == PHASE_SERVING)
		return;
	o->over |= e->rule->flags & (FATAL | AT_EXEC);
	life->failure_counts |= e->counts;
	if (weight <= o->weight) {
		if (!o->after_trouble.at.seq &&
		    (weight >= WEIGHT_GENERAL || o->weight < WEIGHT_GENERAL))
			quote_set(&o->after_trouble, e);
		return;
	}
	o->before_trouble = o->weight == WEIGHT_EXACT || weight < WEIGHT_VAGUE ? o->trouble.line
									       : (struct quote){0};
	o->after_trouble.at.seq = 0;
	o->weight = weight;
	claim_set(&o->trouble, e);
	o->trouble.cause = cause;
}

void clear_trouble(struct output *o)
{
	if (o->over)
		return;
	o->weight = WEIGHT_NONE;
	o->trouble.cause = CAUSE_NONE;
	o->trouble.line.at.seq = o->before_trouble.at.seq = o->after_trouble.at.seq = 0;
	o->memory.failed = 0;
	o->short_of_host_memory = o->device_full = false;
}

bool is_host_device(struct span device)
{
	return span_starts(device, "CPU") || span_has(device, "Host") || span_is(device, "cpu") ||
	       span_is(device, "host") || span_is(device, "malloc") || span_is(device, "BLAS") ||
	       span_starts(device, "AMX");
}

/* What an allocation was for, going by when it was made. */
static enum cause purpose_by_phase(const struct output *o, const struct event *e)
{
	if (o->phase >= PHASE_LOADED)
		return CAUSE_GPU_OOM_RUNTIME;
	if (e->rule->cause)
		return e->rule->cause;
	if (o->phase == PHASE_WARMUP) /* or else a projector's or a draft model's weights */
		return span_has(e->text, "alloc_tensor") ? CAUSE_GPU_OOM_WEIGHTS
							 : CAUSE_GPU_OOM_RUNTIME;
	return o->phase == PHASE_CONTEXT ? CAUSE_GPU_OOM_KV : CAUSE_GPU_OOM_WEIGHTS;
}

static void on_allocation(struct life *life, const struct event *e)
{
	struct output *o = &life->output;
	const bool states_purpose = e->rule->cause;
	const bool unannounced =
		!o->memory.failed && !e->device.len && e->rule->kind == EV_ALLOC_PURPOSE;

	/* Vulkan gives the reason for a warning on a line of its own. */
	if (o->harmless_seq + 1 == e->seq && o->harmless_seq && !e->size && !states_purpose)
		return;
	o->last_allocation = e->device.len || span_has(e->text, "on device") ? 0 : e->seq;
	if (e->device.len && !span_is(e->device, "backend"))
		o->short_of_host_memory = is_host_device(e->device);
	else if (unannounced && o->weight < WEIGHT_EXACT)
		o->short_of_host_memory = o->no_gpu.cause || (o->memory.host[LOGS_WEIGHTS] &&
							      !o->memory.gpu[LOGS_WEIGHTS]);
	if (o->weight < WEIGHT_FINAL)
		o->memory.failed = e->size ?: o->memory.failed;

	const enum cause cause =
		o->short_of_host_memory ? CAUSE_HOST_ALLOC_FAILED : purpose_by_phase(o, e);
	const bool guessing =
		o->weight == WEIGHT_EXACT && o->trouble.confidence < CONFIDENCE_PROVED;

	set_trouble(life, e, states_purpose ? WEIGHT_FINAL : WEIGHT_EXACT, cause);
	if (states_purpose || !(guessing || o->trouble.line.at.seq == e->seq))
		return;
	o->trouble.cause = cause;
	o->trouble.confidence = o->short_of_host_memory || o->phase >= PHASE_LOADED
					? CONFIDENCE_PROVED
				: o->phase >= PHASE_OPENING ? CONFIDENCE_LIKELY
							    : CONFIDENCE_POSSIBLE;
}

static void on_device_full(struct life *life, const struct event *e)
{
	struct output *o = &life->output;
	const bool too_early = o->phase == PHASE_STARTED || o->phase == PHASE_WEIGHTS;

	if (o->weight < WEIGHT_EXACT)
		o->device_full = true;
	set_trouble(life, e, WEIGHT_EXACT,
		    too_early ? CAUSE_GPU_OOM_WEIGHTS : CAUSE_GPU_OOM_RUNTIME);
}

static void on_device_where(struct life *life, const struct event *e)
{
	struct output *o = &life->output;

	if (o->weight && !o->after_trouble.at.seq)
		quote_set(&o->after_trouble, e);
	if (!o->device_full || o->weight != WEIGHT_EXACT || o->phase >= PHASE_WARMUP)
		return;
	if (e->rule->cause == CAUSE_GPU_OOM_WEIGHTS) {
		o->trouble.cause = CAUSE_GPU_OOM_WEIGHTS;
		o->trouble.says = "The card was so full that the server could not even open it.";
	} else if (!span_has(e->text, "tensor") && !span_has(e->text, "buffer")) {
		o->trouble.cause = CAUSE_GPU_OOM_RUNTIME;
	}
}

static void on_crash(struct life *life, const struct event *e)
{
	struct output *o = &life->output;
	const bool loading = o->phase && o->phase < PHASE_LOADED && life->state == LIFE_STARTING;

	/* A load reports a failed allocation; only a computation throws it. */
	if (o->weight == WEIGHT_EXACT && o->trouble.confidence == CONFIDENCE_POSSIBLE) {
		o->trouble.cause = CAUSE_GPU_OOM_RUNTIME;
		o->trouble.confidence = CONFIDENCE_LIKELY;
	}
	set_trouble(life, e, WEIGHT_SYMPTOM, loading ? CAUSE_START_FAILED : CAUSE_UPSTREAM_CRASH);
	o->crashed = o->weight;
	o->over |= o->crashed;
}

static void on_failure(struct site *site, struct life *life, const struct event *e)
{
	const struct rule *rule = e->rule;
	struct output *o = &life->output;

	if (rule->kind == EV_TROUBLE)
		set_trouble(life, e,
			    rule->flags & VAGUE	    ? WEIGHT_VAGUE
			    : rule->flags & GENERAL ? WEIGHT_GENERAL
						    : WEIGHT_EXACT,
			    rule->cause);
	else if (rule->kind == EV_ERROR && o->phase == PHASE_SERVING && !o->weight &&
		 !o->cleaned_up)
		fault_add(site, e, life);
	else
		set_trouble(life, e,
			    rule->cause == CAUSE_UNEXPLAINED ? WEIGHT_UNKNOWN : WEIGHT_SYMPTOM,
			    rule->cause);
	o->load_failed |= rule->kind == EV_LOAD_FAILED;
}

void track_trouble(struct site *site, struct life *life, const struct event *e)
{
	struct output *o = &life->output;

	switch (e->rule->kind) {
	case EV_FAULT: /* unless nothing caught it, or the load only tried the template out */
		if (o->crashed ||
		    (o->phase && o->phase < PHASE_LOADED && life->state == LIFE_STARTING &&
		     e->rule->cause == CAUSE_CHAT_TEMPLATE_ERROR))
			set_trouble(life, e,
				    e->rule->cause == CAUSE_UNEXPLAINED ? WEIGHT_SYMPTOM
									: WEIGHT_EXACT,
				    e->rule->cause);
		else
			fault_add(site, e, life);
		break;
	case EV_HARMLESS:
		if (o->weight == WEIGHT_EXACT && o->last_allocation + 1 == e->seq)
			clear_trouble(o);
		o->harmless_seq = e->seq;
		break;
	case EV_ALLOC_FAILED:
	case EV_ALLOC_PURPOSE:
		on_allocation(life, e);
		break;
	case EV_RETRY:
		clear_trouble(o);
		break;
	case EV_DEVICE_FULL:
		on_device_full(life, e);
		break;
	case EV_DEVICE_WHERE:
		on_device_where(life, e);
		break;
	case EV_CRASH:
		on_crash(life, e);
		break;
	default:
		on_failure(site, life, e);
	}
}
