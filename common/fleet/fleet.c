#include "fleet/fleet.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/settings.h"
#include "llama/machine.h"
#include "swap/resident.h"

#define MEMBERS_PER_THREAD 4

/* A server that is told nothing but to keep the cards' order sees them all. */
static void copy_gpus(const struct gpu_set *gpus, struct gpu_set *ret)
{
	char order[] = "CUDA_DEVICE_ORDER=PCI_BUS_ID";

	gpu_visible(gpus, (char *[]){order, NULL}, ret);
}

int fleet_open(const struct settings *settings, const struct swap *swap, uint64_t host_free,
	       struct fleet *ret, struct error *err)
{
	const bool named = gpu_is_named(settings);
	struct fleet_machine *machine = &ret->machine;
	int r;

	if ((r = llama_settings_read(settings, &machine->margin, &machine->build, err)) < 0 ||
	    (r = gpu_plan(settings, &ret->gpus, err)) < 0)
		return r;
	ret->swap = swap;
	fleet_servers_find(swap, &ret->gpus, &ret->servers);
	copy_gpus(&ret->gpus, &ret->vacated);
	fleet_servers_release(&ret->servers, &ret->vacated);
	machine->gpus = &ret->vacated;
	machine->cpu_only = named && !ret->gpus.n;
	machine->host_free = host_free;

	/* This host's RAM counts beside this host's cards, or under this host's llama-swap. */
	if (host_free || ((named || !ret->gpus.n) && !swap->service.pid) ||
	    host_memory_read(&ret->host, NULL) < 0)
		return 0;
	machine->host_free = ret->host.available;
	vec_foreach(server, &ret->servers.list)
		machine->host_free += server->ram;
	return 0;
}

void fleet_done(struct fleet *fleet)
{
	fleet_foreach(member, fleet) {
		llama_fixes_done(&member->crowded_fixes);
		gpu_set_done(&member->crowded_gpus);
		strv_done(&member->company);
		fleet_entry_done(&member->entry);
	}
	free(fleet->members);
	array_foreach(shelf, fleet->shelves)
		llama_shelf_done(shelf);
	fleet_servers_done(&fleet->servers);
	gpu_set_done(&fleet->vacated);
	gpu_set_done(&fleet->gpus);
}

/* Members are handed out to threads, since reading a header takes milliseconds. */
struct worker {
	struct fleet *fleet;
	void (*task)(struct worker *worker, struct fleet_member *member);
	atomic_size_t *next;
	struct llama_shelf *shelf;
	const struct fleet_entry *previous;
};

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (size_t i; (i = atomic_fetch_add(worker->next, 1)) < worker->fleet->n_members;)
		if (worker->fleet->members[i].opened)
			worker->task(worker, &worker->fleet->members[i]);
	return NULL;
}

static void for_each_member(struct fleet *fleet,
			    void (*task)(struct worker *, struct fleet_member *))
{
	const size_t cores = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	const size_t n =
		MIN(MIN(cores, FLEET_MAX_THREADS), 1 + fleet->n_members / MEMBERS_PER_THREAD);
	struct worker workers[FLEET_MAX_THREADS];
	pthread_t threads[FLEET_MAX_THREADS];
	atomic_size_t next = 0;
	size_t started = 1;

	for (size_t i = 0; i < FLEET_MAX_THREADS; i++)
		workers[i] = (struct worker){fleet, task, &next, &fleet->shelves[i]};
	while (started < n && pthread_create(&threads[started], NULL, work, &workers[started]) == 0)
		started++;
	work(&workers[0]);
	while (--started)
		pthread_join(threads[started], NULL);
}

static void estimate_alone(struct worker *worker, struct fleet_member *member)
{
	const struct fleet *fleet = worker->fleet;
	const struct swap_config *config = fleet->swap->config;
	const struct swap_model *model = &config->models.items[member - fleet->members];
	const struct fleet_entry *previous = worker->previous;
	struct fleet_entry *entry = &member->entry;
	struct fleet_machine machine = fleet->machine;

	/* Most entries run one program, whose build need not be read again. */
	if (previous && previous->server->args.build_known && !previous->launch.image &&
	    model->argv.n && streq(previous->launch.argv.items[0], model->argv.items[0]))
		machine.build = previous->server->args.build;
	vec_foreach(server, &fleet->servers.list)
		member->measured.gpu.total += streq(server->model, model->id) ? server->gpu : 0;
	if (fleet_entry_open(config, model, &machine, worker->shelf, entry) < 0)
		return;
	worker->previous = entry;
	if (member->wanted)
		llama_fixes_find(entry->server, &entry->machine, &entry->estimate, &entry->fixes);
}

static bool is_same_card(const struct gpu *a, const struct gpu *b)
{
	return a->vendor == b->vendor && a->index == b->index;
}

/* What a member takes of a card while it is resident; with no card, of the host's memory. */
static uint64_t share_of(const struct fleet *fleet, const struct fleet_member *member,
			 const struct gpu *card)
{
	const struct fleet_entry *entry = &member->entry;
	const struct llama_estimate *e = &entry->estimate;
	uint64_t held = 0;

	if (entry->server && !llama_fits(e) && e->verdict != LLAMA_OOM_RUNTIME)
		return 0;
	if (entry->server && !card)
		return e->host.total - e->host.pool;
	for (size_t i = 0; entry->server && i < MIN(entry->gpus.n, e->n_devices); i++)
		if (is_same_card(&entry->gpus.gpus[i], card))
			return e->devices[i].use.total;

	/* Of another server only a measurement is known. */
	for (size_t i = 0; member->measured.gpu.total && card && i < card->n_holders; i++) {
		const struct fleet_server *server =
			fleet_server_of(&fleet->servers, card->holders[i].pid);

		held += server && streq(server->model, entry->model->id) ? card->holders[i].bytes
									 : 0;
	}
	return held;
}

/* What is left of `free` beside the heaviest company, whose members are added to the list. */
static uint64_t crowd(const struct fleet *fleet, struct fleet_member *member,
		      const struct gpu *card, uint64_t free)
{
	AUTOFREE uint64_t *weights = xcalloc(fleet->n_members, sizeof(*weights));
	AUTOFREE bool *marks = xcalloc(fleet->n_members, sizeof(*marks));

	for (size_t i = 0; i < fleet->n_members; i++)
		weights[i] = share_of(fleet, &fleet->members[i], card);

	const uint64_t taken =
		swap_company(fleet->swap->config, member->entry.model, weights, marks);

	for (size_t i = 0; i < fleet->n_members; i++) {
		const char *id = fleet->swap->config->models.items[i].id;

		if (marks[i] && weights[i] && !strv_contains(&member->company, id))
			strv_push(&member->company, id);
	}
	/* A host with nothing left is not one of unknown size. */
	return free > taken ? free - taken : MIN(free, 1);
}

static void estimate_crowded(struct worker *worker, struct fleet_member *member)
{
	const struct fleet_entry *entry = &member->entry;
	struct llama_machine *machine = &member->crowded_machine;

	if (!member->wanted || !entry->server || !llama_fits(&entry->estimate))
		return;
	*machine = entry->machine;
	copy_gpus(&entry->gpus, &member->crowded_gpus);
	if (machine->gpus == &entry->gpus)
		machine->gpus = &member->crowded_gpus;
	for (size_t i = 0; i < member->crowded_gpus.n; i++) {
		struct gpu *card = &member->crowded_gpus.gpus[i];

		card->free = crowd(worker->fleet, member, card, card->free);
	}
	if (machine->host_free)
		machine->host_free = crowd(worker->fleet, member, NULL, machine->host_free);
	if (!member->company.n)
		return;
	llama_estimate(entry->server, machine, &member->crowded);
	llama_fixes_find(entry->server, machine, &member->crowded, &member->crowded_fixes);
}

static int want(struct fleet *fleet, const char *name, struct error *err)
{
	const struct swap_config *config = fleet->swap->config;
	const struct swap_model *model = swap_config_model(config, name);
	const struct swap_route *route = swap_config_route(config, name);

	if (!model && route)
		return error_set(err, -ENOENT, "%s runs on another machine", name);
	if (!model)
		return error_set(err, -ENOENT, "%s has no model %s", config->files.items[0].path,
				 name);
	fleet->members[model - config->models.items].wanted = true;
	for (size_t i = 0; i < fleet->n_members; i++)
		fleet->members[i].opened |= swap_keeps(config, model, &config->models.items[i]);
	return 0;
}

int fleet_survey(struct fleet *fleet, char *const *names, struct error *err)
{
	fleet->n_members = fleet->swap->config->models.n;
	fleet->members = xcalloc(fleet->n_members + 1, sizeof(*fleet->members));
	fleet_foreach(member, fleet)
		member->wanted = member->opened = !names || !*names;
	for (; names && *names; names++)
		if (want(fleet, *names, err) < 0)
			return -ENOENT;
	for_each_member(fleet, estimate_alone);
	for_each_member(fleet, estimate_crowded);
	return 0;
}
