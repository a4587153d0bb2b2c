/* A trial on a server that we start, and always stop. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/secret.h"
#include "bench/process.h"
#include "bench/trial.h"
#include "replay/aftermath.h"

/* Why a server of ours ended by itself. `otherwise` is the cause if its output names none. */
static struct finding *explain_end(const struct job *job, const struct process *process,
				   enum cause otherwise)
{
	AUTOFREE char *output = process_output(process);
	AUTOFREE char *ending = process_ending(process);
	struct finding *f = classify_output(job->subject.name, output, CAUSE_NONE);

	if (!f && WIFSIGNALED(process->status) && WTERMSIG(process->status) == SIGILL)
		f = finding_new(CAUSE_ILLEGAL_INSTRUCTION, CONFIDENCE_PROVED, NULL);
	if (!f) {
		f = finding_new(otherwise, CONFIDENCE_PROVED, NULL);
		finding_summary(f, "The server ended %s, and its output names no known cause.",
				otherwise == CAUSE_START_FAILED ? "before it was ready"
								: "during a run");
		finding_fix(f, "Add --save-log FILE to read all of it.");
		aftermath_quote(f, output);
	}
	finding_evidence(f, "process", 0, "ended with %s", ending);
	return f;
}

static struct finding *explain_wait(const struct job *job, const struct process *process)
{
	struct finding *f = finding_new(CAUSE_HEALTH_CHECK_TIMEOUT, CONFIDENCE_PROVED, NULL);
	AUTOFREE char *output = process_output(process);

	finding_summary(f, "The server was not ready after %s.",
			FMT_DURATION(job->request->load_timeout));
	finding_fix(f, "Raise --load-timeout if the model is on a slow disk.");
	aftermath_quote(f, output);
	return f;
}

static char *read_own_log(const void *process)
{
	return process_output(process);
}

/* Where the driver does not say who holds what, as in a container, the drop in free memory does. */
static int weigh(struct job *job, const struct process *process, struct trial *trial,
		 struct error *err)
{
	const uint64_t before = gpu_set_free(&job->room.gpus);
	const int r = room_read(job->request, &job->swap, &job->subject, &job->room, err);
	const uint64_t after = gpu_set_free(&job->room.gpus);

	trial->result.vram = (int64_t)(room_held_by_group(&job->room, process->group)
					       ?: before - MIN(before, after));
	trial->result.machine = job->room.gpus.n && !job->room.gpus.gpus[0].live
					? xstrdup("CPU")
					: history_machine(&job->room.gpus);
	return r;
}

static int exercise(struct job *job, struct process *process, const char *label,
		    struct trial *trial, struct error *err)
{
	struct properties properties = {.context = trial->estimate.slot_ctx};
	CLEANUP(finding_freep) struct finding *failure = NULL;
	int r = process_wait_ready(process, job->request->load_timeout);

	if (r == -EINTR)
		return error_set(err, r, "interrupted");
	if (r < 0) {
		trial_fail(job, trial,
			   r == -ECHILD ? explain_end(job, process, CAUSE_START_FAILED)
					: explain_wait(job, process));
		return 0;
	}
	trial->result.load_time = clock_monotonic() - process->started;
	properties_read(process->url, process->key, &properties);

	const struct endpoint endpoint = {
		.url = process->url,
		.token = process->key,
		.model = job->subject.name,
		.label = label,
		.context = properties.context,
		.read_log = read_own_log,
		.source = process,
	};

	r = measure(&endpoint, job->request, &trial->measurement, &failure, err);
	if (failure) {
		/* An aborting server closes its connections a moment before it is gone. */
		trial_fail(job, trial,
			   process_ended(process, 2 * SEC)
				   ? explain_end(job, process, CAUSE_UPSTREAM_CRASH)
				   : TAKE(failure));
		return 0;
	}
	r = r ?: weigh(job, process, trial, err);
	if (r < 0)
		return r;

	AUTOFREE char *output = process_output(process);
	struct finding *fallback = classify_output(job->subject.name, output, CAUSE_CPU_FALLBACK);

	if (fallback && !report_find(&job->bench->report, CAUSE_CPU_FALLBACK, NULL))
		report_take(&job->bench->report, fallback);
	else
		finding_free(fallback);
	trial_conclude(job, trial, &properties);
	return 0;
}

static int save_log(const char *path, const struct process *process, struct error *err)
{
	AUTOFREE char *output = process_output(process);
	AUTOFREE char *masked = secret_mask(output);
	CLEANUP(closep) const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

	if (fd < 0 || write_all(fd, masked, strlen(masked)) < 0)
		return error_errno(err, "cannot write %s", path);
	return 0;
}

int trial_run(struct job *job, struct trial *trial, struct error *err)
{
	const struct subject *subject = &job->subject;
	CLEANUP(process_done) struct process process = {0};
	CLEANUP(strv_done) struct strv argv = {0}, flags = {0};
	AUTOFREE char *label = trial->value ? xasprintf("%s %s", job->bench->swept, trial->value)
					    : xstrdup(subject->name);
	AUTOFREE char *loading = xasprintf("%s: loading", label);
	struct error unsaved;

	strv_extend(&flags, trial->flags.items);
	flags_drop_serving(&flags);
	strv_extend(&argv, subject->program.items);
	strv_extend(&argv, flags.items);
	job->request->progress(loading);

	int r = process_start(&argv, &subject->env, subject->launch.cwd, &process, err);

	if (r < 0)
		return r;
	r = exercise(job, &process, label, trial, err);
	process_stop(&process);
	if (job->request->save_log && save_log(job->request->save_log, &process, &unsaved) < 0)
		strv_pushf(&job->bench->notes, "The log was not saved: %s.", unsaved.message);
	return r;
}
