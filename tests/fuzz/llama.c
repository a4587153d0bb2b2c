/*
 * A command line and a model's shape, through the estimate and the solver. The input's lines are
 * the cards' free MiB, the build, the variables and flags, and then the shape as llama.h takes it.
 */
#include "fuzz.h"

#include "../unit/llama.h"
#include "llama/show.h"

static char *nowhere(void *context __attribute__((unused)),
		     const char *path __attribute__((unused)))
{
	return NULL;
}

static void solve(const struct llama_server *server, const struct llama_machine *machine)
{
	CLEANUP(llama_fixes_done) struct llama_fixes fixes = {0};
	CLEANUP(report_done) struct report report = {0};
	AUTOJSON cJSON *document = cJSON_CreateObject();
	struct llama_estimate e;

	llama_estimate(server, machine, &e);
	llama_fixes_find(server, machine, &e, &fixes);
	llama_report(&report, NULL, server, &e, &fixes);
	llama_json(document, server, &e, &fixes);
	if (llama_fits(&e) && e.gpu.total > gpu_set_free(machine->gpus))
		abort();
	vec_foreach(fix, &fixes.list) {
		CLEANUP(llama_server_freep)
		struct llama_server *fixed = llama_server_with(server, fix->args.items);

		llama_estimate(fixed, machine, &e);
		if (!llama_fits(&e))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTOFREE char *text = xstrndup((const char *)data, size);
	char *shape = text;
	const char *free_mib = strsep(&shape, "\n");
	const char *build = strsep(&shape, "\n");
	const char *flags = strsep(&shape, "\n");
	CLEANUP(gguf_freep) struct gguf *header = made_up_header(shape ?: "");
	CLEANUP(llama_shelf_done) struct llama_shelf shelf = {0};
	CLEANUP(llama_server_freep) struct llama_server *server = NULL;
	CLEANUP(strv_done) struct strv words = {0};
	struct llama_command command = {.host_path = nowhere, .header = header};
	struct made_up_cards cards;

	if (!shape)
		return 0;
	strv_split(&words, flags, " ");
	command.argv = command.env = words.items;
	while (command.argv && *command.argv && **command.argv != '-')
		command.argv++;
	command.build = (unsigned)strtoul(build, NULL, 10);
	command.projector_header = gguf_key(header, "clip.vision.patch_size") ? header : NULL;
	if (llama_server_open(&command, &shelf, &server, NULL) == 0)
		solve(server, made_up_cards(&cards, free_mib));
	return 0;
}
