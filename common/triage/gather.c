/* Collects the facts about one reply: its model, the logs around it, and llama-server's output. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "triage/turn.h"

/* The logs are read this far around a reply, and only if that finds no request, farther. */
#define NEAR_BEFORE (2 * MINUTE)
#define NEAR_AFTER MINUTE
#define NEAR_LENGTH (6 * MINUTE)
#define FAR_BEFORE (30 * MINUTE)
#define FAR_AFTER (2 * HOUR)
/* How much of their end is searched for an earlier process that could have printed the output. */
#define RIVAL_LINES 3000

#define PIPE_LIMIT (256 * MIB)

void triage_unread(struct triage *t, const char *source, const char *reason)
{
	vec_foreach(known, &t->unread.unread)
		if (streq(known->source, source))
			return;
	report_unread(&t->unread, source, "%s", reason);
}

static int copy_pipe(const char *path, int to, struct error *err)
{
	CLEANUP(closep) int from = file_open(path, err);
	char chunk[64 * KIB];

	if (from < 0)
		return from;
	for (int64_t total = 0; total <= PIPE_LIMIT;) {
		const ssize_t got = read(from, chunk, sizeof(chunk));

		if (got < 0 || write_all(to, chunk, (size_t)got) < 0)
			return error_errno(err, "cannot read the pipe");
		if (!got)
			return 0;
		total += got;
	}
	return error_set(err, -EFBIG, "a log from a pipe may be at most %s; give it as a file",
			 FMT_BYTES(PIPE_LIMIT));
}

/* Each reply reads the logs anew, which a pipe does not allow. */
static void add_log(struct triage *t, const char *path)
{
	struct error err;
	struct stat st;

	if (!streq(path, "-") && (stat(path, &st) < 0 || !S_ISFIFO(st.st_mode))) {
		strv_push(&t->logs, path);
		return;
	}

	const int copy = *vec_push(&t->copies) = memfd_create("log", MFD_CLOEXEC);

	if (copy_pipe(path, copy, &err) < 0)
		triage_unread(t, path, err.message);
	else
		strv_pushf(&t->logs, "/proc/self/fd/%d", copy);
}

struct triage *triage_new(const struct triage_sources *sources)
{
	struct triage *t = xcalloc(1, sizeof(*t));

	t->sources = *sources;
	for (char *const *path = sources->logs; path && *path; path++)
		add_log(t, *path);
	if (!sources->swap->config)
		triage_unread(t, "config", sources->swap->config_error.message);
	return t;
}

void triage_free(struct triage *t)
{
	if (!t)
		return;
	vec_foreach(fd, &t->copies)
		closep(fd);
	vec_done(&t->copies);
	strv_done(&t->logs);
	report_done(&t->unread);
	free(t->remembered.model);
	free(t->remembered.output);
	llama_shelf_done(&t->shelf);
	free(t);
}

static void find_model(struct triage *t, struct turn *turn)
{
	const char *name = turn->reply->model;
	struct error err;

	if (name && route_find(t->sources.webui, name, &turn->route, &err) < 0)
		triage_unread(t, "Open WebUI's settings", err.message);
	name = turn->route.upstream ?: name;
	if (turn->config && name)
		turn->model = swap_config_model(turn->config, name);
	/* A prefix is still in the name if its connection is gone, or is closed to the token. */
	if (turn->config && name && !turn->model && !turn->route.url && strchr(name, '.'))
		turn->model = swap_config_model(turn->config, strchr(name, '.') + 1);
	turn->model_id = turn->model ? turn->model->id : name;
}

/* Saved logs may be another machine's, so beside them only a llama-swap that was named is asked. */
static bool may_ask_swap(const struct triage *t)
{
	return t->sources.swap->api.url &&
	       (!t->sources.logs || t->sources.settings->value[SETTING_SWAP_URL]);
}

static void fetch_output(struct triage *t, const char *model)
{
	struct memory_of_model *m = &t->remembered;
	const struct swap *swap = t->sources.swap;
	struct error err;

	if (streq(m->model, model))
		return;
	str_set(&m->model, xstrdup(model));
	str_set(&m->output, NULL);
	if (!may_ask_swap(t)) {
		if (!t->sources.logs)
			triage_unread(t, "llama-server's output", swap->api_error.message);
	} else if (model &&
		   swap_log_history(&swap->api, model, &m->output, &m->output_size, &err) < 0) {
		triage_unread(t, "llama-server's output", err.message);
	}
}

/* All the logs that there are, with history as room for llama-swap's memory. */
static struct logs_query all_logs(const struct triage *t, struct logs_history *history)
{
	const struct memory_of_model *m = &t->remembered;
	const struct settings *settings = t->sources.settings;
	const char *unit = settings->value[SETTING_UNIT] ?: t->sources.swap->service.unit;

	*history = (struct logs_history){m->model, m->output, m->output_size};
	return (struct logs_query){
		.files = t->logs.items,
		.journal = !t->sources.logs && (unit || settings_may_discover(settings)),
		.unit = unit,
		.histories = history,
		.n_histories = !isempty(m->output),
		.keep = true,
	};
}

static int scan(struct triage *t, struct turn *turn, usec_t since, usec_t until, struct error *err)
{
	struct logs_history history;
	struct logs_query query = all_logs(t, &history);

	if (turn->reply->start) {
		query.since = since;
		query.until = until;
	}
	if (!query.files && !query.journal)
		triage_unread(t, "journal", "discovery is off; give --unit NAME or --log FILE");
	if (!query.files && !query.journal && !query.n_histories)
		return 0;
	logs_result_done(&turn->logs);

	const int r = logs_scan(&query, &turn->logs, err);

	vec_foreach(u, &turn->logs.report.unread)
		triage_unread(t, u->source, u->reason);
	turn->logs_timed = turn->logs.last != 0;
	turn_match(turn);
	return r;
}

static void read_logs(struct triage *t, struct turn *turn)
{
	const struct message *reply = turn->reply;
	const usec_t start = reply->start;
	const usec_t end = MAX(start + NEAR_LENGTH, reply->end_kind >= END_NEAR ? reply->end : 0);
	struct error err;
	int r = scan(t, turn, start - NEAR_BEFORE, MIN(end, start + FAR_AFTER) + NEAR_AFTER, &err);

	if (r == 0 && !turn->request && start)
		r = scan(t, turn, start - FAR_BEFORE, start + FAR_AFTER, &err);
	turn->logs_failed = r < 0;
	if (r < 0 && !turn->logs.report.unread.n)
		triage_unread(t, t->sources.logs ? "log" : "journal", err.message);
}

/* Output that fits this process alone within minutes may still be that of yesterday's. */
static void check_tie(const struct triage *t, struct turn *turn)
{
	CLEANUP(logs_result_done) struct logs_result wider = {0};
	struct logs_history history;
	struct logs_query query = all_logs(t, &history);

	if (!has_server_output(turn) || turn->logs.server_output || !turn->life->end ||
	    !turn->request->finding || is_reasonless(turn->request->finding->cause))
		return;
	query.last = RIVAL_LINES;
	if (logs_scan(&query, &wider, NULL) < 0)
		return;
	vec_foreach(life, &wider.lives)
		if ((*life)->end == turn->life->end && streq((*life)->model, turn->life->model))
			turn->request_certain &= (*life)->tie == LOGS_TIED;
}

/* Without its log, llama-swap's list of requests still tells when this one ended, and how. */
static void read_activity(struct triage *t, struct turn *turn)
{
	CLEANUP(swap_activity_done) struct swap_activity activity = {0};

	if (turn->request || turn->logs_timed || !may_ask_swap(t) || !turn->model_id ||
	    swap_list_activity(&t->sources.swap->api, turn->model_id, &activity, NULL) < 0)
		return;
	for (size_t i = activity.requests.n; i-- > 0;) {
		const struct swap_request *from = &activity.requests.items[i];

		*vec_push(&turn->logs.requests) = (struct logs_request){
			.end = from->end + SEC / 2,
			.duration = from->duration,
			.status = from->status,
		};
	}
	turn_match(turn);
}

void turn_gather(struct triage *t, const struct message *reply, struct turn *ret)
{
	*ret = (struct turn){
		.reply = reply,
		.reading = message_reading(reply),
		.config = t->sources.swap->config,
		.browser_clock = t->sources.webui->generation < GENERATION_0_9,
	};
	find_model(t, ret);
	fetch_output(t, ret->model_id);
	ret->handed_over = t->sources.logs && !t->remembered.output;
	read_logs(t, ret);
	check_tie(t, ret);
	read_activity(t, ret);
	turn_estimate(t, ret);
}

void turn_done(struct turn *turn)
{
	if (turn->model)
		fleet_entry_done(&turn->entry);
	gpu_set_done(&turn->gpus);
	logs_result_done(&turn->logs);
	route_done(&turn->route);
}
