#include "bench/measure.h"

#include <math.h>

#include "base/interrupt.h"
#include "logs/logs.h"
#include "net/http.h"
#include "net/url.h"
#include "replay/exchange.h"

/* A longer run attends to more tokens, which normally costs 5 to 10% of its speed. */
#define NORMAL_SAG 0.10
#define WARNING_SAG 0.15
#define FEWEST_TOKENS 8
#define LOG_PATIENCE (2 * SEC) /* llama-server writes its log from another thread */

/* Ordinary prose, so that the tokenizer and the experts see what they see in use. */
static const char prompt_text[] =
	"A small town has one bridge, and the bridge has to be closed for a year while its deck is "
	"replaced. About four thousand people cross it on a working day: pupils on their way to the "
	"only school, nurses going to the clinic, and the drivers who supply a dairy that cannot "
	"store its milk for more than two days. The next crossing is twenty kilometres upstream, on "
	"a road that floods most springs. The council has been offered three plans. The first is a "
	"ferry for people and bicycles, which is cheap but stops in fog and ice. The second is a "
	"temporary bridge with a single lane, which would take half of the money set aside for the "
	"new library. The third is to do the work at night and keep one lane open by day, which "
	"would make it last three years and keep the nearest streets awake. The council meets next "
	"week and has asked for a report that a tired reader can follow. It should say who gains "
	"and who loses under each plan, what could go wrong, which facts are still missing, and "
	"what the writer would choose. Here is the report in full.\n\n";

/* A token is at least a byte, so in a small context this much of the text leaves room to answer. */
static char *make_body(const struct endpoint *endpoint, int tokens)
{
	const int64_t room = endpoint->context ? endpoint->context - LONG_RUN_TOKENS - 16 : INT_MAX;
	AUTOFREE char *prompt = xstrndup(prompt_text, (size_t)MAX(room, 32));
	AUTOJSON cJSON *body = must_exist(cJSON_CreateObject());

	json_add_string(body, "model", endpoint->model);
	json_add_string(body, "prompt", prompt);
	json_add_int(body, "max_tokens", tokens);
	json_add_int(body, "temperature", 0);
	json_add_bool(body, "ignore_eos", true);
	json_add_bool(body, "cache_prompt", false);
	return json_format(body, false);
}

/* The log from its last "prompt eval time" line on, allocated; empty if it has none. */
static char *last_timing_lines(const struct endpoint *endpoint)
{
	AUTOFREE char *log = endpoint->read_log(endpoint->source);
	const char *last = NULL;

	for (const char *at = log; at && (at = strstr(at, "prompt eval time")); at++)
		last = at;

	const char *end = last ? strstr(last, "total time") : NULL;

	if (!end)
		return xstrdup("");
	while (last > log && last[-1] != '\n')
		last--;
	/* The line above numbers the task, which tells two runs of the same speed apart. */
	for (last -= last > log; last > log && last[-1] != '\n';)
		last--;
	return xasprintf("%.*s\n", (int)(strchrnul(end, '\n') - last), last);
}

static struct timing logged(const struct logs_speed *speed)
{
	return (struct timing){speed->tokens, (double)speed->time / SEC};
}

/* Waits for timing lines other than *seen, which it then replaces. */
static void read_logged_run(const struct endpoint *endpoint, char **seen, struct run *run)
{
	for (const usec_t end = clock_monotonic() + LOG_PATIENCE; clock_monotonic() < end;) {
		CLEANUP(logs_result_done) struct logs_result result = {0};
		AUTOFREE char *lines = last_timing_lines(endpoint);
		const struct logs_history history = {endpoint->model, lines, strlen(lines)};
		const struct logs_query query = {.histories = &history, .n_histories = 1};

		if (*lines && !streq(lines, *seen) && logs_scan(&query, &result, NULL) == 0) {
			vec_foreach(model, &result.models)
				if (model->generation.lines)
					*run = (struct run){logged(&model->prompt),
							    logged(&model->generation)};
			str_set(seen, TAKE(lines));
			return;
		}
		clock_sleep(20 * MSEC);
	}
}

/* Goes by the rate, which is what the log prints, whichever tokens a build counts in it. */
static struct timing reported(int64_t tokens, double per_second)
{
	return (struct timing){tokens, per_second > 0 ? (double)tokens / per_second : 0};
}

/* Collects samples. The mean is all tokens over all time, as a log's totals give it. */
struct tally {
	double tokens, seconds;
	double n, sum, squares; /* of the samples' rates */
};

static void tally_add(struct tally *tally, struct timing timing)
{
	if (timing.seconds <= 0)
		return;

	const double rate = (double)timing.tokens / timing.seconds;

	tally->tokens += (double)timing.tokens;
	tally->seconds += timing.seconds;
	tally->n++;
	tally->sum += rate;
	tally->squares += rate * rate;
}

static struct rate tally_rate(const struct tally *t)
{
	const double variance = t->n > 1 ? (t->squares - t->sum * t->sum / t->n) / (t->n - 1) : 0;

	return (struct rate){t->n > 0 ? t->tokens / t->seconds : 0, sqrt(MAX(variance, 0))};
}

static void sum_up(struct measurement *m)
{
	struct tally prompts = {0}, rounds = {0}, shorts = {0}, longs = {0};
	bool always_sags = true;

	for (size_t i = 0; i + 1 < m->runs.n; i += 2) {
		const struct timing a = m->runs.items[i].generation;
		const struct timing b = m->runs.items[i + 1].generation;

		tally_add(&prompts, m->runs.items[i].prompt);
		tally_add(&prompts, m->runs.items[i + 1].prompt);
		tally_add(&shorts, a);
		tally_add(&longs, b);
		/* A round is one sample, so that the sag does not count as noise. */
		tally_add(&rounds, (struct timing){a.tokens + b.tokens, a.seconds + b.seconds});
		always_sags &= (double)b.tokens / b.seconds <
			       (1 - NORMAL_SAG) * (double)a.tokens / a.seconds;
	}
	m->replies = (int64_t)m->runs.n;
	m->prompt = tally_rate(&prompts);
	m->generation = tally_rate(&rounds);
	m->short_runs = tally_rate(&shorts);
	m->long_runs = tally_rate(&longs);
	m->sag = 1 - m->long_runs.mean / m->short_runs.mean;
	m->sags = m->sag > WARNING_SAG && always_sags && rate_beats(m->short_runs, m->long_runs);
}

struct session {
	const struct endpoint *endpoint;
	const struct bench_request *request;
	struct measurement measurement;
	struct finding *failure;
	char *seen; /* the timing lines that were last in the log */
};

static int run_once(struct session *s, int tokens, struct run *run, struct error *err)
{
	CLEANUP(exchange_done) struct exchange x = {0};
	AUTOFREE char *url = url_join(s->endpoint->url, "v1/completions");
	AUTOFREE char *body = make_body(s->endpoint, tokens);
	const struct exchange_call call = {
		.url = url,
		.token = s->endpoint->token,
		.body = body,
		.timeout = s->request->run_timeout,
		.idle_timeout = s->request->run_timeout,
	};
	const int r = exchange_run(&call, &x, err);

	if (r < 0)
		return r;
	if (interrupted())
		return error_set(err, -EINTR, "interrupted");
	/* What the model says does not matter, nor whether it says anything. */
	if (x.outcome < OUTCOME_EMPTY) {
		s->failure = exchange_finding(&x, s->endpoint->model);
		return -EREMOTEIO;
	}
	run->prompt = reported(x.timings.prompt_tokens, x.timings.prompt_per_second);
	run->generation = reported(x.timings.generated_tokens, x.timings.generated_per_second);
	if (run->generation.seconds <= 0) {
		s->measurement.from_log = true;
		read_logged_run(s->endpoint, &s->seen, run);
	}
	if (run->generation.seconds <= 0)
		return error_set(err, -ENODATA, "neither the reply of %s nor its log has timings",
				 s->endpoint->model);
	if (run->generation.tokens < FEWEST_TOKENS)
		return error_set(err, -ENODATA, "%s stopped after %s of %d tokens, too few to time",
				 s->endpoint->model, FMT_INT(run->generation.tokens), tokens);
	return 0;
}

int measure(const struct endpoint *endpoint, const struct bench_request *request,
	    struct measurement *ret, struct finding **ret_failure, struct error *err)
{
	struct session s = {endpoint, request, .seen = last_timing_lines(endpoint)};
	const int n = 2 * (int)request->rounds;
	int r = 0;

	/* Short and long runs alternate, so that a card that heats up slows both alike. */
	for (int i = 0; i <= n && r == 0; i++) {
		const int tokens = !i ? WARM_UP_TOKENS : i % 2 ? SHORT_RUN_TOKENS : LONG_RUN_TOKENS;
		AUTOFREE char *text = i ? xasprintf("%s: run %d of %d", endpoint->label, i, n)
					: xasprintf("%s: warming up", endpoint->label);
		struct run warm_up;

		request->progress(text);
		r = run_once(&s, tokens, i ? vec_push(&s.measurement.runs) : &warm_up, err);
	}
	free(s.seen);
	*ret_failure = s.failure;
	if (r < 0) {
		measurement_done(&s.measurement);
		return r;
	}
	sum_up(&s.measurement);
	*ret = s.measurement;
	return 0;
}

void measurement_done(struct measurement *measurement)
{
	vec_done(&measurement->runs);
}

void properties_read(const char *url, const char *token, struct properties *properties)
{
	AUTOFREE char *props = url_join(url, "props");
	const struct http_request request = {.url = props, .token = token};
	AUTOJSON cJSON *answer = NULL;

	if (http_json(&request, NULL, &answer, NULL) < 0)
		return;
	if (json_string(answer, "build_info"))
		snprintf(properties->build, sizeof(properties->build), "%s",
			 json_string(answer, "build_info"));
	properties->context = json_int(json_get(answer, "default_generation_settings"), "n_ctx",
				       properties->context);
}
