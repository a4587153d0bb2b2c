#include "triage/sources.h"

#include "gpu/gpu.h"
#include "logs/logs.h"
#include "report/out.h"
#include "report/report.h"
#include "swap/swap.h"
#include "webui/webui.h"

static void add(struct sources *sources, const char *name, bool readable, char *detail)
{
	*vec_push(&sources->list) = (struct source_state){name, readable, detail};
}

static void probe_webui(const struct settings *settings, struct sources *sources)
{
	CLEANUP(webui_freep) struct webui *w = NULL;
	CLEANUP(webui_api_done) struct webui_api api = {0};
	AUTOJSON cJSON *user = NULL;
	struct error err;

	if (webui_open_database(settings, &w, &err) < 0)
		add(sources, "database", false, xstrdup(err.message));
	else
		add(sources, "database", true,
		    xasprintf("%s, of Open WebUI %s or later", w->name,
			      generation_name(w->generation)));

	if (!settings->value[SETTING_WEBUI_URL])
		add(sources, "Open WebUI", false,
		    xstrdup("optional; give --webui-url URL and LLAMAVET_WEBUI_TOKEN to use its API"));
	else if (webui_api_open(settings, NULL, &api, &err) < 0 ||
		 webui_api_call(&api, NULL, "/api/v1/auths/", NULL, &user, &err) < 0)
		add(sources, "Open WebUI", false, xstrdup(err.message));
	else
		add(sources, "Open WebUI", true,
		    xasprintf("%s, as %s", api.url, json_string(user, "role") ?: "a user"));
}

static void probe_journal(const struct settings *settings, const struct swap *swap,
			  struct sources *sources)
{
	const char *unit = settings->value[SETTING_UNIT] ?: swap->service.unit;
	const struct logs_query query = {.journal = true, .unit = unit, .last = 100};
	CLEANUP(logs_result_done) struct logs_result logs = {0};
	struct error err = {"discovery is off; give --unit NAME"};

	if ((!unit && !settings_may_discover(settings)) || logs_scan(&query, &logs, &err) < 0)
		add(sources, "journal", false,
		    xstrdup(startswith(err.message, "journal: ") ?: err.message));
	else
		add(sources, "journal", true,
		    xasprintf("unit %s, last written %s", unit ?: "llama-swap",
			      FMT_TIME(logs.last)));
}

static void probe_swap(const struct swap *swap, struct sources *sources)
{
	const struct swap_config *config = swap->config;
	CLEANUP(swap_running_done) struct swap_running running = {0};
	struct error err = swap->api_error;

	if (!config)
		add(sources, "config", false, xstrdup(swap->config_error.message));
	else
		add(sources, "config", true,
		    xasprintf("%s, with %zu model%s%s",
			      config->context.config ?: config->context.config_dir,
			      config->models.n, plural(config->models.n),
			      config->logs_upstream
				      ? ""
				      : "; add logToStdout: both to keep llama-server's output"));

	if (!swap->api.url || swap_list_running(&swap->api, &running, &err) < 0)
		add(sources, "llama-swap", false, xstrdup(err.message));
	else
		add(sources, "llama-swap", true,
		    xasprintf("%s, with %zu model%s loaded", swap->api.url, running.processes.n,
			      plural(running.processes.n)));
}

static int probe_gpus(const struct settings *settings, struct sources *sources, struct error *err)
{
	CLEANUP(gpu_set_done) struct gpu_set set = {0};
	const int r = gpu_plan(settings, &set, err);

	for (size_t i = 0; i < set.n; i++)
		add(sources, "GPU", true,
		    xasprintf("%s, %s of %s MiB free", set.gpus[i].name, FMT_MIB(set.gpus[i].free),
			      FMT_MIB(set.gpus[i].total)));
	if (!set.n)
		add(sources, "GPU", false,
		    xasprintf("%s; name one with --gpu or --gpu-memory",
			      *set.problem ? set.problem : "none found"));
	return r;
}

int sources_probe(const struct settings *settings, struct sources *ret, struct error *err)
{
	CLEANUP(swap_done) struct swap swap = {0};
	const int r = swap_open(settings, &swap, err);

	if (r < 0)
		return r;
	probe_webui(settings, ret);
	probe_swap(&swap, ret);
	probe_journal(settings, &swap, ret);
	return probe_gpus(settings, ret, err);
}

void sources_done(struct sources *sources)
{
	vec_foreach(s, &sources->list)
		free(s->detail);
	vec_done(&sources->list);
}

static void show_some(const struct sources *sources, bool readable, const char *title)
{
	vec_foreach(s, &sources->list) {
		if (s->readable != readable)
			continue;
		if (title)
			out_heading("%s", TAKE(title));
		out_styled(readable ? STYLE_GOOD : STYLE_WARN, "  %-12s", s->name);
		out_wrap("", "%s", s->detail);
	}
}

void sources_show(const struct sources *sources)
{
	size_t readable = 0;

	vec_foreach(s, &sources->list)
		readable += s->readable;
	out("llamavet %s can read %zu of %zu sources here.\n", VERSION, readable, sources->list.n);
	show_some(sources, true, "Found");
	show_some(sources, false, "Not read");
	out_heading("Try");
	out("  llamavet triage LINK   why a shared chat failed; without a link, the latest\n"
	    "  llamavet journal       what has gone wrong in the logs\n"
	    "  llamavet vram          which models fit the GPU\n"
	    "  llamavet check         the health of the whole stack\n"
	    "  llamavet --help        the other commands\n"
	    "\nFlags can be made permanent in llamavet.conf(5).\n");
}

cJSON *sources_json(const struct sources *sources)
{
	CLEANUP(report_done) struct report report = {0};

	vec_foreach(s, &sources->list)
		if (!s->readable)
			report_unread(&report, s->name, "%s", s->detail);

	cJSON *document = report_json(&report), *found = json_add_array(document, "sources");

	vec_foreach(s, &sources->list) {
		if (!s->readable)
			continue;

		cJSON *item = json_add_object(found, NULL);

		json_add_string(item, "source", s->name);
		json_add_string(item, "detail", s->detail);
	}
	return document;
}
