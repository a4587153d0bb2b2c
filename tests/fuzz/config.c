/* llama-swap's config: macros, command lines, wrappers, the matrix, and edits to all of them. */
#include "fuzz.h"

#include "swap/edit.h"
#include "swap/filter.h"
#include "swap/launch.h"
#include "swap/resident.h"

static void exercise(const struct swap_config *config, const struct swap_model *model)
{
	CLEANUP(swap_launch_done) struct swap_launch launch;
	CLEANUP(strv_done) struct strv args = {0};
	AUTOJSON cJSON *body = cJSON_CreateObject();

	swap_launch_read(config, model, &launch);
	free(swap_launch_path(&launch, "/models/m.gguf"));
	swap_launch_port(&launch, model->port);
	swap_keeps(config, model, config->models.items);
	swap_filter_request(model, body);

	/* One word less, one word changed and one flag more. */
	for (size_t i = 1; i + 1 < launch.argv.n; i++)
		strv_push(&args, i == 4 ? "512" : launch.argv.items[i]);
	strv_split(&args, "-ub 256", " ");
	free(swap_diff_args(config, model, args.items));
	free(swap_diff_key(config, model, "ttl", "60"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(swap_context_done) struct swap_context context = {.config = xstrdup("c.yaml")};
	CLEANUP(swap_config_freep) struct swap_config *config = NULL;
	AUTOFREE char *text = xstrndup((const char *)data, size);

	/* --env-file would read the file that it names. */
	if (strstr(text, "file"))
		return -1;
	strv_split(&context.env, "A=a b;Q=\"\\;EMPTY=", ";");
	if (swap_config_parse(&context, text, &config, NULL) < 0)
		return 0;
	if (config->models.n)
		exercise(config, &config->models.items[config->models.n - 1]);
	free(swap_diff_key(config, NULL, "logToStdout", "both"));
	return 0;
}
