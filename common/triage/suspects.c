/* The usual suspects. Each function returns the fact that clears its suspect, or NULL. */
#include "gguf/inspect.h"
#include "triage/turn.h"

#define MAX_SUSPECTS 3

static bool outlived_request(const struct turn *turn)
{
	const struct logs_life *life = turn->life;

	return life && turn->request && life->how != LOGS_NEVER_READY &&
	       (life->how != LOGS_DIED || life->end > turn->request->end + 5 * SEC);
}

static char *clear_memory(const struct turn *turn, enum cause cause)
{
	const struct llama_estimate *e = turn_arithmetic(turn);

	if (is_gpu_shortage(cause))
		return NULL;
	if (e && e->verdict == LLAMA_FITS)
		return xasprintf("a full chat leaves %s MiB free", FMT_MIB(e->headroom));
	if (outlived_request(turn))
		return xasprintf("the server loaded and kept running");
	if (has_server_output(turn) && turn->life->how == LOGS_DIED)
		return xasprintf("that abort prints an error, and llama-server printed none");
	return NULL;
}

static char *clear_timeout(const struct turn *turn, enum cause cause)
{
	const struct logs_request *r = turn->request;

	if (cause == CAUSE_CLIENT_TIMEOUT || !r || r->how == LOGS_CLIENT_LEFT || !turn->logs_timed)
		return NULL;
	return xasprintf("the server's side ended the request, after %s",
			 FMT_DURATION(r->duration));
}

static char *clear_stop(const struct turn *turn, enum cause cause)
{
	(void)cause;
	if (!turn->request || turn->request->how != LOGS_CLIENT_LEFT || !turn->reply->error)
		return NULL;
	return xasprintf("Open WebUI stored an error, which Stop does not");
}

static char *clear_crash(const struct turn *turn, enum cause cause)
{
	(void)cause;
	return outlived_request(turn) ? xasprintf("llama-swap logged no exit") : NULL;
}

/* Operators blame it because it is the flag that they changed last. */
static char *clear_reasoning(const struct turn *turn, enum cause cause)
{
	if (!turn->model || !is_gpu_shortage(cause))
		return NULL;
	vec_foreach(word, &turn->model->argv)
		if (startswith(*word, "--reasoning") || streq(*word, "-rea"))
			return xasprintf("%s shapes the prompt and takes no memory", *word);
	return NULL;
}

static char *clear_file(const struct turn *turn, enum cause cause)
{
	if (!turn->life || turn->life->how != LOGS_NEVER_READY || !turn->model ||
	    !turn->entry.server || cause == CAUSE_CORRUPT_GGUF ||
	    cause == CAUSE_UNKNOWN_ARCHITECTURE || cause == CAUSE_MODEL_FILE_UNREADABLE)
		return NULL;

	CLEANUP(finding_freep)
	struct finding *defect = gguf_check(llama_server_model_path(turn->entry.server), NULL);

	return defect ? NULL : xasprintf("it holds every byte that its header lists");
}

static char *clear_chat(const struct turn *turn, enum cause cause)
{
	(void)cause;
	if (!turn->life || turn->life->how != LOGS_NEVER_READY)
		return NULL;
	return xasprintf("the server never got as far as reading it");
}

void turn_suspects(const struct turn *turn, const struct finding *cause, struct diagnosis *d)
{
	static const struct {
		const char *name;
		char *(*clear)(const struct turn *turn, enum cause cause);
	} suspects[] = {
		{"GPU memory", clear_memory},
		{"reasoning", clear_reasoning},
		{"a client timeout", clear_timeout},
		{"the Stop button", clear_stop},
		{"a crash", clear_crash},
		{"the model file", clear_file},
		{"the chat itself", clear_chat},
	};

	array_foreach(s, suspects) {
		char *fact = cause && d->ruled_out.n < MAX_SUSPECTS ? s->clear(turn, cause->cause)
								    : NULL;

		if (fact)
			*vec_push(&d->ruled_out) = (struct suspect){s->name, fact};
	}
}
