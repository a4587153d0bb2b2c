/* A trial on the server that llama-swap runs, measured through llama-swap. */
#include "bench/trial.h"
#include "net/url.h"

struct served {
	const struct swap_api *api;
	const char *id;
	bool has_process; /* false for a peer's model */
};

/* The id behind an alias, allocated: by the config, or else by llama-swap's own list. */
static char *resolve(const struct swap *swap, const char *name)
{
	const struct swap_model *entry =
		swap->config ? swap_config_model(swap->config, name) : NULL;
	CLEANUP(swap_listing_done) struct swap_listing listing = {0};

	if (!swap->config)
		swap_list_models(&swap->api, &listing, NULL);
	vec_foreach(model, &listing.models)
		if (streq(model->id, name) || strv_contains(&model->aliases, name))
			return xstrdup(model->alias_of ?: model->id);
	return xstrdup(entry ? entry->id : name);
}

static char *read_served_log(const void *source)
{
	const struct served *served = source;
	char *text = NULL;
	size_t size;

	swap_log_history(served->api, served->id, &text, &size, NULL);
	return text;
}

static const struct swap_process *find_process(const struct swap_running *running, const char *id)
{
	vec_foreach(process, &running->processes)
		if (streq(process->model, id))
			return process;
	return NULL;
}

/* A llama-server on its own has no such list, and can be measured all the same. */
static int list_running(const struct served *served, struct swap_running *ret, struct error *err)
{
	const int r = swap_list_running(served->api, ret, err);

	return r == -ENOENT ? 0 : r;
}

/* Has llama-swap load the model if need be, and takes the subject from what then runs. */
static int load_served(struct job *job, struct served *served, struct trial *trial,
		       struct error *err)
{
	CLEANUP(swap_running_done) struct swap_running before = {0}, after = {0};
	int r = list_running(served, &before, err);

	if (r < 0)
		return r;
	if (!find_process(&before, served->id)) {
		const usec_t start = clock_monotonic();

		job->request->progress("llama-swap is loading the model");
		/* If this fails, so does the first run, and its answer says why. */
		if (swap_load(served->api, served->id, NULL) == 0)
			trial->result.load_time = clock_monotonic() - start;
	}
	r = list_running(served, &after, err);
	if (r < 0)
		return r;
	vec_foreach(process, &before.processes)
		if (!find_process(&after, process->model))
			strv_pushf(&job->bench->notes, "llama-swap unloaded %s to make room.",
				   process->model);
	served->has_process = find_process(&after, served->id);
	if (!served->has_process)
		trial->result.load_time = 0;
	subject_open_served(job->request, &job->swap, served->id, find_process(&after, served->id),
			    &job->subject);
	strv_extend(&trial->flags, job->subject.flags.items);
	return 0;
}

/* Only a process of a llama-swap on this machine is known to run on this machine's cards. */
static int weigh_served(struct job *job, const struct served *served, struct trial *trial,
			struct error *err)
{
	if (!served->has_process ||
	    (!job->swap.service.pid && !url_is_loopback(job->swap.api.url))) {
		trial->result.machine = url_host(job->swap.api.url);
		return 0;
	}

	const int r = room_read(job->request, &job->swap, &job->subject, &job->room, err);

	if (r < 0)
		return r;
	job->speed = speed_calibrate(&job->bench->history, &job->room.gpus);
	trial_estimate(job, VACATED_SERVERS, trial);
	trial->result.vram = (int64_t)room_held_by_model(&job->room, served->id);
	trial->result.machine = history_machine(&job->room.gpus);
	return 0;
}

int trial_run_served(struct job *job, struct trial *trial, struct error *err)
{
	const char *name = job->request->target;
	AUTOFREE char *id = resolve(&job->swap, name);
	struct served served = {&job->swap.api, id};
	CLEANUP(finding_freep) struct finding *failure = NULL;
	AUTOFREE char *escaped = url_escape(served.id, "/");
	AUTOFREE char *upstream = xasprintf("%s/upstream/%s", served.api->url, escaped);
	struct properties properties = {0};
	int r = load_served(job, &served, trial, err);

	if (r < 0)
		return r;
	properties_read(upstream, served.api->key, &properties);

	const struct endpoint endpoint = {
		.url = served.api->url,
		.token = served.api->key,
		.model = name,
		.label = name,
		.context = properties.context,
		.read_log = read_served_log,
		.source = &served,
	};

	r = measure(&endpoint, job->request, &trial->measurement, &failure, err);
	if (failure) {
		AUTOFREE char *output = read_served_log(&served);
		const bool silent = failure->cause == CAUSE_START_FAILED ||
				    failure->cause == CAUSE_UPSTREAM_CRASH;

		trial_fail(
			job, trial,
			(silent && output ? classify_output(served.id, output, CAUSE_NONE) : NULL)
				?: TAKE(failure));
		return 0;
	}
	r = r ?: weigh_served(job, &served, trial, err);
	if (r == 0)
		trial_conclude(job, trial, &properties);
	return r;
}
