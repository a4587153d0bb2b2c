/* Before and after a replay: checks the options, gets the request, opens and closes the files. */
#include <fcntl.h>

#include "base/file.h"
#include "net/url.h"
#include "replay/replay.h"
#include "swap/resident.h"

#define FILL_PROMPT "The lines above are filler. Answer in one sentence: what is a mutex?"

static int check_options(const struct replay_options *o, struct error *err)
{
	const struct {
		bool wrong;
		const char *why;
	} rules[] = {
		{!!o->input + !!o->capture + !!o->prompt > 1,
		 "give only one of a file, a link, --capture and --prompt"},
		{!o->input && !o->capture && !o->prompt && !o->fill,
		 "give a request file, a chat link, --capture ID, or --model and --prompt"},
		{!o->input && !o->capture && !o->model && !o->server_url,
		 "--prompt and --fill need --model"},
		{o->hops + o->compare + o->shrink > 1,
		 "give only one of --hops, --compare and --shrink"},
		{o->hops && o->via, "--hops tries every hop, so it takes no --via"},
		{o->compare && !o->sets.n,
		 "--compare needs --set KEY=VALUE for the second variant"},
		{o->save && streq(o->save, o->save_request),
		 "--save and --save-request need a file each"},
		{o->repeat < 1 || o->parallel < 1, "--repeat and --parallel take 1 or more"},
	};

	array_foreach(rule, rules)
		if (rule->wrong)
			return error_set(err, -EINVAL, "%s", rule->why);
	if (o->parallel > LEG_MAX_PARALLEL || o->repeat > LEG_MAX_RUNS / o->parallel)
		return error_set(err, -E2BIG, "the limits are %d requests at once and %s in all",
				 LEG_MAX_PARALLEL, FMT_INT(LEG_MAX_RUNS));
	return 0;
}

static int choose_hop(struct replay *r, struct error *err)
{
	const struct replay_options *o = r->options;

	r->via = o->front_url ? HOP_FRONT : o->server_url ? HOP_SERVER : HOP_SWAP;
	if (!o->via)
		return 0;
	for (r->via = 0; r->via < HOP_KINDS; r->via++)
		if (strcaseeq(o->via, hop_table[r->via].word) ||
		    strcaseeq(o->via, hop_table[r->via].name))
			return 0;
	return error_set(err, -EINVAL, "--via takes server, swap, webui or front, not '%s'",
			 o->via);
}

static int open_site(struct replay *r, struct error *err)
{
	const struct replay_options *o = r->options;
	int result = swap_open(r->site.settings, &r->site.swap, err);

	if (result == 0 && o->server_url)
		result = url_base(o->server_url, &r->site.server_url, err);
	if (result == 0 && o->front_url)
		result = url_base(o->front_url, &r->site.front_url, err);
	return result;
}

/* An id has no dot or slash, which tells it from the mistyped name of a file. */
static bool names_a_chat(const char *input)
{
	return !streq(input, "-") && access(input, F_OK) < 0 &&
	       (strstr(input, "/s/") || strstr(input, "/c/") || !strpbrk(input, "./"));
}

static int read_request(struct replay *r, struct error *err)
{
	const struct replay_options *o = r->options;
	const struct swap *swap = &r->site.swap;

	if (o->input && names_a_chat(o->input)) {
		const int result = link_parse(o->input, &r->site.link, err);

		return result < 0 ? result
				  : request_from_chat(r->site.settings, &r->site.link, o->message,
						      &r->request, err);
	}
	if (o->message)
		return error_set(err, -EINVAL, "--message needs a chat link");
	if (o->input)
		return request_from_file(o->input, &r->request, err);
	if (o->capture && !swap->api.url)
		return error_set(err, -EDESTADDRREQ, "%s", swap->api_error.message);
	if (o->capture)
		return request_from_capture(&swap->api, o->capture,
					    site_model_id(&r->site, o->model), &r->request, err);
	request_from_prompt(o->prompt ?: FILL_PROMPT, o->path, &r->request);
	return 0;
}

static int change_request(struct replay *r, struct error *err)
{
	const struct replay_options *o = r->options;
	int result = 0;

	if (o->path)
		str_set(&r->request.path, url_join("", o->path));
	if (o->model && !streq(o->model, request_model(&r->request))) {
		AUTOFREE char *assignment = xasprintf("model=%s", o->model);

		result = request_set(&r->request, assignment, err);
	}
	if (o->compare)
		request_copy(&r->request, &r->variant);
	vec_foreach(set, &o->sets)
		if (result == 0)
			result = request_set(o->compare ? &r->variant : &r->request, *set, err);
	return result;
}

/* Chat text goes into these files, so they are for their owner alone. */
static int create(const char *path, const char *input, FILE **ret, struct error *err)
{
	AUTOFREE char *real = realpath(path, NULL), *real_input = realpath(input ?: "", NULL);

	if (real && streq(real, real_input))
		return error_set(err, -EEXIST, "%s is the request itself; save to another file",
				 path);

	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(err, "cannot write %s", path);
	*ret = must_exist(fdopen(fd, "w"));
	return 0;
}

static int finish(FILE *file, const char *path, struct error *err)
{
	const bool failed = ferror(file);

	/* An earlier failure's errno is gone; one more write brings it back. */
	if (failed)
		fputc('\n', file);
	return fclose(file) != 0 || failed ? error_errno(err, "cannot write %s", path) : 0;
}

int replay_open(struct replay *r, const struct replay_options *options,
		const struct settings *settings, struct error *err)
{
	static int (*const steps[])(struct replay *, struct error *) = {
		choose_hop, open_site, read_request, change_request};
	int result = check_options(options, err);

	r->options = options;
	r->site.settings = settings;
	if (result == 0 && options->fill)
		result = fill_parse(options->fill, &r->fill, err);
	array_foreach(step, steps)
		if (result == 0)
			result = (*step)(r, err);
	if (result == 0 && options->save)
		result = create(options->save, options->input, &r->record, err);
	if (result == 0 && options->save_request)
		result = create(options->save_request, options->input, &r->request_file, err);
	return result;
}

static void foresee_for(struct replay *r, const struct swap_running *running, const char *name)
{
	const struct swap_config *config = r->site.swap.config;
	const struct swap_model *model = config && name ? swap_config_model(config, name) : NULL;

	/* A peer's model, or one that llama-swap lacks, loads nothing here. */
	if (!name || (config && !model) || site_process(&r->site, running, name))
		return;
	r->evicts_guessed = !config;
	vec_foreach(process, &running->processes) {
		const struct swap_model *other =
			config ? swap_config_model(config, process->model) : NULL;

		if (!(other && swap_keeps(config, model, other)) &&
		    !strv_contains(&r->evicts, process->model))
			strv_push(&r->evicts, process->model);
	}
}

void replay_foresee(struct replay *r)
{
	CLEANUP(swap_running_done) struct swap_running running = {0};
	const bool past_swap = r->site.server_url && r->via == HOP_SERVER && !r->options->hops;

	if (past_swap || !site_running(&r->site, &running))
		return;
	foresee_for(r, &running, request_model(&r->request));
	foresee_for(r, &running, request_model(&r->variant));
}

int replay_save(struct replay *r, struct error *err)
{
	const struct request *shrunk = &r->shrink.found.failing;
	int result = r->record ? finish(TAKE(r->record), r->options->save, err) : 0;

	if (result == 0 && r->request_file) {
		AUTOFREE char *body = request_body(shrunk->json	     ? shrunk
						   : r->variant.json ? &r->variant
								     : &r->request);

		fputs(body, r->request_file);
		result = finish(TAKE(r->request_file), r->options->save_request, err);
	}
	return result;
}

void replay_done(struct replay *r)
{
	watch_done(&r->watch);
	swap_done(&r->site.swap);
	link_done(&r->site.link);
	free(r->site.server_url);
	free(r->site.front_url);
	request_done(&r->request);
	request_done(&r->variant);
	fclosep(&r->record);
	fclosep(&r->request_file);
	strv_done(&r->evicts);
	vec_foreach(leg, &r->legs)
		leg_done(leg);
	vec_done(&r->legs);
	shrunk_done(&r->shrink.found);
	report_done(&r->report);
	free(r->verdict);
}
