#include "fleet/entry.h"

#include "llama/build.h"
#include "llama/machine.h"

struct locator {
	struct fleet_entry *entry;
	bool hidden; /* the last path has no place on this host */
};

static char *host_path(void *context, const char *path)
{
	struct locator *locator = context;
	char *here = swap_launch_path(&locator->entry->launch, path);

	str_set(&locator->entry->last_file, xstrdup(here));
	locator->hidden = !here;
	return here;
}

static unsigned detect_build(const struct swap_launch *launch)
{
	AUTOFREE char *program = swap_launch_program(launch);

	return llama_build_detect(program ?: launch->image ?: launch->argv.items[0]);
}

int fleet_entry_open(const struct swap_config *config, const struct swap_model *model,
		     const struct fleet_machine *machine, struct llama_shelf *shelf,
		     struct fleet_entry *ret)
{
	struct locator locator = {ret};

	*ret = (struct fleet_entry){.model = model};
	swap_launch_read(config, model, &ret->launch);
	gpu_visible(machine->gpus, ret->launch.env.items, &ret->gpus);
	ret->machine = (struct llama_machine){
		.gpus = machine->gpus->n || machine->cpu_only ? &ret->gpus : llama_any_card(),
		.host_free = machine->host_free,
		.margin = machine->margin,
	};
	if (ret->launch.not_llama)
		return ret->status = error_set(&ret->reason, -ENOEXEC, "%s", ret->launch.not_llama);

	const struct llama_command command = {
		.argv = ret->launch.argv.items + 1,
		.env = ret->launch.env.items,
		.build = machine->build ?: detect_build(&ret->launch),
		.host_path = host_path,
		.context = &locator,
	};

	ret->status = llama_server_open(&command, shelf, &ret->server, &ret->reason);
	if (ret->status < 0)
		return ret->status = locator.hidden ? -ENODATA : ret->status;
	llama_estimate(ret->server, &ret->machine, &ret->estimate);
	return 0;
}

void fleet_entry_done(struct fleet_entry *entry)
{
	llama_fixes_done(&entry->fixes);
	llama_server_free(entry->server);
	free(entry->last_file);
	gpu_set_done(&entry->gpus);
	swap_launch_done(&entry->launch);
}
