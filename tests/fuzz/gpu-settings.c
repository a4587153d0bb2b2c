/* Three lines: the settings gpu and gpu-memory, and a variable of a server's environment. */
#include "fuzz.h"

#include "base/str.h"
#include "gpu/gpu.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(settings_done) struct settings settings = {0};
	CLEANUP(gpu_set_done) struct gpu_set all = {0}, seen = {0};
	AUTOFREE char *text = xstrndup((const char *)data, size);
	char *rest = text;
	const char *names = strsep(&rest, "\n"), *sizes = strsep(&rest, "\n");

	if (isempty(names) && isempty(sizes))
		return 0;
	if (!isempty(names))
		settings_set(&settings, SETTING_GPU, names, ORIGIN_FLAG);
	if (!isempty(sizes))
		settings_set(&settings, SETTING_GPU_MEMORY, sizes, ORIGIN_FLAG);
	if (gpu_plan(&settings, &all, NULL) < 0)
		return 0;
	gpu_visible(&all, (char *[]){rest, NULL}, &seen);
	if (all.n > GPU_MAX || seen.n > all.n)
		abort();
	for (size_t i = 0; i < all.n; i++)
		if (all.gpus[i].free > all.gpus[i].total)
			abort();
	return 0;
}
