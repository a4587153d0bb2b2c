/* The host's RAM. */
#include "base/file.h"
#include "gpu/gpu.h"

static uint64_t meminfo_bytes(const char *meminfo, const char *label)
{
	return strtoull(startswith(strstr(meminfo, label), label) ?: "", NULL, 10) * KIB;
}

int host_memory_read(struct host_memory *ret, struct error *err)
{
	AUTOFREE char *meminfo = NULL;
	const int r = file_read_text("/proc/meminfo", MIB, &meminfo, err);

	if (r < 0)
		return r;
	ret->total = meminfo_bytes(meminfo, "MemTotal:");
	ret->available = meminfo_bytes(meminfo, "MemAvailable:");
	return 0;
}
