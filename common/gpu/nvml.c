/*
 * NVIDIA's cards, through the driver's management library. Its header is not packaged with the
 * driver, so the few types that are needed are declared here; their layouts are part of its ABI.
 */
#include <stdio.h>

#include "base/dynlib.h"
#include "base/str.h"
#include "gpu/cards.h"
#include "gpu/probe.h"

enum {
	NVML_SUCCESS = 0,
	NVML_CLOCK_MEM = 2,
	PROCESSES_MAX = 1024,
};

#define NVML_NOT_AVAILABLE UINT64_MAX

struct nvml_device;

struct nvml_memory {
	uint64_t total, free, used;
};

struct nvml_memory_v2 {
	unsigned version; /* its size, and 2 in the top byte */
	uint64_t total, reserved, free, used;
};

struct nvml_process {
	unsigned pid;
	uint64_t bytes;
	unsigned gpu_instance, compute_instance;
};

typedef int nvml_processes_fn(struct nvml_device *, unsigned *, struct nvml_process *);

static struct {
	int (*init)(void);
	const char *(*error_string)(int);
	int (*count)(unsigned *);
	int (*device)(unsigned, struct nvml_device **);
	int (*name)(struct nvml_device *, char *, unsigned);
	int (*uuid)(struct nvml_device *, char *, unsigned);
	int (*memory)(struct nvml_device *, struct nvml_memory *);
	int (*memory_v2)(struct nvml_device *, struct nvml_memory_v2 *);
	int (*capability)(struct nvml_device *, int *, int *);
	int (*cores)(struct nvml_device *, unsigned *);
	int (*bus_width)(struct nvml_device *, unsigned *);
	int (*max_clock)(struct nvml_device *, int, unsigned *);
	nvml_processes_fn *compute, *compute_v2, *graphics, *graphics_v2;
} nvml;

static const struct dynlib_symbol symbols[] = {
	{"nvmlInit_v2", &nvml.init},
	{"nvmlErrorString", &nvml.error_string},
	{"nvmlDeviceGetCount_v2", &nvml.count},
	{"nvmlDeviceGetHandleByIndex_v2", &nvml.device},
	{"nvmlDeviceGetName", &nvml.name},
	{"nvmlDeviceGetUUID", &nvml.uuid},
	{"nvmlDeviceGetMemoryInfo", &nvml.memory},
	{"nvmlDeviceGetMemoryInfo_v2", &nvml.memory_v2, true},
	{"nvmlDeviceGetCudaComputeCapability", &nvml.capability, true},
	{"nvmlDeviceGetNumGpuCores", &nvml.cores, true},
	{"nvmlDeviceGetMemoryBusWidth", &nvml.bus_width, true},
	{"nvmlDeviceGetMaxClockInfo", &nvml.max_clock, true},
	{"nvmlDeviceGetComputeRunningProcesses_v3", &nvml.compute, true},
	{"nvmlDeviceGetComputeRunningProcesses_v2", &nvml.compute_v2, true},
	{"nvmlDeviceGetGraphicsRunningProcesses_v3", &nvml.graphics, true},
	{"nvmlDeviceGetGraphicsRunningProcesses_v2", &nvml.graphics_v2, true},
	{0},
};

/* A multiprocessor's cores and resident threads, from each compute capability on. */
static const struct generation {
	int capability;
	unsigned cores, threads;
} generations[] = {
	{50, 128, 2048}, {60, 64, 2048},  {61, 128, 2048}, {70, 64, 2048},   {75, 64, 1024},
	{80, 64, 2048},	 {86, 128, 1536}, {90, 128, 2048}, {110, 128, 1536},
};

/* The first call counts the driver's reserve as used; the second lists it apart. */
static int read_memory(struct nvml_device *device, struct gpu *gpu)
{
	struct nvml_memory_v2 v2 = {.version = sizeof(v2) | 2U << 24};
	struct nvml_memory v1 = {0};

	if (nvml.memory_v2 && nvml.memory_v2(device, &v2) == NVML_SUCCESS) {
		gpu->total = v2.total - v2.reserved;
		gpu->free = v2.free;
		return NVML_SUCCESS;
	}

	const int status = nvml.memory(device, &v1);

	gpu->total = v1.total;
	gpu->free = v1.free;
	return status;
}

/* Works out what the table of cards would say of one that it lacks. */
static void describe_unknown(struct nvml_device *device, struct gpu *gpu)
{
	unsigned bits, megahertz;
	int major, minor;

	if (nvml.bus_width && nvml.bus_width(device, &bits) == NVML_SUCCESS && nvml.max_clock &&
	    nvml.max_clock(device, NVML_CLOCK_MEM, &megahertz) == NVML_SUCCESS)
		gpu->bandwidth = 2 * 1e6 * megahertz * bits / 8; /* two transfers a cycle */
	if (!gpu->cores || !nvml.capability ||
	    nvml.capability(device, &major, &minor) != NVML_SUCCESS)
		return;
	array_foreach(g, generations) {
		if (10 * major + minor >= g->capability) {
			gpu->context = card_context(gpu->cores / g->cores * g->threads);
			gpu->context_assumed = false;
		}
	}
}

static void read_holders(struct nvml_device *device, nvml_processes_fn *list, struct gpu *gpu)
{
	struct nvml_process processes[PROCESSES_MAX];
	unsigned n = PROCESSES_MAX;

	if (!list || list(device, &n, processes) != NVML_SUCCESS)
		return;
	for (const struct nvml_process *p = processes; p < processes + n; p++) {
		struct gpu_holder *holder = gpu_holder(gpu, (pid_t)p->pid);

		/* A process that both computes and draws is in both lists, with its whole use. */
		if (p->bytes != NVML_NOT_AVAILABLE)
			holder->bytes = MAX(holder->bytes, p->bytes);
	}
}

static int read_card(unsigned index, struct gpu_set *set)
{
	struct nvml_device *device;
	struct gpu gpu;
	char name[sizeof(gpu.name)];
	int status = nvml.device(index, &device) ?: nvml.name(device, name, sizeof(name));

	if (status != NVML_SUCCESS)
		return status;

	const char *unbranded = startswith(name, "NVIDIA ") ?: name;
	const bool known = card_describe(name, &gpu);

	snprintf(gpu.name, sizeof(gpu.name), "%s", startswith(unbranded, "GeForce ") ?: unbranded);
	status = read_memory(device, &gpu) ?: nvml.uuid(device, gpu.uuid, sizeof(gpu.uuid));
	if (status != NVML_SUCCESS)
		return status;
	gpu.index = index;
	gpu.live = true;
	if (nvml.cores && nvml.cores(device, &gpu.cores) != NVML_SUCCESS)
		gpu.cores = 0;
	if (!known)
		describe_unknown(device, &gpu);

	struct gpu *added = gpu_set_add(set, &gpu);

	read_holders(device, nvml.compute ?: nvml.compute_v2, added);
	read_holders(device, nvml.graphics ?: nvml.graphics_v2, added);
	return NVML_SUCCESS;
}

void nvml_probe(const char *root, struct gpu_set *set)
{
	static bool ready; /* the library stays initialised: starting it is the slow part */
	AUTOFREE char *library = xasprintf("%s%slibnvidia-ml.so.1", root, *root ? "/" : "");
	unsigned count = 0;

	if (!ready && dynlib_load(library, symbols, NULL) < 0)
		return;

	int status = ready ? NVML_SUCCESS : nvml.init();

	ready = status == NVML_SUCCESS;
	if (ready)
		status = nvml.count(&count);
	for (unsigned i = 0; i < MIN(count, GPU_MAX); i++)
		status = read_card(i, set) ?: status;
	if (status != NVML_SUCCESS)
		snprintf(set->problem, sizeof(set->problem), "NVIDIA's driver answers: %s",
			 nvml.error_string(status));
}
