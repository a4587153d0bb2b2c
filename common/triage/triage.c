/* Picks the replies of a chat that need a look, and puts their diagnoses together. */
#include "llama/show.h"
#include "triage/turn.h"

#define BAR_COLUMNS 60

struct replies {
	VEC(const struct message *) list;
};

static void replies_done(struct replies *replies)
{
	vec_done(&replies->list);
}

struct finding *triage_cause(struct triage *t, const struct message *reply)
{
	CLEANUP(turn_done) struct turn turn = {0};

	turn_gather(t, reply, &turn);
	return turn_judge(t, &turn);
}

/* Known failures first, and the newest of each kind first. */
static int by_urgency(const void *a, const void *b)
{
	const struct message *x = *(const struct message *const *)a;
	const struct message *y = *(const struct message *const *)b;

	if ((x->fate == FATE_FAILED) != (y->fate == FATE_FAILED))
		return x->fate == FATE_FAILED ? -1 : 1;
	return x->start != y->start ? (x->start > y->start ? -1 : 1) : x > y ? -1 : 1;
}

/* A snapshot lacks the time at which a reply ended, and how one that was still running did. */
static const struct message *best_copy(const struct chat *chat, const struct message *m)
{
	const struct message *live = chat->snapshot ? m->twin : NULL;

	return live && (live->state == m->state || m->state == STATE_UNFINISHED) ? live : m;
}

/* A crash can be stored as a finished reply, so only a token count spares one the look. */
static void pick_replies(const struct chat *chat, struct replies *replies)
{
	const struct message *latest = chat_turn(chat);

	vec_foreach(m, &chat->messages)
		if (m->state != STATE_NONE && (m == latest || !arrived_whole(m)))
			*vec_push(&replies->list) = best_copy(chat, m);
	/* "It keeps failing" includes what has failed since the link was made. */
	for (size_t i = 0; chat->live && i < chat->live->messages.n; i++) {
		const struct message *m = &chat->live->messages.items[i];

		if (m->fate == FATE_FAILED && !m->twin)
			*vec_push(&replies->list) = m;
	}
	vec_sort(&replies->list, by_urgency);
}

static void describe_route(const struct turn *turn, struct diagnosis *d)
{
	const struct message *reply = turn->reply;
	const struct swap_config *config = turn->config;
	const char *const names[] = {reply->model, turn->route.base, turn->route.upstream,
				     turn->model_id};

	array_foreach(name, names)
		if (*name && !strv_contains(&d->route, *name))
			strv_push(&d->route, *name);
	if (turn->model)
		strv_extend(&d->argv, turn->model->argv.items);
	if (reply->selected)
		strv_pushf(&d->notes, "The chat went to %s, although %s was selected.",
			   reply->model, reply->selected);
	if (config && !turn->model && turn->model_id)
		strv_pushf(&d->notes,
			   swap_config_route(config, turn->model_id)
				   ? "%s is served by a peer, whose logs are on its own machine."
				   : "llama-swap's config has no model %s.",
			   turn->model_id);
	if (turn->logs.lines && !turn->request && reply->start)
		strv_pushf(&d->notes, "The log shows no request that began at %s.",
			   FMT_TIME(reply->start));
}

/* For a reply that went well, what hit others in those minutes. */
static void describe_neighbours(const struct turn *turn, struct diagnosis *d)
{
	vec_foreach(f, &turn->logs.report.findings) {
		if ((*f)->severity != STATUS_CRITICAL)
			continue;
		strv_pushf(&d->notes,
			   "The log shows %s at %s, but not for this reply; see llamavet journal.",
			   cause_name((*f)->cause), FMT_CLOCK((*f)->last));
		return;
	}
}

static void describe_memory(const struct turn *turn, const struct finding *cause,
			    struct diagnosis *d)
{
	const struct fleet_entry *entry = &turn->entry;
	const struct llama_estimate *e = turn_arithmetic(turn);

	if (!turn->model || !entry->server)
		return;
	d->estimate = must_exist(cJSON_CreateObject());
	llama_json(d->estimate, entry->server, &entry->estimate, &entry->fixes);
	if (e || (cause && is_gpu_shortage(cause->cause)))
		d->sum = llama_sum(&entry->estimate);
	if (e)
		d->bar = llama_bar(&e->devices[e->tightest].use, e->devices[e->tightest].free,
				   BAR_COLUMNS);
	if (!e || e->verdict == LLAMA_FITS || (cause && is_gpu_shortage(cause->cause)))
		return;
	if (e->verdict == LLAMA_TIGHT)
		strv_pushf(&d->notes,
			   "A full chat leaves only %s MiB of GPU memory; see llamavet vram.",
			   FMT_MIB(e->headroom));
	else if (e->headroom < 0)
		strv_pushf(&d->notes, "A full chat lacks %s MiB of GPU memory; see llamavet vram.",
			   FMT_MIB(-e->headroom));
}

static char *outcome(const struct turn *turn)
{
	const struct message *reply = turn->reply;

	if (reply->fate == FATE_STOPPED ||
	    (turn->request && turn->request->how == LOGS_CLIENT_LEFT))
		return xasprintf("nothing failed: the user stopped the reply");
	if (reply->fate == FATE_RUNNING)
		return xasprintf("nothing has failed so far: the reply may still be running");
	if (reply->state == STATE_TRUNCATED_LENGTH)
		return xasprintf("nothing failed: the reply ended at its limit, max_tokens");
	if (arrived_whole(reply) || turn->request)
		return xasprintf("nothing failed: the reply arrived whole");
	return xasprintf("the chat shows no failure, but only the logs could show a crash");
}

static void details_done(struct diagnosis *d)
{
	vec_foreach(e, &d->timeline) {
		free(e->source);
		free(e->text);
	}
	vec_foreach(s, &d->ruled_out)
		free(s->fact);
	vec_done(&d->timeline);
	vec_done(&d->ruled_out);
	strv_done(&d->route);
	strv_done(&d->argv);
	strv_done(&d->notes);
	free(d->outcome);
	free(d->message_id);
	free(d->sum);
	free(d->bar);
	free(d->diff);
	cJSON_Delete(d->estimate);
	cJSON_Delete(d->replay);
	*d = (struct diagnosis){.report = d->report, .chat_id = d->chat_id};
}

static void describe(const struct turn *turn, struct finding *cause, struct diagnosis *d)
{
	details_done(d);
	d->message_id = xstrdup(turn->reply->id);
	d->outcome = outcome(turn);
	describe_route(turn, d);
	if (!cause)
		describe_neighbours(turn, d);
	describe_memory(turn, cause, d);
	turn_timeline(turn, cause, d);
	turn_suspects(turn, cause, d);
	turn_remedy(turn, cause, d);

	const struct evidence *stored = vec_last(&d->timeline);

	if (cause && stored)
		finding_evidence(cause, stored->source, stored->time, "%s", stored->text);
}

/* What made the turn slow without making it fail. */
static void add_slowdowns(const struct turn *turn, struct report *slowdowns)
{
	vec_foreach(item, &turn->logs.report.findings) {
		const struct finding *f = *item;
		const struct logs_request *r = turn->request;
		const bool on_cpu =
			f->cause == CAUSE_CPU_FALLBACK && streq(f->model, turn->model_id);
		const bool thrashing = f->cause == CAUSE_SWAP_THRASH && r && r->end >= f->first &&
				       r->end - r->duration <= f->last;

		if ((on_cpu || thrashing) && !report_find(slowdowns, f->cause, NULL))
			report_take(slowdowns, finding_copy(f));
	}
}

static enum status severity(const struct message *reply, const struct finding *f)
{
	if (reply->state == STATE_SUSPECT_CUT)
		return f->confidence == CONFIDENCE_POSSIBLE ? STATUS_WARNING : f->severity;
	/* Whatever the cause, someone went without an answer. */
	return reply->fate == FATE_FAILED ? STATUS_CRITICAL : f->severity;
}

/* Returns whether the diagnosis is now about this reply. */
static bool examine(struct triage *t, const struct message *reply, struct report *slowdowns,
		    struct diagnosis *d)
{
	CLEANUP(turn_done) struct turn turn = {0};

	turn_gather(t, reply, &turn);
	add_slowdowns(&turn, slowdowns);

	struct finding *f = turn_judge(t, &turn);
	struct finding *same = f ? report_find(&d->report, f->cause, f->model) : NULL;

	if (same) {
		same->count++;
		finding_seen(same, f->first);
		finding_free(f);
		return false;
	}
	if (f)
		report_take(&d->report, f)->severity = severity(reply, f);
	/* Only the log that was named could have shown a crash under this reply. */
	else if (t->sources.logs && turn.logs_failed)
		d->report.undecided |= reply->fate == FATE_FINE && !arrived_whole(reply);
	report_sort(&d->report);
	if (d->message_id && (!f || f != d->report.findings.items[0]))
		return false;
	describe(&turn, f, d);
	return true;
}

static int choose_replies(const struct chat *chat, const char *message, struct replies *replies,
			  struct error *err)
{
	if (!message) {
		pick_replies(chat, replies);
		return replies->list.n ? 0 : error_set(err, -ENOENT, "the chat holds no reply");
	}

	const struct message *m =
		chat_message(chat, message)
			?: (chat->live ? chat_message(chat->live, message) : NULL);

	if (!m || m->state == STATE_NONE)
		return error_set(err, -ENOENT,
				 "the chat has no reply '%s'; llamavet chat lists them", message);
	*vec_push(&replies->list) = best_copy(chat, m);
	return 0;
}

int triage_chat(struct triage *t, const struct chat *chat, const char *message, bool replay,
		struct diagnosis *ret, struct error *err)
{
	CLEANUP(replies_done) struct replies replies = {0};
	CLEANUP(report_done) struct report slowdowns = {0};
	const struct message *subject = NULL;
	size_t skipped = 0;
	const int r = choose_replies(chat, message, &replies, err);

	if (r < 0)
		return r;
	*ret = (struct diagnosis){.chat_id = xstrdup(chat->id)};
	for (size_t i = 0; i < replies.list.n; i++) {
		const struct message *reply = replies.list.items[i];

		if (i >= TRIAGE_MAX_TURNS)
			skipped += reply->fate == FATE_FAILED;
		else if (examine(t, reply, &slowdowns, ret))
			subject = reply;
	}
	if (skipped)
		strv_pushf(&ret->notes, "%zu older failure%s not examined; --message ID picks one.",
			   skipped, skipped == 1 ? " was" : "s were");
	vec_foreach(damage, &chat->damage)
		strv_push(&ret->notes, *damage);
	if (replay && subject)
		triage_replay(t, chat_message(chat, subject->id) == subject ? chat : chat->live,
			      subject, ret);
	vec_foreach(f, &slowdowns.findings)
		if (!report_find(&ret->report, (*f)->cause, NULL))
			report_take(&ret->report, finding_copy(*f));
	report_merge(&ret->report, &t->unread);
	return 0;
}

void diagnosis_done(struct diagnosis *d)
{
	details_done(d);
	report_done(&d->report);
	free(d->chat_id);
}
