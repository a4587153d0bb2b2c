#include "bench/room.h"

#include <unistd.h>

#include "llama/show.h"

#define HOLDERS_SHOWN 8

int room_read(const struct bench_request *request, const struct swap *swap,
	      const struct subject *subject, struct room *room, struct error *err)
{
	const struct settings *settings = request->settings;
	CLEANUP(gpu_set_done) struct gpu_set live = {0}, named = {0};
	struct host_memory host;
	int r = host_memory_read(&host, err);

	if (r == 0 && gpu_is_named(settings))
		r = gpu_plan(settings, &named, err);
	if (r < 0)
		return r;
	gpu_probe(&live);
	room_done(room);
	gpu_visible(live.n || !named.n ? &live : &named, subject->env.items, &room->gpus);
	for (size_t i = 0; i < room->gpus.n; i++) {
		const bool capped =
			named.n && (!live.n || settings->origin[SETTING_GPU_MEMORY] == ORIGIN_FLAG);

		room->cap[i] = !capped	? UINT64_MAX
			       : live.n ? named.gpus[MIN(i, named.n - 1)].free
					: room->gpus.gpus[i].free;
	}
	fleet_servers_find(swap, &room->gpus, &room->fleet);
	room->host_free = host.available;
	room->margin = request->margin;
	return 0;
}

void room_done(struct room *room)
{
	gpu_set_done(&room->gpus);
	fleet_servers_done(&room->fleet);
}

static uint64_t servers_on(const struct room *room, const struct gpu *gpu)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < gpu->n_holders; i++) {
		const struct gpu_holder *holder = &gpu->holders[i];

		if (fleet_server_of(&room->fleet, holder->pid) ||
		    startswith(holder->name, "llama-"))
			sum += holder->bytes;
	}
	return sum;
}

struct llama_machine room_machine(const struct room *room, enum vacated vacated,
				  struct gpu_set *gpus)
{
	struct llama_machine machine = {gpus, room->host_free, room->margin};

	*gpus = (struct gpu_set){0};
	for (size_t i = 0; i < room->gpus.n; i++) {
		struct gpu *gpu = gpu_set_add(gpus, &room->gpus.gpus[i]);

		if (vacated == VACATED_ALL)
			gpu->free = gpu->total;
		else if (vacated == VACATED_SERVERS)
			gpu->free = MIN(gpu->free + servers_on(room, gpu), gpu->total);
		gpu->free = MIN(gpu->free, room->cap[i]);
	}
	if (vacated != VACATED_NOTHING)
		vec_foreach(server, &room->fleet.list)
			machine.host_free += server->ram;
	return machine;
}

void room_estimate(const struct room *room, enum vacated vacated, const struct llama_server *server,
		   struct llama_estimate *ret)
{
	CLEANUP(gpu_set_done) struct gpu_set gpus;
	const struct llama_machine machine = room_machine(room, vacated, &gpus);

	llama_estimate(server, &machine, ret);
}

bool room_allows(const struct llama_estimate *estimate)
{
	return llama_fits(estimate) ||
	       (estimate->verdict == LLAMA_REFUSED && estimate->headroom >= 0);
}

/* Names the holders. Returns the largest of them that is not llama-swap's, or NULL. */
static const struct gpu_holder *name_holders(const struct room *room, struct finding *f)
{
	const struct gpu_holder *stranger = NULL;

	for (const struct gpu *gpu = room->gpus.gpus; gpu && gpu < room->gpus.gpus + room->gpus.n;
	     gpu++) {
		for (size_t i = 0; i < MIN(gpu->n_holders, HOLDERS_SHOWN); i++) {
			const struct gpu_holder *holder = &gpu->holders[i];
			const struct fleet_server *ours =
				fleet_server_of(&room->fleet, holder->pid);
			AUTOFREE char *who =
				ours ? xasprintf("llama-swap's model %s", ours->model ?: "process")
				     : xstrdup(*holder->name ? holder->name : "a process");

			finding_evidence(f, "gpu", 0, "%s (pid %d) holds %s MiB of the %s", who,
					 (int)holder->pid,
					 holder->bytes ? FMT_MIB(holder->bytes) : "some",
					 gpu->name);
			if (!ours && (!stranger || holder->bytes > stranger->bytes))
				stranger = holder;
		}
	}
	return stranger;
}

/* `alone` is the estimate without the other servers, and `empty` that on an idle card. */
static void report_busy(const struct room *room, const struct llama_estimate *now,
			const struct llama_estimate *alone, const struct llama_estimate *empty,
			const char *model, struct report *report)
{
	struct finding *f = report_add(report, CAUSE_GPU_BUSY, CONFIDENCE_LIKELY, model);
	const struct gpu_holder *stranger = name_holders(room, f);
	uint64_t fleet = 0;

	finding_summary(
		f, "It needs %s MiB and %s are free now%s.",
		FMT_MIB((room_allows(alone) ? alone : empty)->gpu.total),
		FMT_MIB(gpu_set_free(&room->gpus)),
		room_allows(now) ? ", so --fit would shrink it and another setup be measured" : "");
	vec_foreach(server, &room->fleet.list)
		fleet += server->gpu;
	if (fleet && room_allows(alone) && 2 * fleet >= room_held_by_servers(room))
		finding_fix(f, "Add --unload: llama-swap then releases the card, and loads its "
			       "models again afterwards.");
	else if (stranger)
		finding_fix(f, "Stop process %d, which is not known to be llama-swap's.",
			    (int)stranger->pid);
}

static bool shrinks(const struct llama_estimate *now, const struct llama_estimate *alone)
{
	return now->gpu_read < alone->gpu_read || now->ctx < alone->ctx;
}

bool room_refuses(const struct room *room, enum vacated vacated, const struct llama_server *server,
		  const char *model, struct report *report)
{
	CLEANUP(llama_fixes_done) struct llama_fixes fixes = {0};
	CLEANUP(gpu_set_done) struct gpu_set gpus;
	const struct llama_machine machine = room_machine(room, vacated, &gpus);
	struct llama_estimate now, alone, empty;

	llama_estimate(server, &machine, &now);
	room_estimate(room, MAX(vacated, VACATED_SERVERS), server, &alone);
	if (room_allows(&now) && !shrinks(&now, &alone))
		return false;
	room_estimate(room, VACATED_ALL, server, &empty);
	if (now.verdict != LLAMA_OOM_HOST && (room_allows(&alone) || room_allows(&empty))) {
		report_busy(room, &now, &alone, &empty, model, report);
		return true;
	}
	llama_fixes_find(server, &machine, &now, &fixes);

	struct finding *f = llama_report(report, model, server, &now, &fixes);

	if (f && vacated == VACATED_NOTHING)
		name_holders(room, f);
	return true;
}

uint64_t room_held_by_servers(const struct room *room)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < room->gpus.n; i++)
		sum += servers_on(room, &room->gpus.gpus[i]);
	return sum;
}

uint64_t room_held_by_group(const struct room *room, pid_t group)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < room->gpus.n; i++) {
		const struct gpu *gpu = &room->gpus.gpus[i];

		for (size_t k = 0; k < gpu->n_holders; k++)
			sum += getpgid(gpu->holders[k].pid) == group ? gpu->holders[k].bytes : 0;
	}
	return sum;
}

uint64_t room_held_by_model(const struct room *room, const char *model)
{
	uint64_t sum = 0;

	vec_foreach(server, &room->fleet.list)
		sum += streq(server->model, model) ? server->gpu : 0;
	return sum;
}
