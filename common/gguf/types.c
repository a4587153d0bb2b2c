/* The tables of ggml's element types and of llama.cpp's names for whole files. */
#include "gguf/types.h"

#include <strings.h>

#include "base/macro.h"

#define TURBOQUANT "llama-cpp-turboquant"
#define IK "ik_llama.cpp"

/*
 * From `type_traits` in each project's ggml.c. Forks reuse each other's numbers, so the reader
 * believes a fork's row only where the file's own offsets bear it out.
 */
static const struct ggml_type types[] = {
	{"f32", 0, 1, 4, 0, NULL},
	{"f16", 1, 1, 2, 0, NULL},
	{"q4_0", 2, 32, 18, 0, NULL},
	{"q4_1", 3, 32, 20, 0, NULL},
	{"q5_0", 6, 32, 22, 0, NULL},
	{"q5_1", 7, 32, 24, 0, NULL},
	{"q8_0", 8, 32, 34, 0, NULL},
	{"q8_1", 9, 32, 36, 0, NULL},
	{"q2_K", 10, 256, 84, 0, NULL},
	{"q3_K", 11, 256, 110, 0, NULL},
	{"q4_K", 12, 256, 144, 0, NULL},
	{"q5_K", 13, 256, 176, 0, NULL},
	{"q6_K", 14, 256, 210, 0, NULL},
	{"q8_K", 15, 256, 292, 0, NULL},
	{"iq2_xxs", 16, 256, 66, 0, NULL},
	{"iq2_xs", 17, 256, 74, 0, NULL},
	{"iq3_xxs", 18, 256, 98, 0, NULL},
	{"iq1_s", 19, 256, 50, 0, NULL},
	{"iq4_nl", 20, 32, 18, 0, NULL},
	{"iq3_s", 21, 256, 110, 0, NULL},
	{"iq2_s", 22, 256, 82, 0, NULL},
	{"iq4_xs", 23, 256, 136, 0, NULL},
	{"i8", 24, 1, 1, 0, NULL},
	{"i16", 25, 1, 2, 0, NULL},
	{"i32", 26, 1, 4, 0, NULL},
	{"i64", 27, 1, 8, 0, NULL},
	{"f64", 28, 1, 8, 0, NULL},
	{"iq1_m", 29, 256, 56, 0, NULL},
	{"bf16", 30, 1, 2, 0, NULL},
	{"tq1_0", 34, 256, 54, 0, NULL},
	{"tq2_0", 35, 256, 66, 0, NULL},
	{"mxfp4", 39, 32, 17, 0, NULL},
	{"nvfp4", 40, 64, 36, 0, NULL},
	{"q1_0", 41, 128, 18, 0, NULL},
	{"q2_0", 42, 64, 18, 0, NULL},

	{"turbo2", -1, 128, 34, 0, TURBOQUANT},
	{"turbo3", -1, 128, 50, 0, TURBOQUANT},
	{"turbo4", -1, 128, 68, 0, TURBOQUANT},
	{"tq3_1s", 45, 32, 16, 0, TURBOQUANT},
	{"tq4_1s", 46, 32, 20, 0, TURBOQUANT},

	{"q6_0", 133, 32, 26, 0, IK},
	{"iq1_bn", 134, 64, 13, 2, IK},
	{"iq2_bn", 135, 64, 16, 4, IK},
	{"iq2_k", 137, 256, 76, 0, IK},
	{"iq3_k", 138, 256, 110, 0, IK},
	{"iq4_k", 139, 256, 144, 0, IK},
	{"iq5_k", 140, 256, 176, 0, IK},
	{"iq6_k", 141, 256, 212, 0, IK},
	{"iq4_ks", 144, 256, 136, 4, IK},
	{"iq2_ks", 145, 256, 70, 2, IK},
	{"iq4_kss", 146, 256, 128, 4, IK},
	{"q8_KV", 151, 32, 32, 8, IK},
	{"iq5_ks", 152, 256, 168, 4, IK},
	{"iq2_kt", 153, 256, 68, 4, IK},
	{"iq3_kt", 154, 256, 100, 4, IK},
	{"iq4_kt", 155, 256, 128, 4, IK},
	{"iq3_ks", 156, 256, 102, 2, IK},
	{"iq2_kl", 157, 256, 86, 2, IK},
	{"iq1_kt", 158, 256, 56, 4, IK},
	{"q4_0_r8", 202, 32, 18, 0, IK},
	{"q5_0_r4", 206, 32, 22, 0, IK},
	{"q8_0_r8", 208, 32, 34, 0, IK},
	{"q2_k_r4", 210, 256, 84, 0, IK},
	{"q3_k_r4", 211, 256, 110, 0, IK},
	{"q4_k_r4", 212, 256, 144, 0, IK},
	{"q5_k_r4", 213, 256, 176, 0, IK},
	{"q6_k_r4", 214, 256, 210, 0, IK},
	{"iq2_xxs_r4", 216, 256, 66, 0, IK},
	{"iq2_xs_r4", 217, 256, 74, 0, IK},
	{"iq3_xxs_r4", 218, 256, 98, 0, IK},
	{"iq1_s_r4", 219, 32, 6, 2, IK},
	{"iq4_nl_r4", 220, 32, 18, 0, IK},
	{"iq3_s_r4", 221, 256, 110, 0, IK},
	{"iq2_s_r4", 222, 256, 82, 0, IK},
	{"iq4_xs_r8", 223, 256, 136, 0, IK},
	{"iq1_m_r4", 229, 32, 7, 2, IK},
	{"bf16_r16", 230, 1, 2, 0, IK},
	{"q6_0_r4", 233, 32, 26, 0, IK},
	{"iq2_bn_r4", 335, 64, 16, 4, IK},
	{"iq2_k_r4", 337, 256, 76, 0, IK},
	{"iq3_k_r4", 338, 256, 110, 0, IK},
	{"iq4_k_r4", 339, 256, 144, 0, IK},
	{"iq5_k_r4", 340, 256, 176, 0, IK},
	{"iq4_ks_r4", 344, 256, 136, 4, IK},
	{"iq5_ks_r4", 352, 256, 168, 4, IK},
	{"mxfp4_r8", 353, 32, 17, 0, IK},
	{"q8_k_r16", 397, 256, 258, 0, IK},
	{"q8_KV_r8", 398, 32, 32, 4, IK},
	{"q8_k_r8", 399, 256, 258, 0, IK},
};

/* `enum llama_ftype` */
static const char *const file_types[] = {
	[0] = "F32",	  [1] = "F16",	    [2] = "Q4_0",	[3] = "Q4_1",	 [7] = "Q8_0",
	[8] = "Q5_0",	  [9] = "Q5_1",	    [10] = "Q2_K",	[11] = "Q3_K_S", [12] = "Q3_K_M",
	[13] = "Q3_K_L",  [14] = "Q4_K_S",  [15] = "Q4_K_M",	[16] = "Q5_K_S", [17] = "Q5_K_M",
	[18] = "Q6_K",	  [19] = "IQ2_XXS", [20] = "IQ2_XS",	[21] = "Q2_K_S", [22] = "IQ3_XS",
	[23] = "IQ3_XXS", [24] = "IQ1_S",   [25] = "IQ4_NL",	[26] = "IQ3_S",	 [27] = "IQ3_M",
	[28] = "IQ2_S",	  [29] = "IQ2_M",   [30] = "IQ4_XS",	[31] = "IQ1_M",	 [32] = "BF16",
	[36] = "TQ1_0",	  [37] = "TQ2_0",   [38] = "MXFP4_MOE", [39] = "NVFP4",	 [40] = "Q1_0",
};

const struct ggml_type *ggml_type_by_id(uint32_t id)
{
	array_foreach(type, types)
		if (type->id == (int64_t)id)
			return type;
	return NULL;
}

const struct ggml_type *ggml_type_by_name(const char *name)
{
	array_foreach(type, types)
		if (strcasecmp(type->name, name) == 0)
			return type;
	return NULL;
}

uint64_t ggml_row_bytes(const struct ggml_type *type, uint64_t length)
{
	return type->row_extra + howmany(length, type->block_length) * type->block_bytes;
}

const char *ggml_file_type_name(uint64_t file_type)
{
	return file_type < ARRAY_SIZE(file_types) ? file_types[file_type] : NULL;
}
