/* Reasons that no line states. They come from the config, the model's file or the arithmetic. */
#include "gguf/inspect.h"
#include "triage/turn.h"

#define RETRY_WITHIN (2 * MINUTE)

struct finding *turn_file_defect(const struct turn *turn)
{
	const struct fleet_entry *entry = &turn->entry;

	if (!turn->model || entry->launch.not_llama)
		return NULL;

	const char *path =
		entry->server ? llama_server_model_path(entry->server) : entry->last_file;
	AUTOFREE char *program = swap_launch_program(&entry->launch);
	CLEANUP(finding_freep) struct finding *f = path ? gguf_check(path, NULL) : NULL;

	if (!f || f->confidence == CONFIDENCE_POSSIBLE)
		return NULL;
	/* On another machine every file is missing. */
	if (f->cause == CAUSE_MODEL_FILE_UNREADABLE && !(turn->local && program))
		return NULL;
	return finding_at_most(f, CONFIDENCE_LIKELY);
}

/* Older releases give this reason only in a body that Open WebUI does not keep. */
static struct finding *unknown_model(const struct turn *turn)
{
	const struct logs_request *r = turn->request;

	if (!r || r->status < 400 || r->duration >= SEC || !turn->config || !turn->model_id ||
	    turn->model || swap_config_route(turn->config, turn->model_id))
		return NULL;

	struct finding *f = finding_new(CAUSE_UNKNOWN_MODEL, CONFIDENCE_LIKELY, NULL);

	finding_summary(f, "llama-swap refused the request at once, and its config has no %s.",
			turn->model_id);
	return f;
}

/* A server can lose its last lines as it exits, where an attempt just before or after did not. */
static struct finding *reason_of_other_start(const struct turn *turn)
{
	const struct finding *found = NULL;

	vec_foreach(item, &turn->logs.lives) {
		const struct logs_life *life = *item;

		if (!turn->life || !streq(life->model, turn->life->model))
			continue;
		if (life->how != LOGS_NEVER_READY)
			return NULL;
		if (life->finding && !is_reasonless(life->finding->cause) &&
		    llabs(life->end - turn->life->end) < RETRY_WITHIN)
			found = life->finding;
	}
	if (!found)
		return NULL;

	struct finding *f = finding_at_most(found, CONFIDENCE_LIKELY);

	if (is_gpu_shortage(f->cause))
		turn_explain_memory(turn, f);
	return f;
}

/* The prediction, if it is that the server runs out of memory before it is ready. */
static struct finding *predicted_at_load(const struct turn *turn)
{
	CLEANUP(finding_freep) struct finding *f = turn_predict(turn);

	if (f && f->cause == CAUSE_GPU_OOM_RUNTIME &&
	    turn->entry.estimate.verdict != LLAMA_OOM_WARMUP)
		return NULL;
	return TAKE(f);
}

/* For a server that died after its load. */
static struct finding *predicted_at_runtime(const struct turn *turn)
{
	const struct llama_estimate *e = turn_arithmetic(turn);
	const char *exit = turn->life ? turn->life->exit : "";

	/* It did load, so arithmetic that is far from allowing that is about some other card. */
	if (!e || e->headroom >= 0 || e->verdict == LLAMA_OOM_WEIGHTS ||
	    (uint64_t)-e->headroom > e->gpu.pool + e->gpu.context)
		return NULL;
	/* That abort says so itself, and is a SIGABRT. */
	if (has_server_output(turn) || strstr(exit, "killed") || strstr(exit, "segm"))
		return NULL;

	struct finding *f = finding_new(CAUSE_GPU_OOM_RUNTIME, CONFIDENCE_LIKELY, NULL);

	finding_summary(f, "The server seems to have died during the request.");
	turn_explain_memory(turn, f);
	return f;
}

/* Refused connections and a 502 are also what a server leaves that never came up. */
static bool seen_alive(const struct turn *turn, const struct finding *crash)
{
	if (crash->confidence == CONFIDENCE_PROVED || *turn->reply->text ||
	    (turn->life && turn->life->ready))
		return true;
	vec_foreach(r, &turn->logs.requests)
		if (r->status < 400 && r->life == turn->life)
			return true;
	return !turn->request_certain;
}

/* An empty error is a timeout only if it took its time; any other exception looks the same. */
static bool came_quickly(const struct message *reply)
{
	return reply->end_kind >= END_NEAR && reply->end - reply->start < MINUTE;
}

/* Only the chat has seen this failure, so it may have come at the load or later. */
static struct finding *predicted_unseen(const struct turn *turn, enum cause symptom)
{
	if (symptom == CAUSE_CLIENT_TIMEOUT && !came_quickly(turn->reply))
		return turn->logs.lines ? NULL : predicted_at_load(turn);
	return predicted_at_load(turn) ?: predicted_at_runtime(turn) ?: turn_predict(turn);
}

struct finding *turn_infer(const struct turn *turn, const struct finding *symptom, bool logged)
{
	const enum cause cause = symptom->cause;
	struct finding *f = is_reasonless(cause) ? unknown_model(turn) : NULL;

	if (f)
		return f;
	if (cause == CAUSE_START_FAILED)
		return reason_of_other_start(turn) ?: turn_file_defect(turn) ?: predicted_at_load(turn);
	if (cause == CAUSE_UPSTREAM_CRASH && !seen_alive(turn, symptom))
		return predicted_at_load(turn) ?: predicted_at_runtime(turn);
	if (cause == CAUSE_UPSTREAM_CRASH || cause == CAUSE_REPLY_CUT)
		return predicted_at_runtime(turn);
	if (logged || turn->request || turn->reply->output_tokens)
		return NULL;
	if (is_reasonless(cause) || cause == CAUSE_CLIENT_TIMEOUT)
		return predicted_unseen(turn, cause);
	return NULL;
}
