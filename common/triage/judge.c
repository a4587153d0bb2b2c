/*
 * From the facts about a turn to its root cause. There are two accounts, the logs' (logged.c) and
 * the chat's, and the one that says more is taken. If that tells only how the reply failed, the
 * config, the model's file and the arithmetic are asked why (infer.c).
 */
#include "base/proc.h"
#include "triage/turn.h"

/* The seconds that Open WebUI allows if its timeout is set to something that is no number. */
#define FALLBACK_TIMEOUT 300

/* How much an account says, least first. */
enum weight {
	SILENT,
	UNEXPLAINED,
	STORED_SYMPTOM,
	STORED_GUESS,
	LOGGED_SYMPTOM,
	STORED_CAUSE,
	LOGGED_CAUSE,
};

static enum weight logged_weight(const struct finding *f)
{
	if (!f || f->cause == CAUSE_UNEXPLAINED)
		return f ? UNEXPLAINED : SILENT;
	return is_reasonless(f->cause) ? LOGGED_SYMPTOM : LOGGED_CAUSE;
}

static enum weight stored_weight(const struct finding *f)
{
	if (!f || f->cause == CAUSE_UNEXPLAINED)
		return f ? UNEXPLAINED : SILENT;
	if (is_reasonless(f->cause))
		return STORED_SYMPTOM;
	return f->confidence == CONFIDENCE_PROVED ? STORED_CAUSE : STORED_GUESS;
}

/* Whether the logged request shows that the stored reply is not what it looks like. */
static bool log_overrules_chat(const struct turn *turn)
{
	const struct logs_request *r = turn->request;
	const struct message *reply = turn->reply;

	if (!r)
		return false;
	/* An empty error is no timeout if the server's side failed the request first. */
	if (r->finding)
		return reply->state == STATE_TIMEOUT && r->how != LOGS_CLIENT_LEFT;
	if (reply->error || !turn->logs_timed)
		return false;
	/* Older releases store no mark for Stop, and a reply may be whole without a count. */
	return r->how == LOGS_CLIENT_LEFT ||
	       (reply->state == STATE_SUSPECT_CUT && request_went_well(r));
}

static struct finding *stored_account(const struct turn *turn)
{
	const struct message *reply = turn->reply;

	if (turn->reading.cause == CAUSE_NONE || log_overrules_chat(turn))
		return NULL;

	/* This has the figures of the error, which a reading leaves out. */
	struct finding *f = reply->error ? logs_explain_reply(reply->error, NULL) : NULL;

	if (!f) {
		f = finding_new(turn->reading.cause, turn->reading.confidence, NULL);
		finding_summary(f, "%s", turn->reading.words);
	}
	return f;
}

/* The limit is not in the database, but a running Open WebUI has it in its environment. */
static void explain_timeout(const struct triage *t, const struct turn *turn, struct finding *f)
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

/* The file itself says more than the log: which one it is, and how much is missing. */
static void explain_file(const struct turn *turn, struct finding *f)
{
	CLEANUP(finding_freep) struct finding *defect = turn_file_defect(turn);

	if (!defect || defect->cause != f->cause)
		return;
	finding_summary(f, "%s", finding_get_summary(defect));
	finding_fix(f, "%s", finding_get_fix(defect));
}

/* The general fix of a symptom is to run triage, which has just been done. */
static void explain_symptom(const struct turn *turn, struct finding *f)
{
	const char *step =
		"Only llama-swap's log of that time can name the cause: give it with --log FILE.";

	if (f->cause == CAUSE_REPLY_EMPTY && turn->reply->output_tokens)
		step = "Raise max_tokens if reasoning used it up.";
	else if (turn->request)
		step = "The logs give no reason.";
	finding_fix(f, "%s --replay shows whether it still fails.", step);
}

static void explain(const struct triage *t, const struct turn *turn, struct finding *f)
{
	if (is_gpu_shortage(f->cause))
		turn_explain_memory(turn, f);
	else if (f->cause == CAUSE_CORRUPT_GGUF || f->cause == CAUSE_MODEL_FILE_UNREADABLE)
		explain_file(turn, f);
	else if (f->cause == CAUSE_CLIENT_TIMEOUT)
		explain_timeout(t, turn, f);
	else if (strstr(finding_get_fix(f), "llamavet triage"))
		explain_symptom(turn, f);
}

static void take_evidence(struct finding *to, const struct finding *from)
{
	vec_foreach(e, &from->evidence)
		finding_evidence(to, e->source, e->time, "%s", e->text);
}

struct finding *turn_judge(const struct triage *t, const struct turn *turn)
{
	CLEANUP(finding_freep) struct finding *logged = turn_logged_cause(turn);
	CLEANUP(finding_freep) struct finding *stored = stored_account(turn);
	const bool by_logs = logged_weight(logged) > stored_weight(stored);
	CLEANUP(finding_freep) struct finding *account = by_logs ? TAKE(logged) : TAKE(stored);

	if (!account)
		return NULL;
	if (logged)
		take_evidence(account, logged);
	if (stored && stored->cause == account->cause)
		account->confidence = MAX(account->confidence, stored->confidence);

	struct finding *f = turn_infer(turn, account, by_logs);

	if (f) {
		take_evidence(f, account);
	} else {
		f = TAKE(account);
		explain(t, turn, f);
	}
	/* The logs fold repeats, but this finding is about one reply. */
	str_set(&f->model, xstrdup(turn->model_id));
	f->count = 1;
	f->first = turn->request && turn->request->end ? turn->request->end : turn->reply->start;
	f->last = f->first;
	return f;
}
