/* What went wrong with one process, by its own words, the system's and llama-swap's. */
#include "logs/judge.h"
#include "logs/stamp.h"

/* The kernel's lines may be this far from the exit: a core dump takes time. */
#define SYSTEM_LAG (30 * SEC)
/* With a task in hand, this long without a sign of work is no slow batch. */
#define SERVER_STALL (5 * MINUTE)

struct moment life_failure_moment(const struct life *life)
{
	if (life_failed(life))
		return life->end;
	if (life->exit.line.at.seq)
		return life->exit.line.at;
	return life->output.weight ? life->output.trouble.line.at : life->poll_line.at;
}

/* What the way a process ended says about it. */
static const struct exit_sign {
	const char *text;
	enum cause cause; /* none: it crashed */
	const char *says;
} exit_signs[] = {
	{"illegal instruction", CAUSE_ILLEGAL_INSTRUCTION},
	{"status 132", CAUSE_ILLEGAL_INSTRUCTION},
	{"code 132", CAUSE_ILLEGAL_INSTRUCTION},
	{"0xc000001d", CAUSE_ILLEGAL_INSTRUCTION},
	{"0xc0000135", CAUSE_MISSING_LIBRARY, "Windows does not find a DLL that the server needs."},
	{"0xc0000139", CAUSE_MISSING_LIBRARY, "A DLL that the server needs is of another version."},
	{"status 127", .says = "Status 127 means that a library or a program was not found."},
	{"status=127", .says = "Status 127 means that a library or a program was not found."},
	{"status 125", .says = "Status 125 means that Docker could not run the container."},
	{"aborted"},
	{"segmentation"},
	{"bus error"},
	{"status 134"},
	{"status 139"},
	{"0xc0000"},
};

static const struct exit_sign *exit_sign(const struct life *life)
{
	array_foreach(sign, exit_signs)
		if (!life->stop_asked && strstr(life->exit.detail, sign->text))
			return sign;
	return NULL;
}

/* llama-swap also logs the exit of a process that it stops, so that alone proves little. */
static bool has_failed(const struct site *site, const struct life *life, enum pass pass)
{
	if (life_failed(life))
		return true;
	if (life->state == LIFE_ENDED || life->stop_asked || life->output.cleaned_up ||
	    site->stop.line.at.seq || life != newest_life(site))
		return false;
	return exit_sign(life) ||
	       (pass == PASS_FINAL && life->state == LIFE_STARTING && life->left_alone);
}

static bool was_ready(const struct life *life)
{
	if (life_failed(life))
		return life->how == LOGS_DIED;
	/* Of an excerpt that shows no start, a crash suggests a server at work. */
	return life->state != LIFE_STARTING || life->output.phase == PHASE_SERVING ||
	       (!life->output.phase && !life->polls && !life->start_known &&
		!life->output.load_failed &&
		(life->output.crashed || strstr(life->exit.detail, "signal")));
}

static bool polls_wrong_port(const struct life *life)
{
	const struct output *o = &life->output;

	if (!o->port || !life->port || o->port == life->port || !life->polls || life->poll_status)
		return false;
	/* Behind a container's port mapping the two differ too, but the refusals end. */
	return life->tie ? near(life->poll_line.at, life->end, 10 * SEC, 4)
			 : life->poll_line.at.seq > o->port_line.at.seq;
}

static struct finding *health_finding(const struct life *life, const char *model)
{
	const struct output *o = &life->output;
	const bool told = life->told.cause == CAUSE_HEALTH_CHECK_TIMEOUT;
	struct finding *f;

	if (polls_wrong_port(life)) {
		f = finding_new(CAUSE_PROXY_PORT_MISMATCH, CONFIDENCE_PROVED, model);
		finding_summary(f, "The server listens on port %d, but llama-swap polls port %d.",
				o->port, life->port);
	} else {
		f = claim_finding(
			told ? &life->told
			     : &(struct claim){CAUSE_HEALTH_CHECK_TIMEOUT, CONFIDENCE_LIKELY},
			model);
		if (life->poll_status && life->poll_status != 503) {
			finding_summary(
				f,
				"The server answers its health check with status %d, so that "
				"can never pass.",
				life->poll_status);
			finding_fix(f,
				    "Set the model's checkEndpoint to a path that this server has, "
				    "or to none.");
		} else if (o->phase == PHASE_SERVING) {
			finding_summary(
				f,
				"The server was ready, but llama-swap's health check never reached it.");
			finding_fix(f,
				    "Check that the model's proxy and checkEndpoint lead to this "
				    "server, or use --port ${PORT} and remove proxy.");
		}
	}
	quote_cite(&o->port_line, f);
	quote_cite(&life->poll_line, f);
	return f;
}

static bool health_check_failed(const struct life *life, enum pass pass)
{
	const struct output *o = &life->output;

	if (life->told.cause == CAUSE_HEALTH_CHECK_TIMEOUT)
		return true;
	/* Older releases stop such a server without a word, and log that as an exit. */
	if (life->how == LOGS_NEVER_READY)
		return !o->weight && !life->left_alone &&
		       (o->phase == PHASE_SERVING || (life->poll_status && life->polls >= 2));
	if (pass != PASS_FINAL || life->state != LIFE_STARTING || o->has_worked ||
	    (life->polls < 2 && !life->requests))
		return false;
	/* The log ends before the time is up, but these cannot mend themselves. */
	return life->poll_status == 404 ||
	       (life->output.phase == PHASE_SERVING && polls_wrong_port(life));
}

static const char *why_unknown(const struct output *o)
{
	if (o->weight == WEIGHT_UNKNOWN)
		return "No rule knows the error that it printed.";
	if (o->crashed)
		return "It crashed, and no rule knows why.";
	if (o->first.seq)
		return "Its output gives no reason.";
	return "Its output, which would say why, is not in this log.";
}

static struct finding *exit_finding(const struct life *life, const char *model)
{
	const struct exit_sign *sign = exit_sign(life);
	const struct output *o = &life->output;
	const bool ready = was_ready(life), certain = life_failed(life) || o->phase || !ready;

	if (sign && sign->cause)
		return claim_finding(&(struct claim){sign->cause, CONFIDENCE_PROVED, sign->says},
				     model);
	if (life->told.cause == CAUSE_UPSTREAM_CRASH)
		return claim_finding(&life->told, model);

	struct finding *f = finding_new(ready ? CAUSE_UPSTREAM_CRASH : CAUSE_START_FAILED,
					certain ? CONFIDENCE_PROVED : CONFIDENCE_LIKELY, model);
	AUTOFREE char *how = *life->exit.detail ? xasprintf(" (%s)", life->exit.detail) : NULL;

	finding_summary(f, "The server %s%s. %s",
			ready ? "died after it had become ready" : "exited before it was ready",
			how ?: "", sign && sign->says ? sign->says : why_unknown(o));
	if (o->first.seq && ready)
		finding_fix(f, "Look for an OOM kill or a GPU error with journalctl -k, and "
			       "for a core dump with coredumpctl list. logLevel: debug makes "
			       "llama-swap log the signal.");
	else if (o->first.seq)
		finding_fix(f, "Run the model's cmd in a shell as the service's user, and "
			       "read its last lines.");
	return f;
}

/* The sums that the server's own lines allow. */
static void describe_memory(struct finding *f, const struct output *o)
{
	static const char *const names[] = {"weights", "KV cache", "recurrent state",
					    "compute buffer", "output buffer"};
	const struct logs_memory *m = &o->memory;
	const int64_t *granted = f->cause == CAUSE_HOST_ALLOC_FAILED ? m->host : m->gpu;
	CLEANUP(strbuf_done) struct strbuf list = {0}, text = {0};

	for (enum logs_buffer b = 0; b < LOGS_OUTPUT; b++)
		if (granted[b] >= MIB) {
			strbuf_separate(&list, ", ");
			strbuf_printf(&list, "%s %s", names[b], FMT_MIB(granted[b]));
		}
	strbuf_puts(&text, finding_get_summary(f));
	if (m->failed >= MIB)
		strbuf_printf(&text, " It asked for %s MiB%s.", FMT_MIB(m->failed),
			      list.len ? " more" : "");
	if (list.len)
		strbuf_printf(&text, " It held, in MiB: %s.", list.data);
	if (m->free && granted == m->gpu)
		strbuf_printf(&text, " %s had %s MiB free at the start.", m->card,
			      FMT_MIB(m->free));
	if (m->n_ctx && f->cause != CAUSE_GPU_OOM_WEIGHTS)
		strbuf_printf(&text, " The context is %s tokens.", FMT_INT(m->n_ctx));
	finding_summary(f, "%s", text.data);
}

static struct finding *trouble_finding(const struct life *life, const char *model)
{
	const struct output *o = &life->output;
	struct finding *f = claim_finding(&o->trouble, model);

	if (f->cause >= CAUSE_GPU_OOM_WEIGHTS && f->cause <= CAUSE_HOST_ALLOC_FAILED)
		describe_memory(f, o);
	if (f->cause == CAUSE_UNEXPLAINED && (o->load_failed || o->over)) {
		finding_summary(f, "The server %s after an error that no rule knows.",
				o->load_failed ? "gave up loading" : "died");
		f->severity = STATUS_CRITICAL;
	}
	return f;
}

/* A task is never released, although its client has long gone or the server is to stop. */
static bool server_stalled(const struct site *site, const struct life *life)
{
	const struct output *o = &life->output;
	const bool watched = life == site->printing && life->state != LIFE_ENDED && !o->cleaned_up;
	const usec_t silent = watched && o->last.time ? site->last.time - o->last.time : 0;
	const usec_t now = (o->uptime ?: o->last.time) + silent;

	if (!o->n_tasks)
		return false;
	if (life->stuck) /* as is a server in the middle of a slow batch */
		return !o->last_work || MAX(now, o->last_cancel) - o->last_work >= MINUTE ||
		       life->told.line.at.time - o->last.time >= MINUTE;
	if (!o->last_work)
		return o->cancels_since_work > (int)o->n_tasks + 1;
	/* Any build reports progress on the prompt; not all do on the reply. */
	if (!o->cancels_since_work)
		return o->in_prompt && strstr(o->task_line.text, "| task") &&
		       now - o->last_work >=
			       2 * MAX(SERVER_STALL, o->last_work - o->tasks[o->n_tasks - 1].began);
	return now - o->last_work >= SERVER_STALL &&
	       (o->cancels_since_work >= 2 || now - o->last_cancel >= MINUTE);
}

static struct finding *stall_finding(const struct life *life, const char *summary)
{
	struct finding *f = finding_new(CAUSE_UPSTREAM_HANG, CONFIDENCE_LIKELY, life_name(life));

	finding_summary(f, "%s", summary);
	quote_cite(&life->output.task_line, f);
	return f;
}

/* The kernel's or systemd's word on this death. Other errors at that time are its symptoms. */
static struct fault *absorb_faults(struct site *site, const struct life *life)
{
	const struct moment at = life_failure_moment(life);
	struct fault *found = NULL;

	vec_foreach(fault, &site->faults) {
		const bool system = fault->rule && fault->rule->flags & (SYSTEM | UNIT) &&
				    fault->claim.cause != CAUSE_PROXY_STOPPED;

		if (fault->finding || fault->explained)
			continue;
		if (system && near(fault->claim.line.at, at, SYSTEM_LAG, 40)) {
			fault->explained = true;
			found = !found || fault->claim.cause == CAUSE_HOST_OOM_KILL ? fault : found;
		} else if (fault->life == life && fault->claim.cause == CAUSE_UNEXPLAINED &&
			   (fault->estimated ? fault->uptime + 2 * SEC >= life->output.uptime
					     : together(fault->claim.line.at, at))) {
			fault->explained = true;
			found = found ?: fault;
		}
	}
	return found;
}

static struct finding *decide(const struct life *life, const struct fault *fault, bool failed,
			      enum pass pass)
{
	const struct output *o = &life->output;
	const char *model = life_name(life);
	const enum cause outside = fault ? fault->claim.cause : CAUSE_NONE;

	if (outside == CAUSE_HOST_OOM_KILL)
		return claim_finding(&fault->claim, model);
	if (o->weight >= WEIGHT_EXACT)
		return trouble_finding(life, model);
	if (outside && outside != CAUSE_UNEXPLAINED && outside != CAUSE_UPSTREAM_CRASH)
		return claim_finding(&fault->claim, model);
	if (o->weight >= WEIGHT_GENERAL)
		return trouble_finding(life, model);
	if (life->told.cause == CAUSE_COMMAND_NOT_FOUND)
		return claim_finding(&life->told, model);
	if (health_check_failed(life, pass))
		return health_finding(life, model);
	if (failed || o->crashed || o->weight == WEIGHT_SYMPTOM)
		return exit_finding(life, model);
	return trouble_finding(life, model);
}

static void date_and_weigh(struct finding *f, const struct life *life, struct moment at)
{
	finding_seen(f, wall_time(at.time ?: life->told.line.at.time));
	if (life->tie == LOGS_GUESSED && life->output.weight >= WEIGHT_GENERAL)
		f->confidence = MIN(f->confidence, CONFIDENCE_LIKELY);
}

/* An error during a load that may yet go on is no failure so far. */
static bool trouble_stands(const struct life *life, enum pass pass)
{
	const struct output *o = &life->output;

	if (o->weight == WEIGHT_UNKNOWN && !o->over && !o->load_failed &&
	    life->ready.seq > o->trouble.line.at.seq)
		return false;
	return o->weight && (o->over || o->phase == PHASE_SERVING || life->state == LIFE_ENDED ||
			     pass == PASS_FINAL);
}

struct finding *life_verdict(struct site *site, struct life *life, enum pass pass)
{
	const struct output *o = &life->output;
	const bool failed = has_failed(site, life, pass);

	if (life->finding)
		return life->finding;
	if (!failed && !trouble_stands(life, pass) && !health_check_failed(life, pass)) {
		if (!server_stalled(site, life) ||
		    (pass == PASS_MAKE_ROOM && life->state != LIFE_ENDED))
			return NULL;
		life->finding = stall_finding(
			life, "The server began a task, and long after has neither finished "
			      "it nor let it go.");
		quote_cite(&o->cancel_line, life->finding);
		quote_cite(&life->told.line, life->finding);
		life->failure_counts |= life->hang_counts;
		date_and_weigh(life->finding, life,
			       o->cancels_since_work ? o->cancel_line.at : o->task_line.at);
		return life->finding;
	}

	const struct fault *fault = absorb_faults(site, life);
	struct finding *f = decide(life, fault, failed, pass);

	quote_cite(&o->before_trouble, f);
	quote_cite(&o->trouble.line, f);
	quote_cite(&o->after_trouble, f);
	if (fault) {
		quote_cite(&fault->claim.line, f);
		quote_cite(&fault->second_line, f);
		life->failure_counts |= fault->counts;
	}
	quote_cite(&life->exit.line, f);
	quote_cite(&life->told.line, f);
	date_and_weigh(f, life, life_failure_moment(life));
	return life->finding = f;
}

/* A request that got no byte, and of which the only server that can have had it says nothing. */
static bool never_taken_up(const struct site *site, const struct life *life,
			   const struct request *r)
{
	const struct output *o = &life->output;

	if (!(r->marks & 1U << MARK_CANCELED) || !streq(r->facts.method, "POST") ||
	    !o->serving.seq || o->cleaned_up || !o->last.time ||
	    o->last.time > MAX(r->line.at.time - r->facts.duration, life->ready.time) + SEC)
		return false;
	vec_foreach(other, &site->lives)
		if (*other != life && (*other)->state != LIFE_ENDED && !(*other)->output.cleaned_up)
			return false;
	return true;
}

struct finding *life_hang_verdict(struct site *site, struct life *life, const struct request *r,
				  bool following)
{
	const struct output *o = &life->output;
	const struct moment left = r->mark_lines[0].at.seq ? r->mark_lines[0].at : r->line.at;
	bool unanswered = false;
	const bool stalled =
		server_stalled(site, life) && (life->tie || o->task_line.at.seq < r->line.at.seq);

	if (life->finding || (stalled && life_verdict(site, life, PASS_FINAL)))
		return life->finding->cause == CAUSE_UPSTREAM_HANG ? life->finding : NULL;
	for (size_t i = 0; i < o->n_tasks; i++)
		unanswered |= !o->tasks[i].canceled;
	if (!(unanswered || never_taken_up(site, life, r)) || r->from_server || o->weight)
		return NULL;
	/* The server must have been silent before the client left, and have had time to notice. */
	if (o->last.time && left.time
		    ? left.time - o->last.time < 3 * SEC
		    : r->facts.duration < 10 * SEC ||
			      (life->tie ? o->cancel_line.at.seq : o->last.seq > left.seq))
		return NULL;
	if (!life->tie && !following &&
	    (left.time && site->last.time ? site->last.time - left.time < 10 * SEC
					  : site->asked.seq <= r->line.at.seq))
		return NULL;
	life->finding =
		stall_finding(life, "The server fell silent. It did not even notice when the "
				    "client left, as a live server does within a second.");
	date_and_weigh(life->finding, life, left);
	return life->finding;
}
