/* The cards that the settings gpu and gpu-memory describe. */
#include "base/number.h"
#include "base/str.h"
#include "gpu/cards.h"

/* The count in "2x3090" or "2 x RTX 3090", which it steps over; else 1. */
static size_t take_count(char **item)
{
	char *end;
	const unsigned long count = strtoul(*item, &end, 10);

	end += strspn(end, " ");
	if (!count || count > 99 || (*end != 'x' && *end != 'X'))
		return 1;
	*item = strip(end + 1);
	return count;
}

static int add_named(const char *list, struct gpu_set *set, struct error *err)
{
	CLEANUP(strv_done) struct strv items = {0};

	strv_split(&items, list, ",+");
	vec_foreach(item, &items) {
		char *name = strip(*item);
		struct gpu gpu;

		for (size_t count = take_count(&name); count; count--) {
			if (set->n == GPU_MAX)
				return error_set(err, -E2BIG, "--gpu names more than %d cards",
						 GPU_MAX);
			card_describe(name, &gpu);
			gpu.index = (unsigned)set->n;
			gpu_set_add(set, &gpu);
		}
	}
	return 0;
}

/* The length of a list's first size. In "11,000,24000" only the first comma is inside a number. */
static size_t size_length(const char *list)
{
	size_t length = strcspn(list, ",");

	if (length && length <= 3 && list[length] && strspn(list, "0123456789") == length &&
	    strspn(list + length + 1, "0123456789") == 3)
		length += 1 + strcspn(list + length + 1, ",");
	return length;
}

/* Gives the named cards their free memory, or with no names makes a card of each size. */
static int set_free_memory(const char *list, struct gpu_set *set, struct error *err)
{
	int64_t sizes[GPU_MAX];
	size_t n = 0;

	while (*(list += strspn(list, ", "))) {
		AUTOFREE char *item = xstrndup(list, size_length(list));

		if (n == GPU_MAX)
			return error_set(err, -E2BIG, "--gpu-memory lists more than %d cards",
					 GPU_MAX);
		list += strlen(item);
		if (parse_mib(strip(item), &sizes[n++], err) < 0)
			return error_wrap(err, -EINVAL, "--gpu-memory");
	}
	if (!n || (set->n > 1 && n > 1 && n != set->n))
		return error_set(err, -EINVAL, "--gpu-memory lists %zu sizes for %zu card%s", n,
				 MAX(set->n, 1), plural(MAX(set->n, 1)));
	/* One name stands for every size, as one size does for every name. */
	while (set->n < n) {
		struct gpu gpu;

		if (set->n)
			gpu = set->gpus[0];
		else
			card_describe("GPU", &gpu);
		gpu.index = (unsigned)set->n;
		gpu_set_add(set, &gpu);
	}
	for (size_t i = 0; i < set->n; i++) {
		struct gpu *gpu = &set->gpus[i];

		gpu->free = (uint64_t)sizes[MIN(i, n - 1)];
		/* A full card still has a size. */
		gpu->total = MAX(gpu->total, MAX(gpu->free, MIB));
	}
	return 0;
}

bool gpu_is_named(const struct settings *settings)
{
	return settings->value[SETTING_GPU] || settings->value[SETTING_GPU_MEMORY];
}

int gpu_plan(const struct settings *settings, struct gpu_set *ret, struct error *err)
{
	const char *names = settings->value[SETTING_GPU];
	const char *sizes = settings->value[SETTING_GPU_MEMORY];
	CLEANUP(gpu_set_done) struct gpu_set set = {0};
	int r = 0;

	if (strcaseeq(names, "none") || strcaseeq(names, "cpu")) {
		*ret = set;
		return 0;
	}
	if (!gpu_is_named(settings))
		gpu_probe(&set);
	if (names)
		r = add_named(names, &set, err);
	if (r == 0 && sizes)
		r = set_free_memory(sizes, &set, err);
	if (r < 0)
		return r;
	for (size_t i = 0; i < set.n; i++)
		if (!set.gpus[i].total && !set.gpus[i].live)
			return error_set(err, -EINVAL,
					 "'%s' is not a card that llamavet knows; add its size, "
					 "as in '%s 16GB', or give --gpu-memory",
					 set.gpus[i].name, set.gpus[i].name);
	*ret = TAKE(set);
	return 0;
}
