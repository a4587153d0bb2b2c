/* Sets of cards: the machine's, and the part of it that a server's environment lets it see. */
#include "gpu/gpu.h"

#include "base/file.h"
#include "base/number.h"
#include "base/proc.h"
#include "gpu/probe.h"

void gpu_set_done(struct gpu_set *set)
{
	for (size_t i = 0; i < set->n; i++)
		free(set->gpus[i].holders);
	free(set->gpus);
	*set = (struct gpu_set){0};
}

struct gpu *gpu_set_add(struct gpu_set *set, const struct gpu *gpu)
{
	set->gpus = xreallocarray(set->gpus, set->n + 1, sizeof(*gpu));

	struct gpu *copy = &set->gpus[set->n++];

	*copy = *gpu;
	if (gpu->n_holders) {
		copy->holders = xcalloc(gpu->n_holders, sizeof(*gpu->holders));
		memcpy(copy->holders, gpu->holders, gpu->n_holders * sizeof(*gpu->holders));
	}
	return copy;
}

struct gpu_holder *gpu_holder(struct gpu *gpu, pid_t pid)
{
	for (size_t i = 0; i < gpu->n_holders; i++)
		if (gpu->holders[i].pid == pid)
			return &gpu->holders[i];
	gpu->holders = xreallocarray(gpu->holders, gpu->n_holders + 1, sizeof(*gpu->holders));

	struct gpu_holder *holder = &gpu->holders[gpu->n_holders++];
	AUTOFREE char *path = xasprintf("/proc/%d/comm", (int)pid);
	AUTOFREE char *name = NULL;

	*holder = (struct gpu_holder){.pid = pid};
	if (file_read_text(path, KIB, &name, NULL) == 0)
		snprintf(holder->name, sizeof(holder->name), "%s", strip(name));
	return holder;
}

static int largest_first(const void *left, const void *right)
{
	const struct gpu_holder *a = left, *b = right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes) ?: a->pid - b->pid;
}

void gpu_probe(struct gpu_set *ret)
{
	const char *root = secure_getenv("LLAMAVET_GPU_ROOT") ?: "";

	*ret = (struct gpu_set){0};
	nvml_probe(root, ret);
	if (!ret->n)
		amdgpu_probe(root, ret);
	for (size_t i = 0; i < ret->n; i++)
		if (ret->gpus[i].n_holders)
			qsort(ret->gpus[i].holders, ret->gpus[i].n_holders,
			      sizeof(struct gpu_holder), largest_first);
}

/* CUDA's default order. Its ranking is not documented, but follows the cores in practice. */
static int fastest_first(const void *left, const void *right)
{
	const struct gpu *a = left, *b = right;

	return (a->cores < b->cores) - (a->cores > b->cores) ?: (int)a->index - (int)b->index;
}

/* The card that an item of a list of visible devices means: its place, or the start of its UUID. */
static const struct gpu *find_listed(const struct gpu_set *set, const char *item)
{
	int64_t place;

	if (parse_int(item, &place) == 0)
		return place >= 0 && (uint64_t)place < set->n ? &set->gpus[place] : NULL;
	for (size_t i = 0; i < set->n; i++)
		if (startswith(item, "GPU-") && startswith(set->gpus[i].uuid, item))
			return &set->gpus[i];
	return NULL;
}

/* Keeps the listed cards, in the list's order. As in the drivers, a wrong item ends the list. */
static void keep_listed(struct gpu_set *set, const char *list)
{
	CLEANUP(strv_done) struct strv items = {0};
	struct gpu_set kept = {0};

	/* Named cards have no UUIDs, so such a list says nothing about them. */
	if (!list || !set->n || (strstr(list, "GPU-") && !set->gpus[0].uuid[0]))
		return;
	strv_split(&items, list, ", ");
	vec_foreach(item, &items) {
		const struct gpu *gpu = find_listed(set, *item);

		if (!gpu || kept.n == set->n)
			break;
		gpu_set_add(&kept, gpu);
	}
	gpu_set_done(set);
	*set = kept;
}

void gpu_visible(const struct gpu_set *all, char *const *env, struct gpu_set *ret)
{
	const char *cuda_list = env_get(env, "CUDA_VISIBLE_DEVICES");

	*ret = (struct gpu_set){0};
	for (size_t i = 0; i < all->n; i++)
		gpu_set_add(ret, &all->gpus[i]);
	if (ret->n && ret->gpus[0].vendor == GPU_AMD) {
		keep_listed(ret, env_get(env, "ROCR_VISIBLE_DEVICES"));
		keep_listed(ret, env_get(env, "HIP_VISIBLE_DEVICES") ?: cuda_list);
	} else if (ret->n) {
		if (!streq(env_get(env, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID"))
			qsort(ret->gpus, ret->n, sizeof(*ret->gpus), fastest_first);
		keep_listed(ret, cuda_list);
	}
	memcpy(ret->problem, all->problem, sizeof(ret->problem));
}

uint64_t gpu_set_free(const struct gpu_set *set)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < set->n; i++)
		sum += set->gpus[i].free;
	return sum;
}
