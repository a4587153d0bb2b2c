/*
 * Ties llama-server output that has no clock times to the lives in llama-swap's log. Both list the
 * same processes in the same order, but either may lack some: the history is short, a process may
 * die before it prints, and the log may begin later. So the two lists are aligned from their ends,
 * by how well model, port, outcome and uptime agree.
 */
#include "logs/judge.h"

#define LIVES_MAX 64
#define UNFIT (-1000)
/* Older releases poll health every five seconds, so a server may be ready that much sooner. */
#define POLL_SLACK (7 * SEC)

struct list {
	struct life *items[LIVES_MAX]; /* the newest first */
	size_t n;
};

static bool outcome_fits(const struct life *life, const struct output *o)
{
	const bool served = o->phase == PHASE_SERVING;

	if (life->told.cause == CAUSE_COMMAND_NOT_FOUND)
		return false;
	if (life->how == LOGS_NEVER_READY)
		return !o->has_worked && (!served || !life->left_alone || o->over);
	if (!life->ready.seq && life->how != LOGS_DIED)
		return life->state == LIFE_STARTING || (served && !o->over);
	/* A leftover server can answer the health check for one that then fails to bind. */
	return served || !o->phase ||
	       (life->how == LOGS_DIED && o->trouble.cause == CAUSE_PORT_IN_USE);
}

/* A process cannot have printed for longer than it lived. */
static bool uptime_fits(const struct life *life, const struct output *o)
{
	if (!life->end.time || !o->uptime || life->how == LOGS_STOPPED)
		return true;
	if (life->ready.time && o->serving_uptime)
		return o->uptime - o->serving_uptime <=
		       life->end.time - life->ready.time + POLL_SLACK;
	return life->ready.seq || !life->start_known ||
	       o->uptime <= life->end.time - life->start.time + POLL_SLACK;
}

static int fit(const struct life *life, const struct life *printed)
{
	const struct output *o = &printed->output, *own = &life->output;
	int score = 20;

	if (!outcome_fits(life, o) || !uptime_fits(life, o) ||
	    (*own->file && *o->file && !streq(own->file, o->file)))
		return UNFIT;
	if (*o->file && *life->model &&
	    (strcasestr(o->file, life->model) || strcasestr(life->model, o->file)))
		score += 6;
	/* A container's port is mapped to another. */
	if (o->port && life->port && life->ready.seq)
		score += o->port == life->port ? 6 : -6;
	if (life->how == LOGS_DIED && o->cleaned_up)
		score -= 8;
	if (o->over && life->ready.seq && !life_failed(life))
		score -= life->state == LIFE_ENDED ? 100 : 12;
	if (life->start_known && life->ready.time &&
	    o->serving_uptime > life_load_time(life) + 2 * SEC)
		score -= 8;
	return score;
}

/* The pairing with the best sum that keeps both orders; of equal ones, that of the newest. */
static void align(const struct list *lives, const struct list *printed, struct life **ret)
{
	int best[LIVES_MAX + 1][LIVES_MAX + 1] = {0};

	for (size_t i = lives->n; i-- > 0;)
		for (size_t k = printed->n; k-- > 0;)
			best[i][k] =
				MAX(best[i + 1][k + 1] + fit(lives->items[i], printed->items[k]),
				    MAX(best[i + 1][k], best[i][k + 1]));
	for (size_t i = 0, k = 0; i < lives->n && k < printed->n;) {
		const int score = fit(lives->items[i], printed->items[k]);

		if (score > 0 && best[i][k] == best[i + 1][k + 1] + score)
			ret[i++] = printed->items[k++];
		else if (best[i][k] == best[i + 1][k])
			i++;
		else
			k++;
	}
}

/* Whether a life just before, which got no output, could as well have printed this. */
static bool has_rival_life(const struct list *lives, struct life *const *pairs, size_t i)
{
	for (size_t k = i + 1; k < lives->n && !pairs[k]; k++)
		if (lives->items[k]->epoch == lives->items[i]->epoch &&
		    fit(lives->items[k], pairs[i]) >= fit(lives->items[i], pairs[i]))
			return true;
	return false;
}

/* Where the log stops early, its end is not the output's, and any output that fits may be it. */
static bool has_rival_output(const struct list *printed, const struct life *life,
			     const struct life *chosen)
{
	for (size_t k = 0; k < printed->n; k++)
		if (printed->items[k] != chosen &&
		    fit(life, printed->items[k]) >= fit(life, chosen) &&
		    printed->items[k]->output.trouble.cause != chosen->output.trouble.cause)
			return true;
	return false;
}

static bool began_unseen(const struct life *life)
{
	return !life->ready.seq && !life_failed(life);
}

/* The clock time of an uptime stamp, or 0. */
static usec_t time_of(const struct life *life, usec_t uptime)
{
	if (!uptime || !life->ready.time || !life->output.serving_uptime)
		return 0;
	return life->ready.time + uptime - life->output.serving_uptime;
}

/* Without a time, only the request that it is paired with can place a fault in a window. */
static bool is_within(const struct tie_window *window, usec_t time)
{
	if (!window->narrowed)
		return true;
	return time >= window->first - POLL_SLACK && time <= window->last + POLL_SLACK;
}

static void move_faults(struct site *from, struct site *to, const struct life *printed,
			struct life *life, const struct tie_window *window)
{
	vec_foreach(fault, &from->faults) {
		if (fault->life != printed)
			continue;
		life_hold(&fault->life, NULL);
		if (life) {
			struct fault *moved = vec_push(&to->faults);
			const usec_t time = time_of(life, fault->uptime);

			*moved = *fault;
			life_hold(&moved->life, life);
			moved->estimated = true;
			moved->claim.line.at.time = time;
			moved->counts = is_within(window, time);
		}
		fault->explained = true;
	}
}

static void merge(struct site *output, struct life *printed, struct site *proxy, struct life *life,
		  enum logs_tie tie, const struct tie_window *window)
{
	/* With logToStdout: both, the log has these lines already, unless it lost the last ones. */
	const bool known = life->output.first.seq && life->output.weight >= printed->output.weight;

	if (!known) {
		life->output = printed->output;
		life->output.last.time = time_of(life, life->output.uptime);
		life->tie = tie;
		life->no_gpu_counts = life->ready.seq ? life->ready_counts : life->counts;
		life->failure_counts |= life->counts && !life_failed(life);
	}
	move_faults(output, proxy, printed, known ? NULL : life, window);
	vec_foreach(r, &output->requests)
		if (r->life == printed)
			r->dropped = true;
	*printed = (struct life){.users = printed->users, .state = LIFE_ENDED};
}

void tie_output(struct site *output, struct site *proxy, const struct tie_window *window)
{
	struct list lives = {0}, printed = {0};
	struct life *pairs[LIVES_MAX] = {0};
	enum logs_tie ties[LIVES_MAX];

	life_foreach_back(life, proxy)
		if (lives.n < LIVES_MAX && life->proxied && !life->finding &&
		    (!output->model || !*life->model || streq(life->model, output->model)) &&
		    (!output->live || life->epoch == proxy->epoch))
			lives.items[lives.n++] = life;
	life_foreach_back(life, output)
		if (printed.n < LIVES_MAX && life->output.first.seq)
			printed.items[printed.n++] = life;
	align(&lives, &printed, pairs);
	for (size_t i = 0; i < lives.n; i++)
		ties[i] = pairs[i] && (began_unseen(lives.items[i]) ||
				       has_rival_life(&lives, pairs, i) ||
				       (!window->read_to_end &&
					has_rival_output(&printed, lives.items[i], pairs[i])))
				  ? LOGS_GUESSED
				  : LOGS_TIED;
	for (size_t i = 0; i < lives.n; i++)
		if (pairs[i])
			merge(output, pairs[i], proxy, lives.items[i], ties[i], window);
}
