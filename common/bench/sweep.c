#include "bench/sweep.h"

#include "llama/model.h"
#include "llama/sweep.h"

/* Speed changes most next to the fullest card, so the values lie closest there. */
static const unsigned steps[] = {0, 2, 4, 8};

static bool leaves_margin(const struct llama_estimate *estimate)
{
	return room_allows(estimate) && estimate->verdict != LLAMA_TIGHT;
}

bool sweep_skips(const struct job *job, struct trial *trial)
{
	const struct llama_estimate *e = &trial->estimate;

	if (job->request->force || leaves_margin(e))
		return false;
	trial->state = TRIAL_SKIPPED;
	if (e->verdict == LLAMA_OOM_HOST)
		trial->why = xstrdup("too little RAM");
	else if (e->verdict == LLAMA_TIGHT)
		trial->why = xstrdup("under the margin");
	else
		trial->why = xstrdup("does not fit");
	return true;
}

/* The flag of that name if it counts layers; else NULL. */
static const char *layer_flag(const char *name)
{
	static const char *const flags[] = {"--n-cpu-moe", "-ngl"};
	AUTOFREE char *dashed = xasprintf("--%s", name + strspn(name, "-"));

	array_foreach(flag, flags)
		if (llama_flag_same(dashed, *flag) || llama_flag_same(dashed + 1, *flag))
			return *flag;
	return NULL;
}

/*
 * A spec for a flag that counts layers: the most that fits on the GPU, the value beyond it to show
 * where the edge is, and a few that leave more room. For experts, all on the host is one of them.
 */
static char *layer_spec(const struct llama_server *server, const struct llama_machine *machine,
			const char *flag)
{
	const bool experts = !streq(flag, "-ngl");
	const unsigned most = server->model->n_layers + !experts;
	struct strbuf spec = {0};
	unsigned off = 0; /* layers kept off the GPU */

	for (; off < most; off++) {
		CLEANUP(llama_sweep_done) struct llama_sweep one = {0};
		AUTOFREE char *value = xasprintf("%s=%u", flag, experts ? off : most - off);

		if (llama_sweep(server, machine, value, &one, NULL) < 0 ||
		    leaves_margin(&one.rows.items[0].estimate))
			break;
	}
	strbuf_printf(&spec, "%s=", flag);
	if (off)
		strbuf_printf(&spec, "%u,", experts ? off - 1 : most - off + 1);
	array_foreach(step, steps)
		if (off + *step < most)
			strbuf_printf(&spec, "%u,", experts ? off + *step : most - off - *step);
	if (experts || off == most)
		strbuf_printf(&spec, "%u", experts ? most : 0);
	return strbuf_take(&spec);
}

/* Leaves the server nothing to choose anew for each value, and no flag that overrules them. */
static struct llama_server *baseline(struct job *job, enum vacated vacated, const char *layers)
{
	const struct llama_server *server = job->subject.server;
	CLEANUP(strv_done) struct strv flags = {0};
	struct llama_estimate estimate;

	strv_extend(&flags, job->subject.flags.items);
	if (streq(layers, "--n-cpu-moe"))
		llama_argv_drop(&flags, "--cpu-moe");
	room_estimate(&job->room, vacated, server, &estimate);
	if (layers && server->args.main.ctx == LLAMA_AUTO && estimate.fit_cut_ctx) {
		AUTOFREE char *ctx = xasprintf("%u", estimate.ctx);

		llama_argv_set(&flags, "-c", ctx);
		strv_pushf(
			&job->bench->notes,
			"The flags set no context, so every value ran with -c %s, which --fit would "
			"pick. Give -c to sweep at the context that you need.",
			ctx);
	}
	return llama_server_with(server, flags.items);
}

int sweep_plan(struct job *job, enum vacated vacated, struct error *err)
{
	const char *given = job->request->sweep;
	AUTOFREE char *name = xstrndup(given, strcspn(given, "="));
	const char *layers = layer_flag(name);

	if (streq(layers, "--n-cpu-moe") && !job->subject.server->model->experts)
		return error_set(err, -EINVAL,
				 "%s is dense, so --n-cpu-moe does nothing; try --sweep ngl",
				 job->subject.name);

	CLEANUP(gpu_set_done) struct gpu_set gpus;
	const struct llama_machine machine = room_machine(&job->room, vacated, &gpus);
	const bool choose = layers && streq(name, given);

	if (choose && !gpus.n)
		return error_set(err, -ENODEV, "there is no GPU to share layers with%s%s",
				 *job->room.gpus.problem ? ": " : "", job->room.gpus.problem);

	CLEANUP(llama_server_freep) struct llama_server *server = baseline(job, vacated, layers);
	CLEANUP(llama_sweep_done) struct llama_sweep sweep = {0};
	AUTOFREE char *spec = choose ? layer_spec(server, &machine, layers) : xstrdup(given);
	const int r = llama_sweep(server, &machine, spec, &sweep, err);

	if (r < 0)
		return r;
	job->bench->swept = xstrdup(sweep.flag);
	vec_foreach(row, &sweep.rows) {
		if (row->server->args.rejected && !server->args.rejected && !job->request->force)
			return error_set(err, -EINVAL, "--sweep: %s", row->server->args.rejected);

		struct trial *trial = vec_push(&job->bench->trials);

		trial->value = xstrdup(row->value);
		strv_extend(&trial->flags, row->server->args.argv.items);
		trial->estimate = row->estimate;
		trial->estimated = true;
		sweep_skips(job, trial);
	}
	return 0;
}

static struct rate score(const struct bench *bench, const struct trial *trial)
{
	return bench->by_prompt ? trial->result.prompt : trial->result.generation;
}

/* Less of the GPU, or with the same, less of the host. */
static bool roomier(const struct trial *a, const struct trial *b)
{
	if (a->estimate.gpu.total != b->estimate.gpu.total)
		return a->estimate.gpu.total < b->estimate.gpu.total;
	return a->estimate.host.total < b->estimate.host.total;
}

const struct trial *sweep_winner(struct bench *bench)
{
	const struct trial *fastest = NULL;

	vec_foreach(trial, &bench->trials)
		if (trial->state == TRIAL_MEASURED &&
		    (!fastest || score(bench, trial).mean > score(bench, fastest).mean))
			fastest = trial;

	const struct trial *winner = fastest;

	vec_foreach(trial, &bench->trials) {
		trial->tied = fastest && trial->state == TRIAL_MEASURED &&
			      !rate_beats(score(bench, fastest), score(bench, trial));
		if (trial->tied && roomier(trial, winner))
			winner = trial;
	}
	return winner;
}
