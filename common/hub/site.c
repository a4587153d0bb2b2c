/* Gathers what the advice needs to know of this machine. */
#include "hub/advice.h"

#include "fleet/servers.h"
#include "llama/build.h"
#include "llama/machine.h"

/* A new model replaces those that llama-swap has loaded, so their memory counts as free. */
static void release_fleet(const struct settings *settings, struct site *site)
{
	CLEANUP(swap_done) struct swap swap = {0};
	CLEANUP(fleet_servers_done) struct fleet_servers servers = {0};

	if (swap_open(settings, &swap, NULL) < 0)
		return;
	fleet_servers_find(&swap, &site->gpus, &servers);
	fleet_servers_release(&servers, &site->gpus);
	vec_foreach(server, &servers.list)
		site->machine.host_free += server->ram;
}

static void learn_speeds(const struct settings *settings, struct site *site, struct report *report)
{
	CLEANUP(history_done) struct history history = {0};
	CLEANUP(standings_done) struct standings standings = {0};
	AUTOFREE char *machine = history_machine(&site->gpus);
	VEC(double) speeds = {0};
	struct error err;

	if (history_load(settings, &history, &err) < 0)
		report_unread(report, "benchmark history", "%s", err.message);
	site->speeds = speed_calibrate(&history, &site->gpus);
	history_standings(&history, &standings);
	vec_foreach(standing, &standings.list)
		if (streq(standing->latest->machine, machine))
			*vec_push(&speeds) = standing->latest->generation.mean;
	site->fleet_size = speeds.n;
	if (speeds.n)
		site->fleet_speed =
			(speeds.items[(speeds.n - 1) / 2] + speeds.items[speeds.n / 2]) / 2;
	vec_done(&speeds);
}

int site_open(const struct settings *settings, int64_t host_memory, struct site *ret,
	      struct report *report, struct error *err)
{
	const bool named = gpu_is_named(settings);
	const char *program = settings->value[SETTING_SERVER];
	struct host_memory host;
	int r = llama_settings_read(settings, &ret->machine.margin, &ret->build, err);

	if (r == 0)
		r = gpu_plan(settings, &ret->gpus, err);
	if (r < 0)
		return r;
	if (ret->gpus.problem[0])
		report_unread(report, "GPU", "%s", ret->gpus.problem);
	if (!program && settings_may_discover(settings))
		program = "llama-server";
	ret->build = ret->build ?: llama_build_detect(program);
	ret->machine.gpus = &ret->gpus;
	if (!named && host_memory_read(&host, NULL) == 0) {
		ret->machine.host_free = host.available;
		release_fleet(settings, ret);
	}
	ret->machine.host_free = (uint64_t)host_memory ?: ret->machine.host_free;
	learn_speeds(settings, ret, report);
	return 0;
}

void site_done(struct site *site)
{
	gpu_set_done(&site->gpus);
}
