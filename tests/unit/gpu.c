/* Card names, the settings that list cards, visibility, and AMD's files. */
#include "test.h"

#include <ftw.h>

#include "base/file.h"
#include "gpu/cards.h"
#include "gpu/probe.h"

TEST(names_match_as_drivers_and_people_write_them)
{
	static const char *const names[][2] = {
		{"NVIDIA GeForce GTX 1080 Ti", "GTX 1080 Ti"},
		{"1080ti", "GTX 1080 Ti"},
		{"gtx-1080", "GTX 1080"},
		{"RTX2080Ti", "RTX 2080 Ti"},
		{"NVIDIA H100 80GB HBM3", "H100"},
		{"NVIDIA H100 PCIe", "H100 PCIe"},
		{"NVIDIA A100-SXM4-80GB", "A100 80GB"},
		{"NVIDIA A100-PCIE-40GB", "A100 40GB"},
		{"a10g", "A10G"},
		{"Tesla P40 24GB", "Tesla P40"},
		{"4060 ti 16 gb", "RTX 4060 Ti 16GB"},
		{"4060 Ti", "RTX 4060 Ti 8GB"},
		{"rtx 3060 12g", "RTX 3060 12GB"},
		{"RTX 4070 Ti SUPER", "RTX 4070 Ti Super"},
		{"NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada"},
		{"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "RTX PRO 6000"},
		{"AMD Radeon RX 7900 XTX (RADV NAVI31)", "RX 7900 XTX"},
		{"7900xt", "RX 7900 XT"},
		{"AMD Radeon AI PRO R9700", "Radeon R9700"},
	};
	struct gpu gpu;

	array_foreach(name, names) {
		assert_true(card_describe((*name)[0], &gpu));
		assert_string_equal(gpu.name, (*name)[1]);
	}
}

TEST(every_row_finds_itself)
{
	struct gpu gpu;

#define CARD(vendor, row, mib, ...)            \
	assert_true(card_describe(row, &gpu)); \
	assert_string_equal(gpu.name, row);    \
	assert_int_equal(gpu.total, (mib)*MIB);
#include "gpu/cards.def"
#undef CARD
}

TEST(a_near_name_is_not_taken_for_a_known_card)
{
	static const char *const names[] = {"RTX 4070 Laptop GPU", "Quadro RTX 6000", "RTX", "",
					    "é"};
	struct gpu gpu;

	array_foreach(name, names) {
		assert_false(card_describe(*name, &gpu));
		assert_true(gpu.context_assumed);
		assert_int_equal(gpu.total, 0);
	}
}

TEST(the_context_grows_with_the_card)
{
	struct gpu small, middle, large;

	card_describe("GTX 1080 Ti", &small);
	card_describe("RTX 3090", &middle);
	card_describe("H100", &large);
	assert_int_equal(small.context, 160 * MIB);
	assert_in_range(middle.context, 280 * MIB, 320 * MIB);
	assert_int_equal(large.context, 590 * MIB);
}

/* "name free, name free", or the error. */
static char *planned(const char *names, const char *sizes, char *const *env)
{
	CLEANUP(settings_done) struct settings settings = {0};
	CLEANUP(gpu_set_done) struct gpu_set all = {0}, seen = {0};
	struct strbuf text = {0};
	struct error err;

	if (names)
		settings_set(&settings, SETTING_GPU, names, ORIGIN_FLAG);
	if (sizes)
		settings_set(&settings, SETTING_GPU_MEMORY, sizes, ORIGIN_FLAG);
	if (gpu_plan(&settings, &all, &err) < 0)
		return xstrdup(err.message);
	gpu_visible(&all, env, &seen);
	for (size_t i = 0; i < seen.n; i++) {
		strbuf_separate(&text, ", ");
		strbuf_printf(&text, "%s %d", seen.gpus[i].name, (int)(seen.gpus[i].free / MIB));
	}
	return strbuf_take(&text);
}

TEST(settings_list_cards)
{
	static const char *const cases[][3] = {
		{"1080 ti", NULL, "GTX 1080 Ti 11163"},
		{"H100", "11,000", "H100 11000"},
		{NULL, "11,000,24000", "GPU 11000, GPU 24000"},
		{NULL, "8000,900", "GPU 8000, GPU 900"},
		{NULL, "0", "GPU 0"},
		{"2x3090", "20G", "RTX 3090 20480, RTX 3090 20480"},
		{"3090", "9000, 8000", "RTX 3090 9000, RTX 3090 8000"},
		{"3090 + P40", NULL, "RTX 3090 24120, Tesla P40 22900"},
		{"2080 Ti 22GB", NULL, "2080 Ti 22GB 22077"},
		{"Arc B580", "12000", "Arc B580 12000"},
		{"none", "12000", ""},
	};

	array_foreach(c, cases)
		assert_new_string(planned((*c)[0], (*c)[1], NULL), (*c)[2]);
}

TEST(wrong_settings_are_named)
{
	static const char *const cases[][3] = {
		{"Voodoo 2", NULL, "'Voodoo 2' is not a card"},
		{NULL, "lots", "--gpu-memory"},
		{NULL, ",", "0 sizes"},
		{"3x3090", "1G,2G", "2 sizes for 3 cards"},
		{"17x3090", NULL, "more than 16"},
	};

	array_foreach(c, cases) {
		AUTOFREE char *message = planned((*c)[0], (*c)[1], NULL);

		assert_contains(message, (*c)[2]);
	}
}

TEST(the_environment_picks_and_orders_cards)
{
	static const char *const cases[][3] = {
		{"3090,P40", "CUDA_VISIBLE_DEVICES=1,0", "Tesla P40 1000, RTX 3090 1000"},
		{"3090,P40", "CUDA_VISIBLE_DEVICES=1,7,0", "Tesla P40 1000"},
		{"3090,P40", "CUDA_VISIBLE_DEVICES=", ""},
		{"3090,P40", "CUDA_VISIBLE_DEVICES=-1", ""},
		{"3090", "CUDA_VISIBLE_DEVICES=GPU-1234", "RTX 3090 1000"},
		{"6800,7600", "HIP_VISIBLE_DEVICES=1", "RX 7600 1000"},
		{"3090", "HIP_VISIBLE_DEVICES=1", "RTX 3090 1000"},
	};

	array_foreach(c, cases) {
		AUTOFREE char *variable = xstrdup((*c)[1]);

		assert_new_string(planned((*c)[0], "1000", (char *[]){variable, NULL}), (*c)[2]);
	}
}

/* Writes a file under root, or a link if the text begins with "->". */
static void put(const char *root, const char *name, const char *text)
{
	AUTOFREE char *path = path_join(root, name);
	AUTOFREE char *dir = path_dir(path);
	const char *target = startswith(text, "->");

	assert_int_equal(mkdir_parents(dir, 0700, NULL), 0);
	assert_int_equal(target ? symlink(target, path)
				: file_replace(path, text, strlen(text), 0600, NULL),
			 0);
}

static int remove_entry(const char *path, const struct stat *info __attribute__((unused)),
			int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

#define DEVICES "sys/bus/pci/drivers/amdgpu/"
#define CLIENT(id, address) "pos:\t0\ndrm-client-id:\t" id "\ndrm-pdev:\t" address "\n"

TEST(amd_cards_come_from_sysfs_and_their_holders_from_fdinfo)
{
	static const char *const files[][2] = {
		{DEVICES "0000:03:00.0/mem_info_vram_total", "25753026560\n"},
		{DEVICES "0000:03:00.0/mem_info_vram_used", "1073741824\n"},
		{DEVICES "0000:03:00.0/device", "0x744c\n"},
		{DEVICES "0000:03:00.0/revision", "0xc8\n"},
		{DEVICES "0000:13:00.0/mem_info_vram_total", "536870912\n"},
		{"usr/share/libdrm/amdgpu.ids", "1.0.0\n744C,\tC8,\tAMD Radeon RX 7900 XTX\n"},
		{"proc/40/fd/3", "->/dev/dri/renderD128"},
		{"proc/40/fdinfo/3", CLIENT("7", "0000:03:00.0") "drm-memory-vram:\t4096 KiB\n"},
		{"proc/40/fd/4", "->/dev/dri/renderD128"},
		{"proc/40/fdinfo/4", CLIENT("7", "0000:03:00.0") "drm-memory-vram:\t4096 KiB\n"},
		{"proc/40/fd/5", "->/dev/dri/renderD128"},
		{"proc/40/fdinfo/5", CLIENT("8", "0000:03:00.0") "drm-resident-vram:\t6 MiB\n"},
		{"proc/41/fd/3", "->/dev/dri/renderD129"},
		{"proc/41/fdinfo/3", CLIENT("9", "0000:13:00.0") "drm-memory-vram:\t4096 KiB\n"},
	};
	CLEANUP(gpu_set_done) struct gpu_set set = {0};
	char root[] = "/tmp/llamavet-amd.XXXXXX";

	assert_non_null(mkdtemp(root));
	array_foreach(file, files)
		put(root, (*file)[0], (*file)[1]);
	amdgpu_probe(root, &set);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

	assert_int_equal(set.n, 1);
	assert_string_equal(set.gpus[0].name, "RX 7900 XTX");
	assert_int_equal(set.gpus[0].free, 23536 * MIB);
	assert_true(set.gpus[0].bandwidth == 960e9);
	assert_int_equal(set.gpus[0].n_holders, 1);
	assert_int_equal(set.gpus[0].holders[0].pid, 40);
	assert_int_equal(set.gpus[0].holders[0].bytes, 10 * MIB);
}

TEST(the_host_has_memory)
{
	struct host_memory host;

	assert_int_equal(host_memory_read(&host, NULL), 0);
	assert_in_range(host.available, 16 * MIB, host.total);
}

RUN_TESTS(cmocka_unit_test(names_match_as_drivers_and_people_write_them),
	  cmocka_unit_test(every_row_finds_itself),
	  cmocka_unit_test(a_near_name_is_not_taken_for_a_known_card),
	  cmocka_unit_test(the_context_grows_with_the_card), cmocka_unit_test(settings_list_cards),
	  cmocka_unit_test(wrong_settings_are_named),
	  cmocka_unit_test(the_environment_picks_and_orders_cards),
	  cmocka_unit_test(amd_cards_come_from_sysfs_and_their_holders_from_fdinfo),
	  cmocka_unit_test(the_host_has_memory))
