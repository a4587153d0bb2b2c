/* Opens the inputs, merges their events by time, and leads each through its site to the judge. */
#include "base/interrupt.h"
#include "logs/input.h"
#include "logs/judge.h"
#include "logs/stamp.h"
#include "logs/track.h"

/* Begins a position; one of another version is not followed. */
#define POSITION_VERSION "1 "
#define HOSTS_MAX 64
/* When a site holds this many facts of a kind, the older half is judged. */
#define LIVES_MAX 160
#define FAULTS_MAX 256
#define REQUESTS_MAX 512
#define KEPT_REQUESTS_MAX 4096
/* To tie output to it from the end, a log is read this far past the window. */
#define OVERRUN_LINES 30000
/* The lines of one happening have all arrived after this. */
#define SETTLE_TICKS 12
#define TICK (250 * MSEC)

struct feed {
	struct input input;
	struct site *site; /* of its last event */
	struct event event;
	bool waiting; /* event has not been handled */
	bool failed;
	const struct logs_history *history;
};

struct scan {
	const struct logs_query *query;
	struct logs_result result;
	struct judge judge;
	struct matcher *matcher;
	VEC(struct feed) feeds;
	VEC(struct site *) sites;
	size_t hosts;
	uint64_t seq;
	uint64_t overrun;
};

static void scan_done(struct scan *s)
{
	CLEANUP(report_done) struct report unused = {0};

	fold_finish(&s->judge, false, &unused);
	vec_foreach(feed, &s->feeds)
		feed->input.source->free(feed->input.source);
	vec_foreach(site, &s->sites)
		site_free(*site);
	vec_done(&s->feeds);
	vec_done(&s->sites);
	matcher_free(s->matcher);
	logs_result_done(&s->result);
}

/* Takes over the sources that an attempt to open has made, or notes why it made none. */
static void add_feeds(struct scan *s, struct sources *opened, const char *name,
		      const struct error *problem)
{
	if (!opened->n)
		report_unread(&s->result.report, streq(name, "-") ? "standard input" : name, "%s",
			      problem->message);
	vec_foreach(source, opened) {
		vec_push(&s->feeds)->input = (struct input){.source = *source, .query = s->query};
		s->overrun = (*source)->timed ? s->overrun : OVERRUN_LINES;
	}
	vec_done(opened);
}

static void open_files(struct scan *s, struct source_options *options)
{
	CLEANUP(strv_done) struct strv journal_files = {0};
	struct sources opened = {0};
	struct error problem;

	for (char *const *path = s->query->files; path && *path; path++) {
		switch (source_kind(*path)) {
		case SOURCE_JOURNAL_FILE: /* rotated files are one journal */
			strv_push(&journal_files, *path);
			continue;
		case SOURCE_JOURNAL_FOLDER:
			source_open_journal(&opened, &(struct strv){(char *[]){*path, NULL}, 1},
					    options, &problem);
			break;
		default:
			source_open_text(&opened, *path, options, &problem);
		}
		add_feeds(s, &opened, *path, &problem);
	}
	if (journal_files.n) {
		source_open_journal(&opened, &journal_files, options, &problem);
		add_feeds(s, &opened, journal_files.items[0], &problem);
	}
}

static int fail_unread(const struct scan *s, struct error *err)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};

	vec_foreach(u, &s->result.report.unread) {
		strbuf_separate(&text, "; ");
		strbuf_printf(&text, "%s: %s", u->source, u->reason);
	}
	return error_set(err, -ENODATA, "%s", text.len ? text.data : "there is no log to read");
}

static int scan_open(struct scan *s, const struct logs_query *q, bool follow, struct error *err)
{
	struct source_options options = {q, follow, SPAN(q->resume ?: "")};
	struct sources opened = {0};
	struct error problem;

	*s = (struct scan){.query = q, .judge = {q, &s->result, .following = follow}};
	if (!take(&options.resume, POSITION_VERSION))
		options.resume.len = 0;
	if (q->journal) {
		source_open_journal(&opened, &(struct strv){0}, &options, &problem);
		add_feeds(s, &opened, "journal", &problem);
	}
	open_files(s, &options);
	for (size_t i = 0; i < q->n_histories; i++) {
		const size_t place = s->feeds.n;

		source_open_history(&opened, &q->histories[i], &problem);
		add_feeds(s, &opened, "history", &problem);
		if (place < s->feeds.n)
			s->feeds.items[place].history = &q->histories[i];
	}
	vec_foreach(feed, &s->feeds)
		s->judge.hide_untied |= feed->input.source->timed &&
					(q->since || q->until || q->boot || q->last || q->resume);
	s->matcher = matcher_new();
	return s->feeds.n ? 0 : fail_unread(s, err);
}

static struct site *site_new(struct scan *s, bool timed)
{
	struct site *site = xcalloc(1, sizeof(*site));

	site->timed = timed;
	*vec_push(&s->sites) = site;
	return site;
}

/* An input without clock times is a site of its own. A line that names no host joins the first. */
static struct site *site_of(struct scan *s, struct feed *feed)
{
	struct span host = feed->input.record.host;

	if (!feed->input.source->timed && !feed->site) {
		struct site *site = site_new(s, false);

		site->live = feed->history;
		site->model = feed->history ? feed->history->model : NULL;
		return site;
	}
	host.len = MIN(host.len, sizeof(feed->site->host) - 1);
	if (feed->site &&
	    (!feed->site->timed || !host.len ||
	     (!feed->site->host[host.len] && same_bytes(host.at, feed->site->host, host.len))))
		return feed->site;

	struct site *found = NULL;

	vec_foreach(site, &s->sites)
		if ((*site)->timed && !found &&
		    (!host.len || !*(*site)->host || span_is(host, (*site)->host)))
			found = *site;
	if (!found && s->hosts == HOSTS_MAX)
		return NULL;
	found = found ?: site_new(s, true);
	if (host.len && !*found->host) {
		span_copy(found->host, host);
		s->hosts++;
	}
	return found;
}

static void make_room(struct scan *s, struct site *site)
{
	uint64_t horizon;

	if (site->requests.n >= (s->query->keep ? KEPT_REQUESTS_MAX : REQUESTS_MAX))
		horizon = site->requests.items[site->requests.n / 2].line.at.seq;
	else if (site->faults.n >= FAULTS_MAX)
		horizon = site->faults.items[site->faults.n / 2].claim.line.at.seq;
	else if (site->lives.n >= site->lives_after_judging + LIVES_MAX / 2 &&
		 site->lives.n >= LIVES_MAX)
		horizon = site->lives.items[site->lives.n - LIVES_MAX / 2]->start.seq;
	else
		return;
	judge_site(&s->judge, site, horizon, PASS_MAKE_ROOM);
	site->lives_after_judging = site->lives.n;
}

static void count_request(struct scan *s, struct site *site, const struct event *e)
{
	bool counted;
	struct life *life = track_request(site, e, s->query->keep, &counted);

	if (counted && e->counts && !judge_hides(&s->judge, site))
		totals_of(&s->judge, site, life)->requests++;
}

static void track(struct scan *s, struct site *site, struct event *e)
{
	const enum event_kind kind = e->rule->kind;

	site->proxied |= kind < EV_UNIT_DIED && !(e->rule->flags & UNIT);
	if (kind == EV_REQUEST) {
		count_request(s, site, e);
	} else if (kind == EV_STATUS) {
		track_status(site, e);
	} else if (kind == EV_MARK) {
		track_mark(site, e, e->rule->mark, e->model.len ? named_life(site, e) : NULL);
	} else if (kind == EV_OUTER_FAULT) {
		site->stale_config |= e->rule->cause == CAUSE_CONFIG_ERROR;
		fault_add(site, e, NULL);
	} else if (kind < EV_FAULT) {
		track_proxy(site, e);
	} else {
		s->result.server_output |= site->proxied;
		track_server(site, e);
		if (kind == EV_SERVED && !site->proxied)
			count_request(s, site, e);
	}
	site->last = (struct moment){e->seq, e->time ?: site->last.time};
	make_room(s, site);
}

static void advance(struct scan *s, struct feed *feed)
{
	const int r = input_next(&feed->input, s->matcher, s->overrun, &feed->event);

	feed->waiting = r > 0;
	if (r < 0) {
		report_unread(&s->result.report, feed->input.source->name, "cannot read: %s",
			      strerror(-r));
		feed->failed = feed->input.source->ended = true;
	}
}

/* Handles every event that there is for now, the earliest first. */
static int drain(struct scan *s, struct error *err)
{
	vec_foreach(feed, &s->feeds)
		advance(s, feed);
	for (;;) {
		struct feed *next = NULL;

		vec_foreach(feed, &s->feeds)
			if (feed->waiting && (!next || feed->input.clock < next->input.clock))
				next = feed;
		if (!next)
			return 0;
		next->site = site_of(s, next);
		if (!next->site)
			return error_set(err, -E2BIG,
					 "%s has lines of more than %d hosts; read fewer at a time",
					 next->input.source->name, HOSTS_MAX);
		next->event.seq = ++s->seq;
		track(s, next->site, &next->event);
		advance(s, next);
	}
}

static void sum_up_inputs(struct scan *s)
{
	struct logs_result *result = &s->result;
	CLEANUP(strbuf_done) struct strbuf position = {0};

	strbuf_puts(&position, POSITION_VERSION);
	vec_foreach(feed, &s->feeds) {
		const struct input *in = &feed->input;

		in->source->position(in->source, &position);
		strbuf_putc(&position, ' ');
		if (!in->ours)
			continue;
		result->lines += in->lines;
		result->cut_lines += in->cut_lines;
		if (wall_time(in->first))
			result->first = result->first ? MIN(result->first, in->first) : in->first;
		result->last = MAX(result->last, wall_time(in->last));
	}
	result->position = xstrdup(strip(position.data));
}

/* Beside a proper log, an empty file or a quiet kernel is nothing to mention. */
static int check_inputs(struct scan *s, struct error *err)
{
	bool any = false;

	vec_foreach(feed, &s->feeds)
		any |= feed->input.ours || feed->input.source->selected;
	vec_foreach(feed, &s->feeds) {
		const struct input *in = &feed->input;

		if (in->ours || in->source->selected || feed->failed ||
		    (any && (!in->has_lines || feed->history || in->source->label)))
			continue;
		report_unread(&s->result.report, in->source->name, "%s%s",
			      !in->has_lines ? "it is empty"
			      : s->query->unit && in->source->label
				      ? "it has no lines of the unit "
				      : "it has no lines of llama-swap or llama-server",
			      in->has_lines && s->query->unit && in->source->label ? s->query->unit
										   : "");
	}
	return any ? 0 : fail_unread(s, err);
}

static void tie_all(struct scan *s)
{
	struct tie_window window = {s->judge.hide_untied, s->result.first, s->result.last, true};

	vec_foreach(feed, &s->feeds)
		window.read_to_end &= !feed->input.cut_short;
	vec_foreach(output, &s->sites)
		vec_foreach(proxy, &s->sites)
			if (site_is_untied(*output) && (*proxy)->proxied)
				tie_output(*output, *proxy, &window);
}

static void judge_all(struct scan *s, uint64_t horizon, enum pass pass)
{
	if (pass == PASS_FINAL)
		tie_all(s);
	vec_foreach(site, &s->sites)
		judge_site(&s->judge, *site, horizon, pass);
	fold_finish(&s->judge, s->hosts > 1, &s->result.report);
}

int logs_scan(const struct logs_query *query, struct logs_result *ret, struct error *err)
{
	CLEANUP(scan_done) struct scan s = {0};
	int r = scan_open(&s, query, false, err);

	if (r == 0)
		r = drain(&s, err);
	if (r == 0)
		r = check_inputs(&s, err);
	if (r < 0)
		return r;
	sum_up_inputs(&s);
	judge_all(&s, UINT64_MAX, PASS_FINAL);
	totals_finish(&s.judge, s.hosts > 1);
	*ret = TAKE(s.result);
	return 0;
}

int logs_follow(const struct logs_query *query, bool (*found)(const struct finding *f, void *arg),
		void *arg, struct error *err)
{
	CLEANUP(scan_done) struct scan s = {0};
	uint64_t seq_at[SETTLE_TICKS] = {0};
	int r = scan_open(&s, query, true, err);
	bool more = true;

	for (size_t tick = 0; r == 0 && more; tick = (tick + 1) % SETTLE_TICKS) {
		r = drain(&s, err);
		if (r == 0 &&
		    s.result.report.unread.n) /* nobody would see it in a list at the end */
			r = fail_unread(&s, err);
		more = false;
		vec_foreach(feed, &s.feeds)
			more |= !feed->input.source->ended && !interrupted();
		judge_all(&s, more ? seq_at[tick] : UINT64_MAX, more ? PASS_SETTLED : PASS_FINAL);
		seq_at[tick] = s.seq;
		vec_foreach(f, &s.result.report.findings)
			more &= found(*f, arg);
		report_done(&s.result.report);
		if (more)
			clock_sleep(TICK);
	}
	return r == 0 && !interrupted() && !s.seq ? check_inputs(&s, err) : r;
}
