/*
 * A whole estimate runs a graph, and costs fifty times as much as adding up weights and caches. So
 * a search steers by such sketches, in which the rest is as in its last estimate, and needs about
 * two estimates where halving would take eight.
 */
#include "llama/knob.h"

#define CTX_STEP 1024
#define INTERPOLATIONS 5 /* after which the range is halved, which cannot crawl */

/* For each GPU, the room for the main model's weights and caches. */
struct room {
	int64_t gpus[LLAMA_MAX_GPUS];
};

/* A knob's positions run from 0, which frees the most, to this one, where it stands. */
static unsigned position_asked(const struct search *s, enum knob knob)
{
	const struct llama_model *model = s->server->model;
	const unsigned on_host = (unsigned)MIN(s->server->args.main.cpu_moe, (int)model->n_layers);

	if (knob == CONTEXT)
		return (s->before->ctx - 1) / CTX_STEP;
	if (knob == EXPERTS)
		return model->experts ? model->n_layers - on_host : 0;
	return s->before->fit_cut_layers ? 0 : s->before->gpu_layers;
}

static unsigned value_at(const struct search *s, enum knob knob, unsigned position)
{
	if (knob == CONTEXT)
		return (position + 1) * CTX_STEP;
	return knob == EXPERTS ? s->server->model->n_layers - position : position;
}

/* A copy that owns nothing. */
static struct llama_server server_at(const struct search *s, enum knob knob, unsigned position)
{
	struct llama_server server = *s->server;
	const int value = (int)value_at(s, knob, position);

	if (knob == CONTEXT)
		server.args.main.ctx = value;
	else if (knob == EXPERTS)
		server.args.main.cpu_moe = value;
	else
		server.args.main.gpu_layers = value;
	return server;
}

/* The most that there can be: what the margin and the context leave. */
static struct room room_at_most(const struct search *s)
{
	struct room room = {0};

	for (unsigned d = 0; d < s->before->n_devices; d++)
		room.gpus[d] = (int64_t)(s->before->devices[d].free - s->machine->margin -
					 llama_bare_context(&s->machine->gpus->gpus[d]));
	return room;
}

static struct room room_beside(const struct search *s, const struct llama_estimate *e)
{
	struct room room = {0};

	for (unsigned d = 0; d < e->n_devices; d++)
		room.gpus[d] = e->devices[d].headroom - (int64_t)s->machine->margin +
			       (int64_t)e->devices[d].stored;
	return room;
}

/* Where --fit still has a say, a sketch cannot rule anything out. */
static bool sketch_fits(const struct search *s, const struct llama_server *server,
			const struct room *room)
{
	const struct context_request request = main_request(server, s->machine->gpus);
	CLEANUP(context_done) struct context c = {0};
	struct context_use use;

	if (fit_has_a_say(&server->args))
		return true;
	context_open(&request, NULL, &c, &use);
	for (unsigned d = 0; d < s->before->n_devices; d++)
		if ((int64_t)buffer_bytes(&use.devices[d]) > room->gpus[d])
			return false;
	return true;
}

/* The highest position from `low` and below `high` whose sketch fits; low - 1 if there is none. */
static int sketch_position(const struct search *s, enum knob knob, const struct room *room, int low,
			   int high)
{
	for (low--; high - low > 1;) {
		const int middle = low + (high - low) / 2;
		const struct llama_server server = server_at(s, knob, (unsigned)middle);

		*(sketch_fits(s, &server, room) ? &low : &high) = middle;
	}
	return low;
}

bool knob_unneeded(const struct search *s, struct llama_estimate *ret)
{
	const struct room room = room_at_most(s);

	if (!sketch_fits(s, s->server, &room))
		return false;
	estimate_in(s->g, s->server, s->machine, false, ret);
	return is_fix(ret);
}

/* The positions that are known to fit and not to, and by how many bytes where that is known. */
struct bracket {
	int low, high;
	int64_t low_slack, high_slack;
	bool low_tried, high_tried;
};

static int next_position(const struct search *s, enum knob knob, const struct bracket *b,
			 const struct llama_estimate *last, unsigned round)
{
	const struct room room = room_beside(s, last);
	int position;

	if (round >= INTERPOLATIONS)
		return b->low + (b->high - b->low) / 2;
	if (b->low_tried && b->high_tried)
		return (int)interpolate((unsigned)b->low, (unsigned)b->high, b->low_slack,
					b->high_slack);
	position = sketch_position(s, knob, &room, b->low + 1, b->high);
	/* Two failures in a row say that sketches mislead: start from the safe end. */
	return round > 1 && !b->low_tried ? 0 : MAX(position, b->low + 1);
}

bool knob_turn(const struct search *s, enum knob knob, unsigned *ret_value,
	       struct llama_estimate *ret)
{
	const struct room most = room_at_most(s);
	struct bracket b = {.low = -1};
	struct llama_estimate last = *s->before;

	b.high = sketch_position(s, knob, &most, 0, (int)position_asked(s, knob)) + 1;
	for (unsigned round = 0; b.high - b.low > 1; round++) {
		const int position = next_position(s, knob, &b, &last, round);
		const struct llama_server server = server_at(s, knob, (unsigned)position);
		struct room room;

		estimate_in(s->g, &server, s->machine, false, &last);
		if (!is_fix(&last)) {
			b.high = position;
			b.high_slack = last.headroom - (int64_t)s->machine->margin;
			b.high_tried = true;
			continue;
		}
		*ret = last;
		*ret_value = value_at(s, knob, (unsigned)position);
		b.low = position;
		b.low_slack = last.headroom - (int64_t)s->machine->margin;
		b.low_tried = true;
		room = room_beside(s, &last);
		if (sketch_position(s, knob, &room, position + 1, MIN(position + 2, b.high)) ==
		    position)
			break;
	}
	return b.low_tried;
}
