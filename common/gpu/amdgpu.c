/* AMD's cards, from the amdgpu driver's files in sysfs and its clients' fdinfo. */
#include <glob.h>

#include "base/file.h"
#include "base/number.h"
#include "gpu/cards.h"
#include "gpu/probe.h"

/* A device with no more than this is part of a processor, and works in the host's memory. */
#define INTEGRATED_MAX (2 * GIB)

/* A small file's text without its newline; NULL if it cannot be read. */
static char *read_value(const char *dir, const char *name)
{
	AUTOFREE char *path = path_join(dir, name);
	AUTOFREE char *text = NULL;

	return file_read_text(path, MIB, &text, NULL) < 0 ? NULL : xstrdup(strip(text));
}

/* Decimal, or hexadecimal after 0x. */
static uint64_t read_number(const char *dir, const char *name)
{
	AUTOFREE char *text = read_value(dir, name);

	return text ? strtoull(text, NULL, 0) : 0;
}

/* Only server cards tell their name; libdrm lists the others as "744C,\tC8,\tNAME". */
static char *read_name(const char *root, const char *dir)
{
	AUTOFREE char *product = read_value(dir, "product_name");
	AUTOFREE char *share = xasprintf("%s/usr/share/libdrm", root);
	AUTOFREE char *ids = read_value(share, "amdgpu.ids");
	const unsigned device = (unsigned)read_number(dir, "device");
	AUTOFREE char *key =
		xasprintf("\n%04X,\t%02X,\t", device, (unsigned)read_number(dir, "revision"));
	const char *listed = startswith(ids ? strstr(ids, key) : NULL, key);

	if (listed)
		return xstrndup(listed, strcspn(listed, "\n"));
	return isempty(product) ? xasprintf("AMD GPU %04x", device) : TAKE(product);
}

/* What follows "\nKEY:" and its white space, or NULL. */
static const char *field(const char *text, const char *key)
{
	AUTOFREE char *label = xasprintf("\n%s:", key);
	const char *value = startswith(strstr(text, label), label);

	return value ? value + strspn(value, " \t") : NULL;
}

/* "drm-memory-vram" is the older name. Either is in bytes unless a unit follows. */
static uint64_t client_bytes(const char *fdinfo)
{
	const char *value = field(fdinfo, "drm-resident-vram") ?: field(fdinfo, "drm-memory-vram");
	char *unit;
	const uint64_t n = strtoull(value ?: "", &unit, 10);

	return n * (startswith(unit, " KiB") ? KIB : startswith(unit, " MiB") ? MIB : 1);
}

/* Counts one open file, unless it is another card's or a duplicate of one already seen. */
static void add_client(const char *fd_path, const char *address, struct strv *seen, struct gpu *gpu)
{
	char target[32] = "";

	if (readlink(fd_path, target, sizeof(target) - 1) < 0 || !startswith(target, "/dev/dri/"))
		return;

	AUTOFREE char *fd_dir = path_dir(fd_path);
	AUTOFREE char *process = path_dir(fd_dir);
	AUTOFREE char *info_dir = path_join(process, "fdinfo");
	AUTOFREE char *fdinfo = read_value(info_dir, path_name(fd_path));
	const char *id = fdinfo ? field(fdinfo, "drm-client-id") : NULL;

	if (!id || !startswith(field(fdinfo, "drm-pdev"), address))
		return;

	AUTOFREE char *client = xstrndup(id, strcspn(id, "\n"));
	const uint64_t bytes = client_bytes(fdinfo);

	if (strv_contains(seen, client) || !bytes)
		return;
	strv_push(seen, client);
	gpu_holder(gpu, (pid_t)strtol(path_name(process), NULL, 10))->bytes += bytes;
}

static void read_holders(const char *root, const char *address, struct gpu *gpu)
{
	AUTOFREE char *pattern = xasprintf("%s/proc/[0-9]*/fd/*", root);
	CLEANUP(strv_done) struct strv seen = {0};
	CLEANUP(globfree) glob_t fds = {0};

	if (glob(pattern, GLOB_NOSORT, NULL, &fds) != 0)
		return;
	for (size_t i = 0; i < fds.gl_pathc; i++)
		add_client(fds.gl_pathv[i], address, &seen, gpu);
}

static void read_card(const char *root, const char *dir, struct gpu_set *set)
{
	const uint64_t total = read_number(dir, "mem_info_vram_total");

	if (total <= INTEGRATED_MAX)
		return;

	const uint64_t used = read_number(dir, "mem_info_vram_used");
	AUTOFREE char *name = read_name(root, dir);
	struct gpu gpu;

	card_describe(name, &gpu);
	snprintf(gpu.name, sizeof(gpu.name), "%s", startswith(name, "AMD Radeon ") ?: name);
	gpu.vendor = GPU_AMD;
	gpu.index = (unsigned)set->n;
	gpu.total = total;
	gpu.free = total - MIN(used, total);
	gpu.context = CARD_AMD_CONTEXT;
	gpu.context_assumed = false;
	gpu.live = true;
	read_holders(root, path_name(dir), gpu_set_add(set, &gpu));
}

void amdgpu_probe(const char *root, struct gpu_set *set)
{
	/* The driver's devices are named by their PCI addresses, so they sort in bus order. */
	AUTOFREE char *pattern = xasprintf("%s/sys/bus/pci/drivers/amdgpu/*:*", root);
	CLEANUP(globfree) glob_t devices = {0};

	if (glob(pattern, 0, NULL, &devices) != 0)
		return;
	for (size_t i = 0; i < MIN(devices.gl_pathc, GPU_MAX); i++)
		read_card(root, devices.gl_pathv[i], set);
}
