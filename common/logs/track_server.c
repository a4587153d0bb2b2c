/* llama-server's lines: which process each belongs to, how far that has come, and its tasks. */
#include "logs/track.h"

/* How far a process's uptime stamps may stray from the clock. */
#define UPTIME_SLACK (3 * SEC)

/* The clock on which one process's lines can be compared, or 0. */
static usec_t output_clock(const struct event *e)
{
	return e->uptime ?: e->time;
}

/* Whether such a line can be a process's first. */
static bool is_opening(const struct rule *rule)
{
	return rule->flags & AT_EXEC || rule->kind == EV_BANNER || rule->kind == EV_EARLY ||
	       rule->kind == EV_LOADING || rule->kind == EV_NO_GPU || rule->kind == EV_BOUND ||
	       rule->kind == EV_SERVING;
}

/* Whether the line is too early a one for the process to have printed it now. */
static bool starts_process(const struct life *life, const struct event *e)
{
	const struct output *o = &life->output;
	const bool done = o->over || o->cleaned_up || life->state == LIFE_ENDED;

	if (e->rule->flags & AT_EXEC)
		return (done || o->phase >= PHASE_OPENING) && !span_has(e->text, "what(): ");
	switch (e->rule->kind) {
	case EV_BANNER:
		return done || o->phase >= PHASE_OPENING || o->banner == e->rule;
	case EV_LOADING:
		return done || o->phase >= PHASE_OPENING;
	case EV_EARLY:
	case EV_NO_GPU:
		return done || o->phase >= PHASE_LOADED || o->weight;
	case EV_BOUND:
	case EV_SERVING:
		return done;
	default: /* an ended life may still have lines on their way */
		return life->state == LIFE_ENDED && !near(life->end, moment_of(e), 10 * SEC, 40);
	}
}

/* Whether the line can be the next of that process, where several print at once. */
static bool can_follow(const struct output *o, const struct event *e)
{
	if (e->pid != o->pid)
		return false;
	if (!e->uptime || !o->uptime)
		return true;
	if (e->time && o->birth)
		return llabs(e->time - e->uptime - o->birth) <= UPTIME_SLACK;
	return e->uptime >= o->uptime - SEC;
}

/* A life that llama-swap has announced, or just seen fail, and that has printed nothing yet. */
static struct life *silent_life(const struct site *site, const struct event *e)
{
	struct life *last = newest_life(site);
	const bool starts = is_opening(e->rule);

	if (!last || last->output.first.seq)
		return NULL;
	if (last->state != LIFE_ENDED)
		return last->state == LIFE_STARTING || !starts ? last : NULL;
	if (!life_failed(last) || !near(last->end, moment_of(e), SEC, 4))
		return NULL;
	/* Its one line may come after the word of its exit, but not after its request's. */
	return !starts || (e->rule->flags & AT_EXEC && site->asked.seq < last->end.seq) ? last
											: NULL;
}

static struct life *printing_life(struct site *site, const struct event *e)
{
	struct life *life = site->printing;

	if (life && !starts_process(life, e) && can_follow(&life->output, e))
		return life;
	if (life && !can_follow(&life->output, e)) {
		life_foreach_back(other, site)
			if (other->state != LIFE_ENDED && other->output.first.seq &&
			    can_follow(&other->output, e) && !starts_process(other, e))
				return other;
		if (e->pid == life->output.pid && !starts_process(life, e))
			return life;
	}
	/* Without llama-swap's lines, the next process's first is all that ends a life. */
	if (life && !life->proxied && (life->output.over || life->output.cleaned_up))
		life_end(life, LOGS_RUNNING, e);
	return silent_life(site, e) ?: life_new(site, e);
}

static void reach(struct life *life, enum phase phase, const struct event *e)
{
	struct output *o = &life->output;

	if (phase <= o->phase)
		return;
	/* Whatever failed on the way, the load went on; unless the log began after the load. */
	const bool at_work =
		!o->phase && o->weight == WEIGHT_UNKNOWN && e->rule->kind >= EV_TASK_START;

	if (phase >= PHASE_LOADED && o->phase < PHASE_LOADED && !o->device_full && !at_work)
		clear_trouble(o);
	if (phase == PHASE_SERVING && e->rule->kind == EV_SERVING) {
		life->ready_counts |= e->counts;
		o->serving = moment_of(e);
		o->serving_uptime = e->uptime;
	}
	o->phase = phase;
}

static void on_no_gpu(struct life *life, const struct event *e)
{
	struct claim *no_gpu = &life->output.no_gpu;

	if (!no_gpu->cause || e->rule->cause == CAUSE_DRIVER_MISMATCH)
		claim_set(no_gpu, e);
	life->no_gpu_counts |= e->counts;
}

/* Another back end may find the card that one has missed. */
static void on_memory(struct output *o, const struct event *e)
{
	const bool host = is_host_device(e->device);

	if (e->rule->kind == EV_BUFFER && o->phase < PHASE_LOADED) {
		int64_t *sum = &(host ? o->memory.host : o->memory.gpu)[e->rule->buffer];

		*sum = MIN(*sum + e->size, INT64_MAX / 16);
	} else if (e->rule->kind == EV_DEVICE && !host && !*o->memory.card) {
		span_copy(o->memory.card, e->detail);
		o->memory.free = e->size;
	}
	if (!host && e->size)
		o->no_gpu.cause = CAUSE_NONE;
}

static void on_loading(struct output *o, struct span path)
{
	while (take_past(&path, "/") || take_past(&path, "\\"))
		;
	if (path.len > 5 && memcmp(path.at + path.len - 5, ".gguf", 5) == 0)
		path.len -= 5;
	span_copy(o->file, path);
}

static void on_progress(struct life *life, const struct event *e)
{
	struct output *o = &life->output;

	switch (e->rule->kind) {
	case EV_BANNER:
		o->banner = e->rule;
		o->build = e->count ? (int)MIN(e->count, INT32_MAX) : o->build;
		__attribute__((fallthrough));
	case EV_EARLY:
		reach(life, PHASE_STARTED, e);
		break;
	case EV_LOADING:
		on_loading(o, e->detail);
		reach(life, PHASE_OPENING, e);
		break;
	case EV_REHEARSED:
		memset(o->memory.gpu, 0, sizeof(o->memory.gpu));
		memset(o->memory.host, 0, sizeof(o->memory.host));
		o->phase = MIN(o->phase, PHASE_OPENING);
		break;
	case EV_PHASE:
		o->memory.n_ctx = o->phase < PHASE_WARMUP && e->count ? e->count : o->memory.n_ctx;
		reach(life, e->rule->phase, e);
		break;
	case EV_SERVING:
		reach(life, PHASE_SERVING, e);
		__attribute__((fallthrough));
	default:
		if (e->port) {
			o->port = e->port;
			quote_set(&o->port_line, e);
		}
	}
}

static struct task *find_task(struct output *o, int64_t id)
{
	for (size_t i = 0; i < o->n_tasks; i++)
		if (o->tasks[i].id == id)
			return &o->tasks[i];
	return NULL;
}

static void on_task_start(struct site *site, struct life *life, const struct event *e)
{
	struct output *o = &life->output;

	if (o->n_tasks == ARRAY_SIZE(o->tasks))
		memmove(o->tasks, o->tasks + 1, --o->n_tasks * sizeof(*o->tasks));
	o->tasks[o->n_tasks++] = (struct task){e->task, MAX(output_clock(e) - e->duration, 0)};
	life->hang_counts = e->counts;
	quote_set(&o->task_line, e);
	site->task_seq = e->seq;
}

static void on_task_end(struct site *site, struct life *life, const struct event *e)
{
	struct output *o = &life->output;
	struct task *task = find_task(o, e->task);

	if (!task)
		life_foreach_back(other, site) {
			task = other->state == LIFE_ENDED ? NULL
							  : find_task(o = &other->output, e->task);
			if (task)
				break;
		}
	if (task)
		*task = o->tasks[--o->n_tasks];
	if (e->rule->cause)
		fault_add(site, e, life);
}

static void on_task_cancel(struct site *site, struct life *life, const struct event *e)
{
	struct output *o = &life->output;
	struct task *task = find_task(o, e->task);

	o->cancels_since_work++;
	o->last_cancel = output_clock(e);
	quote_set(&o->cancel_line, e);
	life->hang_counts |= e->counts;
	if (task && task->canceled)
		return;
	if (task)
		task->canceled = true;
	track_canceled_task(site, e, life,
			    task && task->began ? MAX(output_clock(e) - task->began, 0) : 0);
}

static void on_work(struct site *site, struct life *life, const struct event *e)
{
	struct output *o = &life->output;
	struct logs_speed *speed = e->rule->kind == EV_PROMPT_TIME ? &o->prompt : &o->generation;

	reach(life, PHASE_SERVING, e);
	o->has_worked = true;
	o->last_work = output_clock(e);
	o->cancels_since_work = 0;
	o->in_prompt = e->rule->kind == EV_TASK_START || span_has(e->text, "progress = 0.");
	if (life->state == LIFE_STARTING && (!life->polls || !life->proxied))
		life->state = LIFE_READY;
	/* A line of progress says how long its task has run, should the log begin after its start.
	 */
	if (e->rule->kind == EV_TASK_START ||
	    (e->rule->kind == EV_PROGRESS && e->duration && !find_task(o, e->task)))
		on_task_start(site, life, e);
	else if (e->rule->kind == EV_TASK_END)
		on_task_end(site, life, e);
	else if (e->rule->kind != EV_PROGRESS && e->counts && e->duration &&
		 speed->time < INT64_MAX / 4096)
		*speed = (struct logs_speed){speed->lines + 1, speed->tokens + e->count,
					     speed->time + e->duration};
}

/* llama-swap logs no health check that fails, but some builds of the server do. */
static void on_health_check(struct life *life, const struct event *e)
{
	if (life->state != LIFE_STARTING || e->status != 503 || !span_is(e->path, "/health"))
		return;
	life->polls++;
	life->poll_status = e->status;
	life->health_checked = true;
	quote_set(&life->poll_line, e);
}

void track_server(struct site *site, const struct event *e)
{
	struct life *life = printing_life(site, e);
	struct output *o = &life->output;

	life_hold(&site->printing, life);
	if (!o->first.seq)
		o->first = moment_of(e);
	o->last = moment_of(e);
	o->uptime = e->uptime ?: o->uptime;
	if (e->uptime)
		o->birth = e->time ? e->time - e->uptime : 0;
	o->pid = e->pid;
	life->counts |= e->counts;

	switch (e->rule->kind) {
	case EV_SERVED:
		on_health_check(life, e);
		break;
	case EV_DEVICE:
	case EV_BUFFER:
		on_memory(o, e);
		if (e->rule->kind == EV_BUFFER && e->rule->buffer != LOGS_WEIGHTS)
			reach(life, PHASE_CONTEXT, e);
		break;
	case EV_CLEANUP:
		o->cleaned_up = true;
		break;
	case EV_NO_GPU:
		on_no_gpu(life, e);
		break;
	case EV_TASK_CANCEL:
		on_task_cancel(site, life, e);
		break;
	case EV_TASK_START:
	case EV_TASK_END:
	case EV_PROGRESS:
	case EV_PROMPT_TIME:
	case EV_REPLY_TIME:
		on_work(site, life, e);
		break;
	case EV_BANNER:
	case EV_EARLY:
	case EV_LOADING:
	case EV_REHEARSED:
	case EV_PHASE:
	case EV_BOUND:
	case EV_SERVING:
		on_progress(life, e);
		break;
	default:
		track_trouble(site, life, e);
	}
}
