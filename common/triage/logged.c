/*
 * What the logs say of one reply. Best is the line of its own request. Without that, there is what
 * happened in the same seconds, and last the final words of output that has no times at all.
 */
#include "base/file.h"
#include "triage/turn.h"

/* How long a reply is taken to have lasted if nothing says when it ended. */
#define USUAL_LENGTH (10 * MINUTE)

static bool loads_file(const struct swap_model *model, const char *name)
{
	vec_foreach(word, &model->argv)
		if (startswith(path_name(*word), name))
			return true;
	return false;
}

/* llama-swap's log names a model by its id, and llama-server's output by its file. */
static bool is_this_model(const struct turn *turn, const char *name)
{
	return isempty(name) || streq(name, turn->model_id) ||
	       (turn->model && loads_file(turn->model, name));
}

static bool is_another_model(const struct turn *turn, const char *name)
{
	if (!turn->model || is_this_model(turn, name))
		return false;
	vec_foreach(model, &turn->config->models)
		if (streq(name, model->id) || loads_file(model, name))
			return true;
	return false;
}

/* These make a reply slow, and never make it fail. */
static bool is_slowdown(enum cause cause)
{
	return cause == CAUSE_CPU_FALLBACK || cause == CAUSE_SWAP_THRASH;
}

/* Whether the finding took llama-swap down, and it served nothing until the reply began. */
static bool kept_proxy_down(const struct turn *turn, const struct finding *f)
{
	const bool never_started =
		!f->model && (f->cause == CAUSE_CONFIG_ERROR || f->cause == CAUSE_PORT_IN_USE);

	if (!never_started && f->cause != CAUSE_PROXY_STOPPED)
		return false;
	vec_foreach(r, &turn->logs.requests)
		if (r->end > f->last && r->end - r->duration < turn->reply->start)
			return false;
	return true;
}

static usec_t latest_end(const struct message *reply)
{
	const bool known = reply->end_kind != END_UNKNOWN && reply->end > reply->start;

	return SLACK + (known ? reply->end : reply->start + USUAL_LENGTH);
}

static bool can_have_hit(const struct turn *turn, const struct finding *f)
{
	const struct message *reply = turn->reply;
	const bool failed = reply->fate == FATE_FAILED;

	if (f->first > latest_end(reply))
		return false;
	if (!f->first)
		return failed && kept_proxy_down(turn, f);
	if (f->last < reply->start - SLACK)
		return failed && kept_proxy_down(turn, f);
	/* Some releases store a reply as finished when llama-swap stops under it. */
	if (f->cause == CAUSE_PROXY_STOPPED)
		return true;
	/* So do all when the server dies, which shows only if the reply ended just then. */
	if (!failed && (reply->end_kind < END_NEAR || llabs(f->last - reply->end) > SLACK))
		return false;
	if (is_slowdown(f->cause))
		return false;
	if (!f->model)
		return f->severity == STATUS_CRITICAL;
	/* Without a config no name can be checked, but a lone server can only be this one. */
	return is_this_model(turn, f->model) || (!turn->config && turn->logs.lives.n == 1);
}

/* A request has no line if llama-swap was down, was stopped under it, or is not in the stack. */
static struct finding *from_same_time(const struct turn *turn)
{
	const usec_t start = turn->reply->start;

	vec_foreach(item, &turn->logs.report.findings) {
		const struct finding *f = *item;

		if (!can_have_hit(turn, f))
			continue;

		/* A server that runs out of memory takes the reply just begun with it. */
		const bool at_once = f->model && is_this_model(turn, f->model) &&
				     is_gpu_shortage(f->cause) && f->first >= start &&
				     f->first < start + MINUTE;

		return finding_at_most(f, at_once ? CONFIDENCE_PROVED : CONFIDENCE_LIKELY);
	}
	return NULL;
}

static const struct finding *last_words(const struct turn *turn)
{
	for (size_t i = turn->logs.lives.n; i-- > 0;)
		if (!is_another_model(turn, turn->logs.lives.items[i]->model))
			return turn->logs.lives.items[i]->finding;
	return NULL;
}

/*
 * The last process in output without times is this turn's if the operator hands the file over as
 * such, or if llama-swap has had only retries for the model since.
 */
static struct finding *from_untimed_output(const struct turn *turn)
{
	const struct finding *f = last_words(turn);
	const bool certain =
		turn->handed_over && turn->logs.lives.n == 1 && turn->reply->fate == FATE_FAILED;

	if (turn->logs_timed || (!turn->handed_over && !turn->request_latest))
		return NULL;
	if (!f || is_slowdown(f->cause))
		return NULL;
	return finding_at_most(f, certain ? CONFIDENCE_PROVED : CONFIDENCE_LIKELY);
}

/* Without llama-swap, no request line names the process that worked on the reply. */
static const struct logs_life *process_at_start(const struct turn *turn)
{
	const usec_t start = turn->reply->start;
	const struct logs_life *last = NULL;

	vec_foreach(item, &turn->logs.lives) {
		const struct logs_life *life = *item;

		if (life->ready && life->ready <= start + SLACK && life->last_output >= start &&
		    !is_another_model(turn, life->model))
			last = life;
	}
	return last;
}

static struct finding *gave_up(const struct logs_life *life, usec_t end, usec_t after)
{
	/* A live server prints a line when its client leaves. */
	const bool hung = life && life->tie == LOGS_TIED && life->last_output &&
			  life->last_output < end - SLACK;
	struct finding *f = finding_new(hung ? CAUSE_UPSTREAM_HANG : CAUSE_CLIENT_TIMEOUT,
					CONFIDENCE_LIKELY, NULL);

	finding_summary(f, "Open WebUI gave up after %s%s.", FMT_DURATION(after),
			hung ? ", and llama-server never noticed: it had stopped working"
			     : ", with the server still running");
	return f;
}

/* A Stop and a timeout leave the same lines; only the stored error tells them apart. */
static struct finding *from_departure(const struct turn *turn)
{
	const struct logs_request *r = turn->request;
	const struct message *reply = turn->reply;

	/* A timeout before the first byte is stored as a failure to connect. */
	if (r && r->how == LOGS_CLIENT_LEFT &&
	    (reply->state == STATE_TIMEOUT || strstr(reply->error ?: "", NO_CONNECTION)))
		return gave_up(turn->life, r->end, r->duration);
	if (r || reply->state != STATE_TIMEOUT || reply->end_kind < END_NEAR)
		return NULL;

	const struct logs_life *life = process_at_start(turn);

	return life ? gave_up(life, reply->end, reply->end - reply->start) : NULL;
}

struct finding *turn_logged_cause(const struct turn *turn)
{
	const struct logs_request *r = turn->request;
	const bool stopped = turn->reply->fate == FATE_STOPPED;

	/* A user may press Stop after a round number of seconds. */
	if (r && r->finding && !(stopped && r->finding->cause == CAUSE_CLIENT_TIMEOUT))
		return finding_at_most(r->finding, turn->request_certain ? CONFIDENCE_PROVED
									 : CONFIDENCE_LIKELY);
	if (stopped || arrived_whole(turn->reply))
		return NULL;

	struct finding *f = r ? NULL : from_same_time(turn);

	return f ?: from_untimed_output(turn) ?: from_departure(turn);
}
