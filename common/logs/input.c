#include "logs/input.h"

#include "logs/stamp.h"

/* The lines of one happening may straddle the window's end. */
#define WINDOW_SLACK (10 * SEC)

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

	if (span_is(program, "kernel") || span_is(program, "earlyoom") ||
	    span_starts(program, "systemd") || span_is(program, "init.scope") ||
	    span_starts(program, "user@"))
		return SENDER_SYSTEM;
	if (span_has(program, "llamavet")) /* it quotes the logs */
		return SENDER_IGNORED;
	if (span_has(program, "nginx"))
		return SENDER_FRONT;
	if (names_our_unit(in, program)) {
		s->named = true;
		s->swap_named |= span_has(program, "swap");
		return SENDER_OURS;
	}
	s->crowded |= s->has_stranger;
	s->has_stranger = true;
	return SENDER_STRANGER;
}

static struct program *find_program(struct input *in, struct span name)
{
	struct senders *s = &in->senders;

	name.len = MIN(name.len, sizeof(s->programs[0].name));
	for (size_t i = 0; i < s->n_programs; i++)
		if (s->programs[i].len == name.len &&
		    same_bytes(s->programs[i].name, name.at, name.len))
			return &s->programs[i];

	/* When there is no room, the last place is for whoever comes. */
	struct program *p = &s->programs[MIN(s->n_programs, ARRAY_SIZE(s->programs) - 1)];

	s->n_programs += s->n_programs < ARRAY_SIZE(s->programs);
	p->len = name.len;
	p->kind = classify(in, name);
	if (name.len)
		memcpy(p->name, name.at, name.len);
	return p;
}

static enum sender sender_of(struct input *in, const struct record *r)
{
	if (!r->program.len && !r->unit.len)
		return SENDER_UNSTATED;

	const enum sender kind = find_program(in, r->program)->kind;

	if (!r->unit.len || kind == SENDER_SYSTEM || kind == SENDER_FRONT)
		return kind;
	if (in->query->unit) {
		struct span unit = r->unit, wanted = SPAN(in->query->unit);

		return take(&unit, wanted.at) && (!unit.len || span_is(unit, ".service"))
			       ? SENDER_OURS
			       : SENDER_IGNORED;
	}
	return names_llama(r->unit) ? SENDER_OURS : kind;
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
	return !s->crowded && !s->swap_named && !in->query->unit &&
	       (in->ours || span_has(line, "OOM") || span_has(line, "oom-"));
}

static bool looks_ours(struct span line)
{
	static const char *const words[] = {
		"llama_", "llama.cpp",	 "llama-s",	  "ggml",     "gguf",	 "srv  ",
		"slot ",  "print_info:", "load_tensors:", "libllama", "libmtmd", "/server: "};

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

	if (request || e->uptime ||
	    (!(e->rule->flags & COMMON) && e->rule->kind != EV_CHATTER &&
	     (span_has(e->text, "llama_") || span_has(e->text, "ggml")))) {
		find_program(in, in->record.program)->kind = SENDER_OURS;
		return true;
	}
	return !s->named && !s->crowded &&
	       (in->ours || !(e->rule->flags & COMMON) || looks_ours(e->text));
}

static bool accept(struct input *in, enum sender sender, struct span line, const struct event *e)
{
	const unsigned flags = e->rule->flags;

	if (flags & (SYSTEM | FRONT))
		return true;
	if (flags & UNIT)
		return (sender == SENDER_SYSTEM ||
			(sender == SENDER_UNSTATED && span_has(line, ".service"))) &&
		       is_about_our_unit(in, &in->record, line);
	if (sender == SENDER_STRANGER)
		return accept_stranger(in, e);
	return sender == SENDER_OURS || sender == SENDER_UNSTATED;
}

/* Beside a program with llama in its name, another must write like one to be looked at. */
static inline bool is_worth_matching(const struct input *in, enum sender sender, struct span line)
{
	if (sender != SENDER_STRANGER || !in->senders.named)
		return sender != SENDER_IGNORED;
	return is_digit(span_peek(line)) || span_starts(line, "[") || span_starts(line, "llama_") ||
	       span_starts(line, "ggml");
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
	in->has_lines = true;
	in->clock = r->time ?: in->clock;
	if (q->until && in->clock > q->until + WINDOW_SLACK && in->lines_past_window++ >= overrun) {
		in->source->ended = in->cut_short = true;
		return 0;
	}
	/* Lines without a time go by the last that had one. */
	if (wall_time(in->clock) && (in->clock < q->since || (q->until && in->clock > q->until)))
		r->context = true;
	return 1;
}

int input_next(struct input *in, struct matcher *matcher, uint64_t overrun, struct event *ret)
{
	struct record *r = &in->record;

	for (;;) {
		if (!r->text.len || in->source->ended) {
			const int n = in->source->ended ? 0 : next_record(in, overrun);

			if (n <= 0) {
				r->text.len = 0;
				return n;
			}
		}

		const struct span line = r->one_line ? take_bytes(&r->text, r->text.len)
						     : take_until(&r->text, '\n');
		const enum sender sender = sender_of(in, r);
		const bool own = sender == SENDER_OURS || sender == SENDER_UNSTATED;
		const bool found = is_worth_matching(in, sender, line) &&
				   matcher_match(matcher, line, ret) &&
				   accept(in, sender, line, ret);

		if (!in->ours)
			in->ours =
				(found && ret->rule->kind != EV_ERROR) || sender == SENDER_OURS ||
				(own && (in->source->selected || ret->uptime || looks_ours(line)));
		if (!r->context && (own || found)) {
			in->lines++;
			in->cut_lines += is_cut(line) &&
					 (span_has(line, "[INFO] ") || span_has(line, "[WARN] "));
			in->first = in->first ?: r->time;
			in->last = r->time ?: in->last;
		}
		in->senders.crowded |= found && ret->rule->kind == EV_BYSTANDER;
		if (!found || ret->rule->kind <= EV_BYSTANDER)
			continue;
		ret->time = r->time;
		ret->pid += r->pid << 17;
		ret->counts = !r->context;
		ret->source = source_label(in, ret->rule);
		return 1;
	}
}
