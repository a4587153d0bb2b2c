/* Whether llama-swap and Open WebUI answer, and agree on the models. Only a probe loads one. */
#include "base/listen.h"
#include "base/proc.h"
#include "check/watch.h"
#include "fleet/servers.h"
#include "net/http.h"
#include "net/url.h"
#include "registry/sync.h"
#include "replay/exchange.h"
#include "swap/words.h"
#include "webui/discover.h"

#define DEFAULT_HEALTH_TIMEOUT 120
#define PROBE_TOKENS 16

/* `r` is the call's error, or -ESRCH if there is no process to call. */
static struct finding *report_down(struct watch *watch, const char *service, int r)
{
	struct finding *f = report_add(&watch->report, CAUSE_SERVICE_DOWN, CONFIDENCE_PROVED, NULL);

	finding_subject(f, service);
	finding_summary(f, "%s does not answer: %s.", service,
			r == -ESRCH ? "its process is gone" : watch->error.message);
	if (r == -ENOENT || r == -EBADMSG)
		finding_fix(f, "Something else answers there. Correct the URL, or free the port.");
	else if (r == -ETIMEDOUT)
		finding_fix(f,
			    "It hangs, or the machine is overloaded. If that lasts, restart it.");
	watch_gauge(watch, GAUGE_SERVICE_UP, service, 0);
	watch->partial = true;
	return f;
}

/* A service that discovery found once is down, not absent, when it finds none. */
static bool was_discovered(const struct watch *watch)
{
	return json_bool(watch->memory, "discovered", false);
}

static usec_t process_start(const struct scene *scene, const char *model)
{
	CLEANUP(fleet_servers_done) struct fleet_servers servers;

	fleet_servers_find(&scene->swap, &(struct gpu_set){0}, &servers);
	vec_foreach(server, &servers.list)
		if (streq(server->model, model))
			return proc_started(server->pid);
	return 0;
}

/*
 * llama-swap does not say how long a state has lasted. A starting process's age does; otherwise
 * only our earlier sightings are left, and those may have been of another start.
 */
static void check_transition(const struct scene *scene, const struct swap_process *process,
			     const cJSON *before, struct watch *watch)
{
	const struct swap_config *config = scene->swap.config;
	const usec_t limit = (config ? config->health_check_timeout : DEFAULT_HEALTH_TIMEOUT) * SEC;
	AUTOFREE char *key = xasprintf("%s %s", process->state, process->model);
	const usec_t started =
		streq(process->state, "starting") ? process_start(scene, process->model) : 0;
	const usec_t since = started ?: MAX(json_int(before, key, scene->now), 0);

	json_add_int(watch_notes(watch, "changing"), key, since);
	if (scene->now - since <= limit)
		return;

	struct finding *f =
		report_add(&watch->report, CAUSE_MODEL_STUCK,
			   started ? CONFIDENCE_PROVED : CONFIDENCE_LIKELY, process->model);

	finding_summary(f, "It has been %s for %s; healthCheckTimeout is %s.", process->state,
			FMT_DURATION(scene->now - since), FMT_DURATION(limit));
}

static int swap_is_down(const struct scene *scene, struct watch *watch, int r)
{
	const struct swap_service *service = &scene->swap.service;
	struct finding *f = report_down(watch, "llama-swap", r);

	if (service->unit && !f->fix)
		finding_fix(f, "Run llamavet journal to see why, then systemctl %srestart %s.",
			    service->user_unit ? "--user " : "", service->unit);
	return 0;
}

int watch_swap(const struct scene *scene, struct watch *watch)
{
	const struct swap *swap = &scene->swap;
	const bool absent = !swap->service.pid && swap->service_status != -ENOTUNIQ;
	CLEANUP(swap_running_done) struct swap_running running = {0};
	AUTOJSON cJSON *before = cJSON_DetachItemFromObjectCaseSensitive(watch->memory, "changing");

	if (swap->service.pid)
		json_set(watch->memory, "discovered", cJSON_CreateTrue());
	if (!swap->api.url && absent && was_discovered(watch))
		return swap_is_down(scene, watch, -ESRCH);
	if (!swap->api.url)
		return error_set(&watch->error, -ESRCH, "%s", swap->api_error.message);

	const int r = swap_list_running(&swap->api, &running, &watch->error);

	if (r < 0 && r != -EACCES)
		return swap_is_down(scene, watch, r);
	watch_gauge(watch, GAUGE_SERVICE_UP, "llama-swap", 1);
	if (r < 0)
		return r;
	watch_gauge(watch, GAUGE_LOADED, NULL, (double)running.processes.n);
	vec_foreach(process, &running.processes)
		if (streq(process->state, "starting") || streq(process->state, "stopping"))
			check_transition(scene, process, before, watch);
	return 0;
}

/* The URL of the Open WebUI that runs here. -ENOMEDIUM means that surely none does. */
static int discover_webui(char **ret, struct error *err)
{
	CLEANUP(whereabouts_done) struct whereabouts where = {0};
	CLEANUP(pids_done) struct pids processes = {0};
	CLEANUP(strv_done) struct strv argv = {0};

	proc_find("", &processes);

	const int r = discover_database(&processes, "", &where, err);

	if (r < 0)
		return r;
	if (!where.pid || proc_argv(where.pid, &argv) < 0)
		return error_set(err, -ENOMEDIUM, "no Open WebUI is running here");

	/* Its start script always passes a port; `open-webui serve` has this one by default. */
	const char *port = swap_option(argv.items, "port") ?: "8080";
	AUTOFREE char *host = listen_host(where.pid, swap_option(argv.items, "host"));

	if (!host)
		return error_set(err, -EHOSTUNREACH,
				 "Open WebUI listens only inside its container");
	*ret = xasprintf("http://%s:%s", host, port);
	return 0;
}

static int find_webui(const struct scene *scene, struct watch *watch, char **ret)
{
	const struct settings *settings = scene->settings;

	if (settings->value[SETTING_WEBUI_URL])
		return url_base(settings->value[SETTING_WEBUI_URL], ret, &watch->error);
	if (!settings_may_discover(settings) || settings->origin[SETTING_DB] == ORIGIN_FLAG)
		return error_set(&watch->error, -EDESTADDRREQ, "give its address with --webui-url");

	struct error why;
	const int r = discover_webui(ret, &why);

	if (r == 0)
		json_set(watch->memory, "discovered", cJSON_CreateTrue());
	else
		error_format(&watch->error, "%s; give its address with --webui-url", why.message);
	return r;
}

int watch_webui(const struct scene *scene, struct watch *watch)
{
	AUTOFREE char *base = NULL;
	int r = find_webui(scene, watch, &base);

	if (r == -ENOMEDIUM && was_discovered(watch)) {
		report_down(watch, "Open WebUI", -ESRCH);
		return 0;
	}
	if (r < 0)
		return r;

	AUTOFREE char *url = url_join(base, "/health");
	const struct http_request request = {url, .timeout = scene_patience(scene)};

	r = http_json(&request, NULL, NULL, &watch->error);
	/* Open WebUI leaves /health open, so a refusal is that of a login in front of it. */
	if (r == -EACCES)
		return r;
	if (r < 0)
		report_down(watch, "Open WebUI", r);
	else
		watch_gauge(watch, GAUGE_SERVICE_UP, "Open WebUI", 1);
	return 0;
}

/* A finding lists only its first items, so one comes into view also when another is put right. */
static bool has_grown(const struct finding *f, const cJSON *before)
{
	const cJSON *items = json_get(before, "items");
	const int64_t known = json_int(before, "count", 0), count = (int64_t)f->count;

	if (count < known && known > cJSON_GetArraySize(items))
		return false;
	vec_foreach(item, &f->evidence)
		if (!json_get(items, item->text))
			return true;
	return count > known;
}

int watch_registry(const struct scene *scene, struct watch *watch)
{
	AUTOJSON cJSON *before = cJSON_DetachItemFromObjectCaseSensitive(watch->memory, "drift");
	const int r = registry_check(scene->settings, &scene->swap, &watch->report, &watch->error);

	vec_foreach(found, &watch->report.findings) {
		struct finding *f = *found;
		cJSON *note = json_add_object(watch_notes(watch, "drift"), cause_name(f->cause));
		cJSON *items = json_add_object(note, "items");

		if (has_grown(f, json_get(before, cause_name(f->cause))))
			finding_note(f, "new", cJSON_CreateTrue());
		json_add_int(note, "count", (int64_t)f->count);
		vec_foreach(item, &f->evidence)
			json_add_bool(items, item->text, true);
		/* It counts its items, which here would read as so many occurrences. */
		f->count = 1;
	}
	return r;
}

static int probe(const struct scene *scene, const char *model, struct watch *watch)
{
	AUTOJSON cJSON *request = must_exist(cJSON_CreateObject());
	cJSON *message = json_add_object(json_add_array(request, "messages"), NULL);

	json_add_string(message, "role", "user");
	json_add_string(message, "content", "Say hello.");
	json_add_string(request, "model", model);
	json_add_int(request, "max_tokens", PROBE_TOKENS);
	json_add_bool(request, "stream", true);

	AUTOFREE char *url = url_join(scene->swap.api.url, "/v1/chat/completions");
	AUTOFREE char *body = json_format(request, false);
	const usec_t left = MAX((scene->deadline - clock_monotonic()) * 9 / 10, MSEC);
	const struct exchange_call call = {url, scene->swap.api.key, body, left, left};
	CLEANUP(exchange_done) struct exchange x = {0};
	const int r = exchange_run(&call, &x, &watch->error);

	if (r < 0)
		return r;
	/* A model that thinks first has no answer after so few tokens, and is well. */
	if (x.outcome == OUTCOME_COMPLETE || x.outcome == OUTCOME_REASONING_ONLY)
		watch_gauge(watch, GAUGE_FIRST_TOKEN, model, (double)MAX(x.first_token, 0) / SEC);
	else if (x.outcome != OUTCOME_INTERRUPTED)
		finding_subject(report_take(&watch->report, exchange_finding(&x, model)), "probe");
	return 0;
}

int watch_probe(const struct scene *scene, struct watch *watch)
{
	int r = 0;

	if (!scene->probes)
		return WATCH_IDLE;
	if (!scene->swap.api.url)
		return error_set(&watch->error, -ESRCH, "%s", scene->swap.api_error.message);
	for (char *const *model = scene->probes; *model && r == 0; model++)
		r = probe(scene, *model, watch);
	return r;
}
