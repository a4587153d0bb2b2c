/* What every trial needs, whoever runs its server. */
#include "bench/trial.h"

#include "logs/logs.h"

void trial_estimate(const struct job *job, enum vacated vacated, struct trial *trial)
{
	if (!job->subject.server)
		return;

	CLEANUP(llama_server_freep)
	struct llama_server *server = llama_server_with(job->subject.server, trial->flags.items);

	room_estimate(&job->room, vacated, server, &trial->estimate);
	trial->estimated = true;
}

/* The model's work, unless the server did other work than the estimate describes. */
static struct work work_of(const struct job *job, const struct trial *trial)
{
	const struct gpu_set *gpus = &job->room.gpus;
	const struct llama_server *server = job->subject.server;

	if (!trial->estimated || server->draft || server->args.mtp || server->args.rpc)
		return (struct work){0};
	if (gpus->n && (uint64_t)trial->result.vram < trial->estimate.gpu.model / 2)
		return (struct work){0};
	return speed_work(&trial->estimate, gpus);
}

static void report_sag(const struct trial *trial, struct report *report)
{
	const struct measurement *m = &trial->measurement;
	struct finding *f = report_add(report, CAUSE_SPEED_SAG,
				       m->runs.n > 2 ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE,
				       trial->result.model);

	finding_summary(f,
			"%d tokens came %.0f%% slower than %d, at %.1f against %.1f tokens/s%s%s; "
			"5 to 10%% is normal.",
			LONG_RUN_TOKENS, 100 * m->sag, SHORT_RUN_TOKENS, m->long_runs.mean,
			m->short_runs.mean, trial->value ? ", with the value " : "",
			trial->value ?: "");
}

void trial_conclude(struct job *job, struct trial *trial, const struct properties *properties)
{
	struct bench_result *result = &trial->result;

	trial->state = TRIAL_MEASURED;
	result->time = clock_now();
	result->model = xstrdup(job->subject.name);
	result->build = *properties->build || !job->subject.build
				? xstrdup(properties->build)
				: xasprintf("b%u", job->subject.build);
	result->flags = flags_describe(&trial->flags);
	result->prompt = trial->measurement.prompt;
	result->generation = trial->measurement.generation;
	result->sag = trial->measurement.sag;
	result->vram_predicted = trial->estimated ? (int64_t)trial->estimate.gpu.total : 0;
	result->work = work_of(job, trial);
	if (speed_is_modelled(result->work))
		trial->expected = speed_expect(&job->speed, result->work);
	if (trial->measurement.sags)
		report_sag(trial, &job->bench->report);
}

void trial_fail(struct job *job, struct trial *trial, struct finding *f)
{
	trial->state = TRIAL_FAILED;
	trial->why = xstrdup(cause_name(f->cause));
	f->severity = STATUS_CRITICAL;
	str_set(&f->model, xstrdup(job->subject.name));

	struct finding *earlier = report_find(&job->bench->report, f->cause, NULL);

	if (earlier) {
		finding_free(f);
		earlier->count++;
	}
	f = earlier ?: report_take(&job->bench->report, f);
	if (trial->value)
		finding_evidence(f, "sweep", 0, "with %s %s", job->bench->swept, trial->value);
}

struct finding *classify_output(const char *model, const char *output, enum cause wanted)
{
	CLEANUP(logs_result_done) struct logs_result result = {0};
	const struct logs_history history = {model, output, strlen(output)};

	if (logs_scan(&(struct logs_query){.histories = &history, .n_histories = 1}, &result,
		      NULL) < 0)
		return NULL;
	report_sort(&result.report);
	vec_foreach(item, &result.report.findings) {
		const enum cause cause = (*item)->cause;
		const bool named = (*item)->severity == STATUS_CRITICAL &&
				   cause != CAUSE_START_FAILED && cause != CAUSE_UPSTREAM_CRASH;

		if (wanted ? cause == wanted : named)
			return finding_copy(*item);
	}
	return NULL;
}

void trial_done(struct trial *trial)
{
	free(trial->value);
	free(trial->why);
	strv_done(&trial->flags);
	measurement_done(&trial->measurement);
	bench_result_done(&trial->result);
}
