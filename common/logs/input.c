#include "logs/input.h"

#include "logs/stamp.h"

/* The lines of one happening may straddle the window's end. */
#define WINDOW_SLACK (10 * SEC)

enum sender {
	SENDER_UNSTATED,
	SENDER_OURS,
	SENDER_SYSTEM, /* the kernel, or systemd */
	SENDER_FRONT,
	SENDER_STRANGER,
	SENDER_IGNORED,
};

static bool names_our_unit(const struct input *in, struct span text)
{
	struct span stem = SPAN(in->query->unit ?: "");
	char name[128];

	span_copy(name, take_until(&stem, '.'));
	return names_llama(text) || (*name && span_has(text, name));
}

static enum sender classify(struct input *in, struct span program)
{
	struct senders *s = &in->senders;

	if (span_is(program, "kernel") || span_starts(program, "systemd") || span_is(program, "init.scope") ||
	    span_starts(program, "user@"))
		return SENDER_SYSTEM;
	if (span_has(program, "llamavet")) /* it quotes the logs */
		return SENDER_IGNORED;
	if (span_has(program, "nginx"))
		return SENDER_FRONT;
	if (names_our_unit(in, program)) {
		s->named = true;
		return SENDER_OURS;
	}
	if (strv_contains(&s->adopted, s->last))
		return SENDER_OURS;
	s->crowded |= *s->stranger && !streq(s->stranger, s->last);
	span_copy(s->stranger, program);
	return SENDER_STRANGER;
}

static enum sender sender_of(struct input *in, const struct record *r)
{
	struct senders *s = &in->senders;

	if (!r->program.len && !r->unit.len)
		return SENDER_UNSTATED;
	if (!span_is(r->program, s->last) || !s->last_kind) {
		span_copy(s->last, r->program);
		s->last_kind = (int)classify(in, r->program);
	}
	if (!r->unit.len || s->last_kind == SENDER_SYSTEM || s->last_kind == SENDER_FRONT)
		return (enum sender)s->last_kind;
	if (in->query->unit) {
		struct span unit = r->unit, wanted = SPAN(in->query->unit);

		return take(&unit, wanted.at) && (!unit.len || span_is(unit, ".service")) ? SENDER_OURS : SENDER_IGNORED;
	}
	return names_llama(r->unit) ? SENDER_OURS : (enum sender)s->last_kind;
}

/* An excerpt of one unit's log is ours whatever the unit is called. */
static bool is_about_our_unit(struct input *in, const struct record *r, struct span line)
{
	struct senders *s = &in->senders;
	struct span rest = line;
	const struct span unit = take_until(&rest, ':');

	if (names_our_unit(in, line) || names_our_unit(in, r->unit))
		return true;
	if (!span_has(unit, ".service") || span_has(unit, " "))
		return false;
	s->crowded |= *s->unit && !span_is(unit, s->unit);
	span_copy(s->unit, unit);
	return in->ours && !s->crowded && !in->query->unit;
}

static bool looks_ours(struct span line)
{
	static const char *const words[] = {"llama_", "llama.cpp", "llama-s", "ggml", "gguf", "srv  ", "slot ", "print_info:", "load_tensors:"};

	array_foreach(word, words)
		if (span_has(line, *word))
			return true;
	return false;
}

/* A server that a script starts logs under the script's name. */
static bool accept_stranger(struct input *in, const struct event *e)
{
	struct senders *s = &in->senders;
	const bool request = e->rule->kind == EV_REQUEST;

	if (request || e->uptime || (!(e->rule->flags & COMMON) && e->rule->kind != EV_CHATTER && (span_has(e->text, "llama_") || span_has(e->text, "ggml")))) {
		if (s->adopted.n < 16)
			strv_push(&s->adopted, s->last);
		s->last_kind = SENDER_OURS;
		return true;
	}
	return !s->named && !s->crowded && (in->ours || !(e->rule->flags & COMMON) || looks_ours(e->text));
}

static bool accept(struct input *in, enum sender sender, struct span line, const struct event *e)
{
	const unsigned flags = e->rule->flags;

	if (flags & (SYSTEM | FRONT))
		return true;
	if (flags & UNIT)
		return (sender == SENDER_SYSTEM || (sender == SENDER_UNSTATED && span_has(line, ".service"))) &&
		       is_about_our_unit(in, &in->record, line);
	if (sender == SENDER_STRANGER)
		return accept_stranger(in, e);
	return sender == SENDER_OURS || sender == SENDER_UNSTATED;
}

static const char *source_label(const struct input *in, const struct rule *rule)
{
	if (rule->flags & (SYSTEM | UNIT | FRONT))
		return rule->flags & SYSTEM ? "kernel" : rule->flags & UNIT ? "systemd" : "nginx";
	return in->source->label ?: rule->kind >= EV_FAULT ? "llama-server" : "llama-swap";
}

static int next_record(struct input *in, uint64_t overrun)
{
	const struct logs_query *q = in->query;
	struct record *r = &in->record;
	const int n = in->source->next(in->source, r);

	if (n <= 0)
		return n;
	in->rest = r->text;
	in->has_lines = true;
	in->clock = r->time ?: in->clock;
	if (q->until && in->clock > q->until + WINDOW_SLACK && in->lines_past_window++ >= overrun) {
		in->source->ended = in->cut_short = true;
		in->rest.len = 0;
		return 0;
	}
	/* Lines without a time go by the last that had one. */
	r->context |= wall_time(in->clock) && (in->clock < q->since || (q->until && in->clock > q->until));
	return 1;
}

int input_next(struct input *in, struct matcher *matcher, uint64_t overrun, struct event *ret)
{
	const struct record *r = &in->record;

	for (;;) {
		if (!in->rest.len) {
			const int n = in->source->ended ? 0 : next_record(in, overrun);

			if (n <= 0)
				return n;
		}

		const struct span line = r->one_line ? take_bytes(&in->rest, in->rest.len) : take_until(&in->rest, '\n');
		const enum sender sender = sender_of(in, r);
		const bool own = sender == SENDER_OURS || sender == SENDER_UNSTATED;
		const bool found = sender != SENDER_IGNORED && matcher_match(matcher, line, ret) && accept(in, sender, line, ret);

		if (!in->ours)
			in->ours = (found && ret->rule->kind != EV_ERROR) || sender == SENDER_OURS || (own && (in->source->selected || looks_ours(line)));
		if (!r->context && (own || found)) {
			in->lines++;
			in->first = in->first ?: r->time;
			in->last = r->time ?: in->last;
		}
		if (!found || ret->rule->kind == EV_CHATTER)
			continue;
		ret->time = r->time;
		ret->pid += r->pid << 17;
		ret->counts = !r->context;
		ret->source = source_label(in, ret->rule);
		return 1;
	}
}

void input_done(struct input *in)
{
	in->source->free(in->source);
	strv_done(&in->senders.adopted);
}
