/*
 * From the facts about a turn to its root cause. The logs know most, and the stored error may name
 * what they leave out. Where both say only that the server failed, the model's file and the
 * arithmetic are asked why, and their answer is at best likely.
 */
#include "base/file.h"
#include "base/proc.h"
#include "gguf/inspect.h"
#include "triage/turn.h"

/* Clocks and whole seconds. */
#define SLACK (3 * SEC)
/* How long a reply is taken to have lasted if its request was never logged. */
#define UNLOGGED_LENGTH (10 * MINUTE)
/* The seconds that Open WebUI allows if its timeout is set to something that is no number. */
#define FALLBACK_TIMEOUT 300

static struct finding *copy_at_most(const struct finding *from, enum confidence confidence)
{
	struct finding *f = finding_copy(from);

	f->confidence = MIN(f->confidence, confidence);
	return f;
}

/* Whether llama-swap, rather than one model, was down from the finding's time to the reply's. */
static bool proxy_was_down(const struct turn *turn, const struct finding *f)
{
	vec_foreach(r, &turn->logs.requests)
		if (r->end > f->last && r->end - r->duration < turn->reply->start)
			return false;
	return !f->model && turn->reply->fate == FATE_FAILED &&
	       (f->cause == CAUSE_CONFIG_ERROR || f->cause == CAUSE_PORT_IN_USE ||
		f->cause == CAUSE_PROXY_STOPPED);
}

/* A request has no line if llama-swap was stopped under it, was not running, or is still waiting.
 */
static struct finding *from_same_time(const struct turn *turn)
{
	const struct message *reply = turn->reply;
	const bool failed = reply->fate == FATE_FAILED;
	const usec_t end = reply->end_kind != END_UNKNOWN && reply->end > reply->start
				   ? reply->end
				   : reply->start + UNLOGGED_LENGTH;

	vec_foreach(item, &turn->logs.report.findings) {
		const struct finding *f = *item;

		if (!f->first || f->first > end + SLACK ||
		    (f->model && !streq(f->model, turn->model_id)))
			continue;
		if (f->last < reply->start - SLACK ? proxy_was_down(turn, f)
		    : f->cause == CAUSE_PROXY_STOPPED
			    ? true
			    : failed && (f->model || f->severity == STATUS_CRITICAL) &&
				      f->cause != CAUSE_CPU_FALLBACK &&
				      f->cause != CAUSE_SWAP_THRASH)
			return copy_at_most(f, CONFIDENCE_LIKELY);
	}
	return NULL;
}

static bool is_this_model(const struct turn *turn, const struct logs_life *life)
{
	if (!*life->model || !turn->model || streq(life->model, turn->model_id))
		return true;
	/* Output alone names the model by its file. */
	vec_foreach(word, &turn->model->argv)
		if (startswith(path_name(*word), life->model))
			return true;
	return false;
}

/*
 * llama-server's output by itself has no times. Its last process is this turn's if the operator
 * hands the file over as such, or if llama-swap has had only retries for the model since.
 */
static struct finding *from_untimed_output(const struct triage *t, const struct turn *turn)
{
	const struct logs_life *last = NULL;
	const bool handed_over = t->sources.logs && !t->remembered.output;

	if (turn->logs_timed || (!handed_over && !turn->request_latest))
		return NULL;
	vec_foreach(life, &turn->logs.lives)
		if (is_this_model(turn, *life))
			last = *life;
	if (!last || !last->finding || last->finding->cause == CAUSE_CPU_FALLBACK)
		return NULL;

	const bool only =
		handed_over && turn->logs.lives.n == 1 && turn->reply->fate == FATE_FAILED;

	return copy_at_most(last->finding, only ? CONFIDENCE_PROVED : CONFIDENCE_LIKELY);
}

static struct finding *from_logs(const struct triage *t, const struct turn *turn)
{
	const struct logs_request *r = turn->request;

	if (r && r->finding)
		return copy_at_most(r->finding,
				    turn->request_certain ? CONFIDENCE_PROVED : CONFIDENCE_LIKELY);
	if (arrived_whole(turn->reply) || turn->reply->fate == FATE_STOPPED)
		return NULL;
	return (r ? NULL : from_same_time(turn)) ?: from_untimed_output(t, turn);
}

static struct finding *from_chat(const struct turn *turn)
{
	const struct message *reply = turn->reply;
	const struct reading reading = message_reading(reply);
	struct finding *named = reply->error ? logs_explain_reply(reply->error, NULL) : NULL;

	if (named || reading.cause == CAUSE_NONE)
		return named;

	struct finding *f = finding_new(reading.cause, reading.confidence, NULL);

	finding_summary(f, "%s", reading.words);
	return f;
}

/* Whether the log shows the stored reply's bad looks to be harmless. */
static bool is_cleared(const struct turn *turn)
{
	const struct logs_request *r = turn->request;

	if (!r || r->finding || turn->reply->error || !turn->logs_timed)
		return false;
	return r->how == LOGS_CLIENT_LEFT || (turn->reply->state == STATE_SUSPECT_CUT &&
					      r->how == LOGS_COMPLETE && r->status < 400);
}

/* The process that was working on the reply; without llama-swap, no request line names it. */
static const struct logs_life *process_of(const struct turn *turn)
{
	const struct logs_life *last = NULL;

	if (turn->request)
		return turn->life;
	vec_foreach(life, &turn->logs.lives)
		if ((*life)->ready && (*life)->ready <= turn->reply->start + SLACK &&
		    (*life)->last_output >= turn->reply->start && is_this_model(turn, *life))
			last = *life;
	return last;
}

/* A Stop and a timeout leave the same lines; only the chat tells them apart. */
static struct finding *judge_departure(const struct turn *turn)
{
	const struct logs_request *r = turn->request;
	const struct message *reply = turn->reply;
	const struct logs_life *life = process_of(turn);
	const usec_t end = r ? r->end : reply->end;
	const bool gave_up = reply->state == STATE_TIMEOUT ||
			     (r && reply->error && strstr(reply->error, "Server Connection Error"));

	if (!gave_up || (r ? r->how != LOGS_CLIENT_LEFT : !life || reply->end_kind < END_NEAR))
		return NULL;

	/* A live server prints a line when its client leaves. */
	const bool hung = life && life->tie == LOGS_TIED && life->last_output &&
			  life->last_output < end - SLACK;
	struct finding *f = finding_new(hung ? CAUSE_UPSTREAM_HANG : CAUSE_CLIENT_TIMEOUT,
					CONFIDENCE_LIKELY, NULL);

	finding_summary(f, "Open WebUI gave up after %s%s.",
			FMT_DURATION(r ? r->duration : end - reply->start),
			hung ? ", and llama-server never noticed: it had stopped working"
			     : ", with the server still running");
	return f;
}

/* The limit is not in the database, but a running Open WebUI has it in its environment. */
static void add_timeout_setting(const struct triage *t, const struct turn *turn, struct finding *f)
{
	const char *value = env_get(t->sources.webui->env.items, "AIOHTTP_CLIENT_TIMEOUT");
	int64_t limit;

	if (isempty(value) || !turn->request)
		return;
	if (parse_int(value, &limit) < 0)
		limit = FALLBACK_TIMEOUT;
	if (limit <= 0 || limit > DAY / SEC || llabs(turn->request->duration - limit * SEC) > SLACK)
		return;
	finding_evidence(f, "Open WebUI", 0, "runs with AIOHTTP_CLIENT_TIMEOUT=%s", value);
	finding_fix(f,
		    "Start Open WebUI with AIOHTTP_CLIENT_TIMEOUT=%d, or without it for no limit.",
		    4 * (int)limit);
}

/* How much a finding says: the better of two accounts is the one that says more. */
static int weight(const struct finding *f, bool logged)
{
	if (!f)
		return 0;
	if (f->cause == CAUSE_UNEXPLAINED)
		return 1;
	if (is_reasonless(f->cause))
		return logged ? 4 : 2;
	return logged ? 6 : f->confidence == CONFIDENCE_PROVED ? 5 : 3;
}

static struct finding *from_files(const struct turn *turn)
{
	const struct fleet_entry *entry = &turn->entry;

	if (!turn->model || entry->launch.not_llama)
		return NULL;

	const char *path =
		entry->server ? llama_server_model_path(entry->server) : entry->last_file;
	AUTOFREE char *program = swap_launch_program(&entry->launch);
	CLEANUP(finding_freep) struct finding *f = path ? gguf_check(path, NULL) : NULL;

	/* On another machine every file is missing. */
	if (!f || f->confidence == CONFIDENCE_POSSIBLE ||
	    (f->cause == CAUSE_MODEL_FILE_UNREADABLE && !(turn->local && program)))
		return NULL;
	return copy_at_most(f, CONFIDENCE_LIKELY);
}

/* The file itself says more than the log: which one it is, and how much is missing. */
static void add_file_details(const struct turn *turn, struct finding *f)
{
	CLEANUP(finding_freep) struct finding *file = from_files(turn);

	if (!file || file->cause != f->cause)
		return;
	finding_summary(f, "%s", finding_get_summary(file));
	finding_fix(f, "%s", finding_get_fix(file));
}

/* Whether a server that died after its load can have run out of GPU memory. */
static bool may_have_aborted(const struct turn *turn)
{
	const struct llama_estimate *e = turn_arithmetic(turn);

	/* It did load, so arithmetic that is far from allowing that is about some other card. */
	if (!e || e->headroom >= 0 || e->verdict == LLAMA_OOM_WEIGHTS ||
	    (uint64_t)-e->headroom > e->gpu.pool + e->gpu.context)
		return false;
	/* That abort says so itself, and is a SIGABRT. */
	return !has_server_output(turn) && !(turn->life && (strstr(turn->life->exit, "killed") ||
							    strstr(turn->life->exit, "segm")));
}

/* Older releases give this reason only in a body that Open WebUI does not keep. */
static bool is_unknown_model(const struct triage *t, const struct turn *turn)
{
	const struct swap_config *config = t->sources.swap->config;
	const struct logs_request *r = turn->request;

	return config && turn->model_id && !turn->model &&
	       !swap_config_route(config, turn->model_id) && r && r->status >= 400 &&
	       r->duration < SEC;
}

/* The reason for a failure that the logs and the chat leave without one, or NULL. */
static struct finding *infer(const struct triage *t, const struct turn *turn,
			     const struct finding *symptom, bool logged)
{
	const bool died =
		symptom->cause == CAUSE_UPSTREAM_CRASH || symptom->cause == CAUSE_REPLY_CUT;
	const bool vague =
		!logged && !turn->request && !turn->reply->output_tokens &&
		(is_reasonless(symptom->cause) || symptom->cause == CAUSE_CLIENT_TIMEOUT);
	CLEANUP(finding_freep) struct finding *f = NULL;

	/* A timeout that ran its full time is evidence against a server that exits at once. */
	if (symptom->cause == CAUSE_CLIENT_TIMEOUT &&
	    (turn->reply->end_kind < END_NEAR || turn->reply->end - turn->reply->start >= MINUTE))
		return NULL;
	if (is_unknown_model(t, turn) && is_reasonless(symptom->cause)) {
		f = finding_new(CAUSE_UNKNOWN_MODEL, CONFIDENCE_LIKELY, NULL);
		finding_summary(f,
				"llama-swap refused the request at once, and its config has no %s.",
				turn->model_id);
	} else if (died && may_have_aborted(turn)) {
		f = finding_new(CAUSE_GPU_OOM_RUNTIME, CONFIDENCE_LIKELY, NULL);
		finding_summary(f, "The server died in the middle of the request.");
		turn_explain_memory(turn, f);
	} else if (symptom->cause == CAUSE_START_FAILED) {
		f = from_files(turn) ?: turn_predict(turn);
		if (f && f->cause == CAUSE_GPU_OOM_RUNTIME &&
		    turn->entry.estimate.verdict != LLAMA_OOM_WARMUP)
			return NULL;
	} else if (vague && !died) {
		f = turn_predict(turn);
	}
	if (!f)
		return NULL;
	vec_foreach(e, &symptom->evidence)
		finding_evidence(f, e->source, e->time, "%s", e->text);
	return TAKE(f);
}

static const char *next_step(const struct turn *turn, const struct finding *f)
{
	if (f->cause == CAUSE_REPLY_EMPTY && turn->reply->output_tokens)
		return "Raise max_tokens if reasoning used it up.";
	if (turn->request)
		return "The logs give no reason.";
	return "Only llama-swap's log of that time can name the cause: give it with --log FILE.";
}

/* Makes the finding this one reply's. */
static struct finding *adopt(const struct turn *turn, struct finding *f)
{
	const struct message *reply = turn->reply;

	/* The general fix of a symptom is to run triage. */
	if (strstr(finding_get_fix(f), "llamavet triage"))
		finding_fix(f, "%s --replay shows whether it still fails.", next_step(turn, f));
	str_set(&f->model, xstrdup(turn->model_id));
	f->count = 1;
	f->first = f->last =
		turn->request && turn->request->end ? turn->request->end : reply->start;
	return f;
}

struct finding *turn_judge(const struct triage *t, const struct turn *turn)
{
	CLEANUP(finding_freep) struct finding *logged = from_logs(t, turn);
	CLEANUP(finding_freep) struct finding *stored = is_cleared(turn) ? NULL : from_chat(turn);

	if (logged && logged->cause == CAUSE_CLIENT_TIMEOUT && turn->reply->fate == FATE_STOPPED)
		return NULL;
	if (!logged)
		logged = judge_departure(turn);

	const bool by_logs = weight(logged, true) > weight(stored, false);
	CLEANUP(finding_freep) struct finding *f = by_logs ? TAKE(logged) : TAKE(stored);

	if (!f)
		return NULL;
	if (logged)
		vec_foreach(e, &logged->evidence)
			finding_evidence(f, e->source, e->time, "%s", e->text);
	if (f->cause == CAUSE_CORRUPT_GGUF || f->cause == CAUSE_MODEL_FILE_UNREADABLE)
		add_file_details(turn, f);
	if (f->cause == CAUSE_CLIENT_TIMEOUT)
		add_timeout_setting(t, turn, f);
	if (is_gpu_shortage(f->cause)) {
		turn_explain_memory(turn, f);
		return adopt(turn, TAKE(f));
	}
	return adopt(turn, infer(t, turn, f, by_logs) ?: TAKE(f));
}
