/* Ties a failed exchange, which shows a symptom, to the log lines that name the cause. */
#include "replay/aftermath.h"

#include "logs/live.h"

/* The journal gets a request's lines a moment after its client has the answer. */
#define LOG_DELAY (300 * MSEC)
/* How far the log's times of a request may be from ours. */
#define TOLERANCE (1 * SEC)
#define LAST_LINES 4

struct aftermath {
	const struct site *site;
	enum hop_kind hop;
	const struct exchange *x;
	const char *model; /* llama-swap's id, or NULL */
	char *output;	   /* what the model's server has printed, or NULL */
	size_t output_len;
	struct logs_result logs;
};

static void aftermath_done(struct aftermath *a)
{
	logs_result_done(&a->logs);
	free(a->output);
}

static void read_logs(struct aftermath *a, char *const *files, struct report *report)
{
	struct logs_query query = {.since = a->x->started - TOLERANCE, .keep = true};
	struct swap_api api = a->site->swap.api;
	struct error err = {0};
	int r;

	if (files || a->site->swap.service.unit || a->site->settings->value[SETTING_UNIT])
		clock_sleep(LOG_DELAY);
	api.timeout = SWAP_GLANCE;
	if (api.url && a->model)
		swap_log_history(&api, a->model, &a->output, &a->output_len, NULL);

	const struct logs_history history = {a->model, a->output, a->output_len};

	if (files) {
		query.files = files;
		query.histories = &history;
		query.n_histories = a->output != NULL;
		r = logs_scan(&query, &a->logs, &err);
	} else {
		r = logs_scan_live(a->site->settings, &query, &a->logs, &err);
	}
	if (r < 0)
		report_unread(report, "logs", "%s", err.message);
	vec_foreach(unread, &a->logs.report.unread)
		report_unread(report, unread->source, "%s", unread->reason);
}

/* Without clock times, only the last request can be ours, and only if it looks the same. */
static usec_t distance_to(const struct aftermath *a, const struct logs_request *request)
{
	const usec_t longer = request->duration - a->x->duration;
	const usec_t later = request->end - a->x->started - a->x->duration;

	if (request->end)
		return MAX(llabs(later), llabs(later - longer));
	return request == vec_last(&a->logs.requests) && a->hop <= HOP_SWAP &&
			       request->status == a->x->http_status
		       ? llabs(longer)
		       : TOLERANCE;
}

/* Of the logged requests that ended badly, the one whose start and end are nearest to ours. */
static const struct finding *finding_of_request(const struct aftermath *a)
{
	const struct finding *found = NULL;
	usec_t nearest = TOLERANCE;

	vec_foreach(request, &a->logs.requests)
		if (request->finding && distance_to(a, request) < nearest) {
			nearest = distance_to(a, request);
			found = request->finding;
		}
	return found;
}

/* Whether the cause says no more than that the server did not come up, or went away. */
static bool is_silent_death(enum cause cause)
{
	return cause == CAUSE_START_FAILED || cause == CAUSE_HEALTH_CHECK_TIMEOUT ||
	       cause == CAUSE_UPSTREAM_CRASH || cause == CAUSE_STREAM_CUT;
}

/* For a request that llama-swap did not log: the end of the model's newest process. */
static const struct finding *finding_of_process(const struct aftermath *a)
{
	const struct logs_life *newest = NULL;

	vec_foreach(life, &a->logs.lives)
		if (streq((*life)->model, a->model))
			newest = *life;
	if (!newest || (newest->how != LOGS_DIED && newest->how != LOGS_NEVER_READY))
		return NULL;
	return !newest->end || newest->end >= a->x->started ? newest->finding : NULL;
}

static const struct finding *find_logged(const struct aftermath *a, enum cause own)
{
	const struct finding *f = finding_of_request(a);

	if (!f && is_silent_death(own))
		f = finding_of_process(a);
	/* When we leave at our own limit, the logs see a client's timeout. */
	return f && f->cause == CAUSE_CLIENT_TIMEOUT && a->x->ending == ENDING_LEFT ? NULL : f;
}

static bool says_more(enum cause logged, enum cause own)
{
	if (logged == CAUSE_UNEXPLAINED || logged == CAUSE_START_FAILED)
		return false;
	return is_silent_death(own) || own == CAUSE_STREAM_STALLED || own == CAUSE_UNEXPLAINED;
}

static void add_evidence(struct finding *to, const struct finding *from)
{
	vec_foreach(e, &from->evidence)
		finding_evidence(to, e->source, e->time, "%s", e->text);
}

void aftermath_quote(struct finding *f, const char *output)
{
	CLEANUP(strv_done) struct strv lines = {0};

	vec_foreach(e, &f->evidence)
		if (streq(e->source, "llama-server"))
			return;
	strv_split(&lines, output, "\r\n");
	for (size_t i = lines.n - MIN(lines.n, LAST_LINES); i < lines.n; i++)
		finding_evidence(f, "last output", 0, "%s", lines.items[i]);
}

static struct finding *sharpen(const struct aftermath *a, const struct finding *own)
{
	const struct finding *logged = find_logged(a, own->cause);
	const bool better = logged && says_more(logged->cause, own->cause);
	struct finding *f = finding_copy(better ? logged : own);

	f->severity = own->severity;
	f->count = 1;
	finding_seen(f, own->last);
	str_set(&f->model, xstrdup(own->model));
	if (logged)
		add_evidence(f, better ? own : logged);
	if (a->output && (is_silent_death(f->cause) || f->cause == CAUSE_STREAM_STALLED))
		aftermath_quote(f, a->output);
	return f;
}

/* A refusal may be of our own key, or of the one that the hop sent further in. */
static void fix_key(struct finding *f, enum hop_kind hop, const struct exchange *x)
{
	/* The rules know llama-swap's and llama-server's words, and not Open WebUI's own. */
	if (hop >= HOP_WEBUI && f->confidence == CONFIDENCE_PROVED)
		finding_fix(f, "Correct the key of Open WebUI's connection to llama-swap.");
	else if (hop == HOP_SWAP && streq(x->server, "llama.cpp"))
		finding_fix(f,
			    "llama-swap passes the client's key on, and llama-server refused it: "
			    "use the same key for both, or drop --api-key from the model's cmd.");
	else
		finding_fix(f, "Put a key that %s accepts in %s.", hop_table[hop].name,
			    hop_table[hop].token_variable);
}

/* The table's texts speak of the stack's clients, but this time the client is ourselves. */
static void address_us(struct finding *f, enum hop_kind hop, const struct exchange *x)
{
	if (f->cause == CAUSE_AUTH_REJECTED)
		fix_key(f, hop, x);
	else if (x->outcome == OUTCOME_REFUSED)
		finding_summary(f, "%s does not accept connections.", hop_table[hop].name);
}

struct finding *aftermath_finding(const struct site *site, enum hop_kind hop,
				  const struct exchange *x, const char *model,
				  char *const *log_files, struct report *report)
{
	CLEANUP(finding_freep) struct finding *own = exchange_finding(x, model);
	CLEANUP(aftermath_done) struct aftermath a = {site, hop, x, site_model_id(site, model)};

	address_us(own, hop, x);
	if (x->outcome == OUTCOME_REFUSED || !(log_files || site->swap.api.url))
		return TAKE(own);
	read_logs(&a, log_files, report);
	return sharpen(&a, own);
}
