/* The course of a benchmark: plan, make room, run, put back, record. */
#include "bench/bench.h"

#include "base/interrupt.h"
#include "bench/sweep.h"
#include "gguf/inspect.h"
#include "swap/edit.h"

/* A driver may give a dead process's memory back a little after its end. */
#define RELEASE_PATIENCE (3 * SEC)

static void job_done(struct job *job)
{
	room_done(&job->room);
	subject_done(&job->subject);
	swap_done(&job->swap);
}

static void drop_trials(struct bench *bench)
{
	vec_foreach(trial, &bench->trials)
		trial_done(trial);
	vec_done(&bench->trials);
	str_set(&bench->swept, NULL);
	strv_done(&bench->notes);
}

static int look(struct job *job, struct error *err)
{
	return room_read(job->request, &job->swap, &job->subject, &job->room, err);
}

/* Whether there is a whole model and an estimate: 1 to go on, or 0 with a finding. */
static int check_model(struct job *job, struct error *err)
{
	const struct subject *subject = &job->subject;
	const bool forced = job->request->force && !job->request->sweep;
	struct finding *defect = subject->path ? gguf_check(subject->path, subject->name) : NULL;

	if (defect && !forced) {
		report_take(&job->bench->report, defect)->severity = STATUS_CRITICAL;
		return 0;
	}
	finding_free(defect);
	if (subject->server || forced)
		return 1;
	return error_set(err, subject->status, "cannot tell whether it fits: %s%s",
			 subject->reason.message,
			 job->request->sweep ? "" : "; --force starts it anyway");
}

/* Explains why the value that needs least does not fit either. */
static void refuse_sweep(struct job *job, enum vacated vacated)
{
	const struct trial *least = job->bench->trials.items;
	struct report *report = &job->bench->report;

	vec_foreach(trial, &job->bench->trials)
		if (trial->estimate.gpu.total < least->estimate.gpu.total)
			least = trial;

	CLEANUP(llama_server_freep)
	struct llama_server *server = llama_server_with(job->subject.server, least->flags.items);

	if (!room_refuses(&job->room, vacated, server, job->subject.name, report))
		finding_summary(report_add(report, CAUSE_GPU_HEADROOM_LOW, CONFIDENCE_LIKELY,
					   job->subject.name),
				"No value leaves the margin of %s MiB free; --margin lowers it.",
				FMT_MIB(job->room.margin));
}

/* Lays the trials out for the room with that memory vacated. Returns whether any is to run. */
static int plan(struct job *job, enum vacated vacated, struct error *err)
{
	struct bench *bench = job->bench;

	drop_trials(bench);
	if (!job->request->sweep) {
		struct trial *trial = vec_push(&bench->trials);

		strv_extend(&trial->flags, job->subject.flags.items);
		trial_estimate(job, vacated, trial);
		if (job->request->force || !room_refuses(&job->room, vacated, job->subject.server,
							 job->subject.name, &bench->report))
			return 1;
		trial->state = TRIAL_SKIPPED;
		trial->why = xstrdup("does not fit");
		return 0;
	}

	const int r = sweep_plan(job, vacated, err);

	if (r < 0)
		return r;
	if (vacated == VACATED_NOTHING && room_held_by_servers(&job->room))
		strv_pushf(&bench->notes,
			   "Other servers hold %s MiB of the GPU, and the values were "
			   "judged by what is left. --unload sweeps with llama-swap's models gone.",
			   FMT_MIB(room_held_by_servers(&job->room)));
	vec_foreach(trial, &bench->trials)
		if (trial->state == TRIAL_PLANNED)
			return 1;
	refuse_sweep(job, vacated);
	return 0;
}

/* Judges a value again just before its start, since anyone may have taken memory meanwhile. */
static int still_fits(struct job *job, struct trial *trial, struct error *err)
{
	const usec_t deadline = clock_monotonic() + RELEASE_PATIENCE;

	for (;;) {
		const int r = look(job, err);

		if (r < 0)
			return r;
		trial_estimate(job, VACATED_NOTHING, trial);
		if (!sweep_skips(job, trial))
			return 1;
		if (clock_monotonic() > deadline || interrupted())
			return 0;
		trial->state = TRIAL_PLANNED;
		str_set(&trial->why, NULL);
		clock_sleep(200 * MSEC);
	}
}

/* After one value has run out of memory against the prediction, no hungrier one is tried. */
static void skip_hungrier(struct bench *bench, const struct trial *failed)
{
	vec_foreach(trial, &bench->trials) {
		if (trial->state == TRIAL_PLANNED &&
		    trial->estimate.gpu.total >= failed->estimate.gpu.total) {
			trial->state = TRIAL_SKIPPED;
			trial->why = xasprintf("needs more than %s", failed->value);
		}
	}
}

static int run_trials(struct job *job, struct error *err)
{
	job->speed = speed_calibrate(&job->bench->history, &job->room.gpus);
	vec_foreach(trial, &job->bench->trials) {
		int r = trial->state != TRIAL_PLANNED ? 0
			: trial->value		      ? still_fits(job, trial, err)
						      : 1;

		if (interrupted())
			return error_set(err, -EINTR, "interrupted");
		if (r > 0)
			r = trial_run(job, trial, err);
		if (r < 0)
			return r;
		if (trial->state == TRIAL_FAILED && startswith(trial->why, "gpu-oom"))
			skip_hungrier(job->bench, trial);
	}
	return 0;
}

/* Lists the models before it unloads them, so that they are put back even if that half fails. */
static int unload(struct job *job, struct strv *models, struct error *err)
{
	CLEANUP(swap_running_done) struct swap_running running = {0};
	const int r = swap_list_running(&job->swap.api, &running, err);

	if (r < 0)
		return r;
	vec_foreach(process, &running.processes)
		if (!streq(process->state, "stopping"))
			strv_push(models, process->model);
	job->request->progress("llama-swap is unloading its models");
	return (running.processes.n ? swap_unload(&job->swap.api, NULL, err) : 0) ?: look(job, err);
}

/* Twice over if there are several: loading an exclusive model evicts those loaded before it. */
static void reload(struct job *job, const struct strv *models)
{
	AUTOFREE char *names = strv_join(models, ", ");
	bool whole = true;
	struct error err;

	interrupt_clear();
	job->request->progress("llama-swap is loading its models again");
	for (size_t i = 0; whole && i < (models->n > 1 ? 2 * models->n : models->n); i++) {
		const char *model = models->items[i % models->n];

		if (swap_load(&job->swap.api, model, &err) == 0)
			continue;
		finding_evidence(report_add(&job->bench->report, CAUSE_NOT_RELOADED,
					    CONFIDENCE_PROVED, model),
				 "llama-swap", 0, "%s", err.message);
		whole = false;
	}
	if (whole && models->n)
		strv_pushf(&job->bench->notes, "llama-swap unloaded %s, and has loaded %s again.",
			   names, models->n > 1 ? "them" : "it");
}

static int run_own(struct job *job, struct error *err)
{
	CLEANUP(strv_done) struct strv unloaded = {0};
	int r = subject_open(job->request, &job->swap, &job->subject, err) ?: look(job, err);

	if (r == 0)
		r = check_model(job, err);
	/* Nobody's model is unloaded for a server that would not fit anyway. */
	if (r > 0 && job->request->unload && (r = plan(job, VACATED_ALL, err)) > 0)
		r = unload(job, &unloaded, err) ?: 1;
	if (r > 0)
		r = plan(job, VACATED_NOTHING, err);
	if (r > 0)
		r = run_trials(job, err);
	if (unloaded.n)
		reload(job, &unloaded);
	return r;
}

/* What to put in llama-swap's config, unless it is there already. */
static void suggest(struct job *job)
{
	const struct subject *subject = &job->subject;
	struct bench *bench = job->bench;

	if (subject->entry)
		bench->diff = swap_diff_args(job->swap.config, subject->entry,
					     bench->winner->flags.items);
	if (!subject->entry || bench->swept || job->request->flags)
		bench->entry = subject_entry(subject, &bench->winner->flags);
}

/* A history that cannot be written must not cost the user the results. */
static void record(struct job *job)
{
	struct bench *bench = job->bench;
	struct error err;
	int r = 0;

	vec_foreach(trial, &bench->trials) {
		trial->result.runner_up = trial != bench->winner;
		if (trial->state == TRIAL_MEASURED && r == 0)
			r = history_add(job->request->settings, &trial->result, &err);
	}
	if ((r ?: bench_rank(job->request->settings, &bench->winner->result, bench, &err)) < 0)
		strv_pushf(&bench->notes, "The results are not in the history: %s.", err.message);
}

int bench_run(const struct bench_request *request, struct bench *bench, struct error *err)
{
	CLEANUP(job_done) struct job job = {request, bench};
	int r = swap_open(request->settings, &job.swap, err);

	if (r < 0)
		return r;
	if ((request->served || request->unload) && !job.swap.api.url)
		return error_set(err, -ESRCH, "%s", job.swap.api_error.message);
	bench->by_prompt = request->by_prompt;
	history_load(request->settings, &bench->history, NULL);
	r = request->served ? trial_run_served(&job, vec_push(&bench->trials), err)
			    : run_own(&job, err);
	bench->winner = sweep_winner(bench);
	if (r < 0 && !bench->winner && !bench->report.findings.n)
		return r;
	/* What was measured before a sweep broke off is still worth having. */
	if (r < 0)
		report_unread(&bench->report, "the remaining runs", "%s", err->message);
	bench->report.undecided = r < 0 || !bench->winner;
	if (bench->winner && !request->served)
		suggest(&job);
	if (bench->winner && !request->no_history)
		record(&job);
	return 0;
}

void bench_done(struct bench *bench)
{
	drop_trials(bench);
	report_done(&bench->report);
	standings_done(&bench->fleet);
	history_done(&bench->history);
	free(bench->entry);
	free(bench->diff);
}
