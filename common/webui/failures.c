/* Searches all chats for failed replies. */
#include "sql.h"
#include "webui/decode.h"
#include "webui/judge.h"
#include "webui/route.h"
#include "webui/scan.h"

static int is_wanted_model(struct scan *scan, const char *model, struct error *err)
{
	CLEANUP(route_done) struct route route = {0};
	const char *wanted = scan->query->model;

	if (!wanted || streq(model, wanted) || (model && strv_contains(&scan->wanted, model)))
		return 1;
	if (!model || strv_contains(&scan->unwanted, model))
		return 0;

	const int r = route_find(scan->w, model, &route, err);
	const bool leads_there = streq(route.base, wanted) || streq(route.upstream, wanted);

	strv_push(leads_there ? &scan->wanted : &scan->unwanted, model);
	return r ?: leads_there;
}

int scan_wants(struct scan *scan, const char *model, usec_t start, struct error *err)
{
	if (start < scan->since || (scan->query->until && start > scan->query->until))
		return 0;
	return is_wanted_model(scan, model, err);
}

static void list_done(struct failures *failures)
{
	vec_foreach(f, &failures->list) {
		free(f->chat_id);
		message_done(&f->reply);
	}
	vec_done(&failures->list);
}

static void note_running(struct failures *found, usec_t start)
{
	if (start && (!found->running_since || start < found->running_since))
		found->running_since = start;
}

void scan_merge(struct scan *scan, struct failures *more)
{
	struct failures *found = scan->found;

	vec_foreach(f, &more->list)
		*vec_push(&found->list) = *f;
	vec_done(&more->list);
	rates_merge(&found->rates, &more->rates);
	strv_extend(&found->damage, more->damage.items);
	note_running(found, more->running_since);
}

void scan_add(struct scan *scan, const char *chat_id, struct message *m)
{
	struct failures *found = scan->found;

	rates_add(&found->rates, m->model, m->start, m->fate == FATE_FAILED);
	if (m->fate == FATE_RUNNING)
		note_running(found, m->start);
	if (m->fate != FATE_FAILED)
		return;
	if (scan->query->reach == REACH_LATEST) {
		/* Replies come the latest first, so the first of those in one second stays. */
		if (found->list.n && m->start <= scan->since)
			return;
		list_done(found);
		scan->since = m->start;
	}

	struct failure *f = vec_push(&found->list);

	*f = (struct failure){.chat_id = xstrdup(chat_id), .reply = TAKE(*m)};
	f->reply.json = NULL;
	f->reply.parent = f->reply.child = f->reply.sibling = NULL;
}

void scan_damage(struct scan *scan, const char *chat_id, const char *what)
{
	AUTOFREE char *prefix = xasprintf("chat %s: ", chat_id);
	char **last = vec_last(&scan->found->damage);

	if (!last || !startswith(*last, prefix))
		strv_pushf(&scan->found->damage, "%s%s", prefix, what);
}

int scan_chat(struct scan *scan, const char *chat_id, const char *only_id, struct error *err)
{
	CLEANUP(chat_freep) struct chat *chat = NULL;
	struct error reason;
	int r = chat_read(scan->w, chat_id, &chat, &reason);

	if (r < 0 && !is_chat_error(r))
		return error_set(err, r, "%s", reason.message);
	scan->unknown_layouts += r == -ENODATA;
	if (r == -EBADMSG || r == -EFBIG)
		strv_push(&scan->found->damage, reason.message);
	if (r < 0)
		return 0;
	if (chat->damage.n)
		scan_damage(scan, chat_id, chat->damage.items[0]);
	r = judge_counts(scan->w, chat, err);
	vec_foreach(m, &chat->messages) {
		if (r < 0 || m->state == STATE_NONE || (only_id && !streq(m->id, only_id)))
			continue;
		r = scan_wants(scan, m->model, m->start, err);
		if (r > 0)
			scan_add(scan, chat_id, m);
	}
	return MIN(r, 0);
}

/* The ids come first, so that no lock is held while the chats are parsed. */
static int scan_listed(struct scan *scan, usec_t since, int64_t limit, struct error *err)
{
	CLEANUP(strv_done) struct strv ids = {0};
	int r = scan->w->source->list(scan->w, since, limit, &ids, err);

	vec_foreach(id, &ids) {
		r = r ?: scan_chat(scan, *id, NULL, err);
		if (limit != INT64_MAX && scan->found->list.n)
			break;
	}
	return r;
}

static int scan_chats(struct scan *scan, struct error *err)
{
	int r = 0;

	/* A first failure leaves only the chats written since to look through. */
	if (scan->query->reach == REACH_LATEST)
		r = scan_listed(scan, scan->since, scan->w->source->quick_chats, err);
	return r ?: scan_listed(scan, scan->since, INT64_MAX, err);
}

static int has_many_rows(struct db *db, struct error *err)
{
	AUTOQUERY struct query *q = NULL;

	return db_query(db, sql_webui_many_messages, NULL, &q, err) ?: query_step(q, err);
}

/* A small database is read chat by chat, which also finds damage in chats that did not fail. */
static int scan_all(struct scan *scan, struct error *err)
{
	if (!has_reply_rows(scan->w))
		return scan_chats(scan, err);

	const int r = scan->query->reach == REACH_ALL ? has_many_rows(scan->w->db, err) : 1;

	if (r == 0)
		return scan_listed(scan, 0, INT64_MAX, err);
	return r < 0 ? r : scan_rows(scan, err);
}

static int compare_starts(const void *a, const void *b)
{
	const struct message *x = &((const struct failure *)a)->reply;
	const struct message *y = &((const struct failure *)b)->reply;

	return (x->start > y->start) - (x->start < y->start) ?: strcmp(x->id, y->id);
}

void scan_done(struct scan *scan)
{
	strv_done(&scan->wanted);
	strv_done(&scan->unwanted);
}

int failures_find(struct webui *w, const struct failure_query *query, struct failures *ret,
		  struct error *err)
{
	CLEANUP(failures_done) struct failures found = {0};
	CLEANUP(scan_done)
	struct scan scan = {.w = w, .query = query, .found = &found, .since = query->since};

	w->memo->thorough = query->reach == REACH_ALL && (w->db || !query->since);

	const int r = webui_protect_keys(w, err) ?: scan_all(&scan, err);

	if (r < 0)
		return r;
	if (scan.unknown_layouts && !found.rates.tally.replies && !query->since && !query->until &&
	    !query->model)
		return error_set(err, -EPROTO,
				 "no chat in %s has its messages in any place that llamavet knows",
				 w->name);
	found.own_chats_only = w->memo->own_chats_only;
	vec_sort(&found.list, compare_starts);
	rates_finish(&found.rates);
	*ret = TAKE(found);
	return 0;
}

void failures_done(struct failures *failures)
{
	list_done(failures);
	rates_done(&failures->rates);
	strv_done(&failures->damage);
}
