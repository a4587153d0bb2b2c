/* The memory arithmetic for a turn: on which card, and what it adds to a finding. */
#include "fleet/servers.h"
#include "llama/machine.h"
#include "llama/show.h"
#include "triage/turn.h"

/* A cache this many times the compute buffer is the culprit, whichever of the two is refused. */
#define DOMINANT 4

/* The process whose log describes the card: the turn's, else the last one. */
static const struct logs_life *logged_life(const struct turn *turn)
{
	if (turn->life || !turn->logs.lives.n || turn->logs_timed)
		return turn->life;
	return *vec_last(&turn->logs.lives);
}

/* The user's word wins over the log's, which knows the day of the failure; then this machine. */
static int plan_gpus(const struct triage *t, struct turn *turn, struct error *err)
{
	const struct logs_life *life = logged_life(turn);
	const struct settings *given = t->sources.settings;
	const bool named = gpu_is_named(given);

	if (named || turn->local) {
		const int r = gpu_plan(given, &turn->gpus, err);

		if (r < 0 || named)
			return r;

		CLEANUP(fleet_servers_done) struct fleet_servers servers = {0};

		if (turn->gpus.n)
			fleet_servers_find(t->sources.swap, &turn->gpus, &servers);
		fleet_servers_release(&servers, &turn->gpus);
	}
	if (!life || !life->memory.free || turn->gpus.n > 1)
		return 0;
	if (!turn->gpus.n) {
		CLEANUP(settings_done) struct settings logged = {0};

		settings_set(&logged, SETTING_GPU, life->memory.card, ORIGIN_FLAG);
		if (!*life->memory.card || gpu_plan(&logged, &turn->gpus, NULL) < 0)
			return 0;
	}

	struct gpu *gpu = turn->gpus.gpus;

	/* The server reads that figure once its own context exists. */
	gpu->free = MIN((uint64_t)life->memory.free + llama_bare_context(gpu), gpu->total);
	return 0;
}

void turn_estimate(struct triage *t, struct turn *turn)
{
	const struct swap *swap = t->sources.swap;
	const struct logs_life *life = logged_life(turn);
	struct fleet_machine machine = {0};
	struct error err;

	if (!turn->model)
		return;
	turn->local = !t->sources.logs || swap->service.pid;
	if (llama_settings_read(t->sources.settings, &machine.margin, &machine.build, &err) < 0 ||
	    plan_gpus(t, turn, &err) < 0)
		triage_unread(t, "GPU", err.message);
	if (!machine.build && life)
		machine.build = (unsigned)life->build;
	machine.gpus = &turn->gpus;
	if (fleet_entry_open(swap->config, turn->model, &machine, &t->shelf, &turn->entry) < 0)
		triage_unread(t, "model file", turn->entry.reason.message);
	else if (turn_arithmetic(turn))
		llama_fixes_find(turn->entry.server, &turn->entry.machine, &turn->entry.estimate,
				 &turn->entry.fixes);
}

const struct llama_estimate *turn_arithmetic(const struct turn *turn)
{
	const struct llama_estimate *e = &turn->entry.estimate;

	return turn->model && turn->entry.server && e->n_devices && !e->unjudged ? e : NULL;
}

struct finding *turn_predict(const struct turn *turn)
{
	CLEANUP(report_done) struct report report = {0};
	const struct llama_estimate *e = &turn->entry.estimate;

	if (!turn->model || !turn->entry.server || llama_cause(e) == CAUSE_NONE)
		return NULL;

	struct finding *f = finding_copy(
		llama_report(&report, turn->model_id, turn->entry.server, e, &turn->entry.fixes));

	/* Which step of the load fails turns on the driver's share; only the log could tell. */
	if ((e->verdict == LLAMA_OOM_COMPUTE || e->verdict == LLAMA_OOM_WARMUP) &&
	    e->gpu.kv >= DOMINANT * e->gpu.compute)
		f->cause = CAUSE_GPU_OOM_KV;
	return f;
}

static char *shortage(const struct llama_estimate *e, const struct finding *f)
{
	const struct llama_device *device = &e->devices[e->tightest];
	const struct llama_memory *use = &device->use;
	AUTOFREE char *culprit = llama_culprit(e);

	if (device->unjudged)
		return xasprintf("It needs %s MiB; %s.", FMT_MIB(use->total), culprit);
	if (e->verdict == LLAMA_FITS)
		return xasprintf(
			"It needs %s MiB and should have %s, so something else held the card.",
			FMT_MIB(use->total), FMT_MIB(device->free));
	return xasprintf("%s needs %s MiB and had %s; %s.",
			 f->cause == CAUSE_GPU_OOM_RUNTIME ? "A full chat" : "It",
			 FMT_MIB(use->total), FMT_MIB(device->free), culprit);
}

void turn_explain_memory(const struct turn *turn, struct finding *f)
{
	const struct llama_estimate *e = &turn->entry.estimate;

	if (!turn->model || !turn->entry.server || !e->n_devices)
		return;

	AUTOFREE char *sum = llama_sum(e);
	AUTOFREE char *why = shortage(e, f);

	finding_summary(f, "%s %s",
			f->confidence == CONFIDENCE_PROVED ? cause_table[f->cause].meaning
							   : finding_get_summary(f),
			why);
	finding_evidence(f, "arithmetic", 0, "%s", sum);
	if (turn->entry.fixes.list.n)
		str_set(&f->fix, llama_fixes_sentence(&turn->entry.fixes));
	else if (e->unjudged)
		finding_fix(f,
			    "%s With --gpu NAME or --gpu-memory MIB, triage finds flags that fit.",
			    finding_get_fix(f));
	else if (e->verdict == LLAMA_FITS)
		finding_fix(f, "Find what else uses the card: llamavet vram lists the holders.");
}
