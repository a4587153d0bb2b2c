/* Rules that no measured run shows, on made-up models whose sizes can be worked out by hand. */
#include "test.h"

#include "llama.h"
#include "llama/model.h"

/* A cell of K, or of V, is 2 heads of 128 in each of 8 layers. */
#define SHAPE                                                                                  \
	" .block_count=8 .embedding_length=1024 .context_length=8192 .attention.head_count=8 " \
	".attention.head_count_kv=2 token_embd.weight:f16:1024:1024 "                          \
	"blk.*.attn_output.weight:f16:1024:512 "
#define CELLS 8192

static struct llama_estimate estimate_with(const char *shape, const char *flags,
					   const char *free_mib, const char *variable)
{
	CLEANUP(gguf_freep) struct gguf *header = made_up_header(shape);
	CLEANUP(llama_shelf_done) struct llama_shelf shelf = {0};
	CLEANUP(llama_server_freep) struct llama_server *server = NULL;
	CLEANUP(strv_done) struct strv argv = {0};
	CLEANUP(strv_done) struct strv env = {0};
	struct made_up_cards cards;
	struct llama_estimate e;

	strv_split(&argv, flags, " ");
	strv_split(&env, variable, " ");
	assert_int_equal(llama_server_open(&(struct llama_command){argv.items, env.items, 9222,
								   .header = header},
					   &shelf, &server, NULL),
			 0);
	llama_estimate(server, made_up_cards(&cards, free_mib), &e);
	return e;
}

static struct llama_estimate estimate(const char *shape, const char *flags)
{
	return estimate_with(shape, flags, "80000", "");
}

TEST(turbo_caches_have_the_forks_sizes)
{
	assert_int_equal(estimate("llama" SHAPE, "-ctk turbo4 -ctv turbo4").gpu.kv,
			 CELLS * 8 * 2 * (68 + 68));
	assert_int_equal(estimate("llama" SHAPE, "-ctk q8_0 -ctv turbo3 -fa off").gpu.kv,
			 CELLS * 8 * 2 * (136 + 50));
	/* Two layers at each end keep V in q8_0. */
	assert_int_equal(estimate("llama" SHAPE, "-ctk turbo2 -ctv turbo2").gpu.kv,
			 CELLS * 2 * (8 * 34 + 4 * 34 + 4 * 136));
	/* A head of 64 is padded to a block. */
	assert_int_equal(estimate("llama .attention.key_length=64 .attention.value_length=64" SHAPE,
				  "-ctk turbo4 -ctv turbo4")
				 .gpu.kv,
			 CELLS * 8 * 2 * (68 + 68));
}

TEST(the_fork_keeps_keys_wide_when_many_heads_share_them)
{
	static const char shape[] = "llama .attention.head_count_kv=1" SHAPE;
	static const char flags[] = "-ctk turbo4 -ctv turbo4";

	assert_int_equal(estimate(shape, flags).gpu.kv, CELLS * 8 * (136 + 68));
	assert_int_equal(estimate_with(shape, flags, "80000", "TURBO_AUTO_ASYMMETRIC=0").gpu.kv,
			 CELLS * 8 * (68 + 68));
}

TEST(what_is_unknown_gives_a_range_whose_top_is_used)
{
	const struct llama_estimate known = estimate("llama" SHAPE, "");
	const struct llama_estimate type = estimate("llama" SHAPE, "-ctk q3_x -ctv q3_x");
	const struct llama_estimate arch =
		estimate("novel .attention.sliding_window=128" SHAPE, "");

	assert_int_equal(known.gpu_least, known.gpu.total);
	assert_int_equal(type.gpu.kv, known.gpu.kv);
	assert_int_equal(arch.gpu.kv, known.gpu.kv);
	assert_true(type.gpu_least < type.gpu.total - known.gpu.kv / 2);
	assert_true(arch.gpu_least < arch.gpu.total - known.gpu.kv / 2);
}

TEST(devices_are_chosen_by_the_flags)
{
	struct llama_estimate e = estimate_with("llama" SHAPE, "-sm none -mg 1", "9000,9000", "");

	assert_int_equal(e.devices[0].use.model, 0);
	assert_int_equal(e.devices[1].use.model, 10 * MIB);
	e = estimate_with("llama" SHAPE, "-dev CUDA1 -ot blk.0=CUDA0,blk.[01]=CPU", "9000,9000",
			  "");
	assert_int_equal(e.devices[0].use.model, 1 * MIB);
	assert_int_equal(e.devices[1].use.model, 8 * MIB);
	e = estimate_with("llama" SHAPE, "-sm tensor -ts 3,1", "9000,9000", "");
	assert_int_equal(e.devices[0].use.kv, 3 * e.devices[1].use.kv);
	e = estimate("llama" SHAPE, "-dev none");
	assert_int_equal(e.gpu.model + e.gpu.kv + e.gpu.compute, 0);
	assert_int_equal(e.host.model, 10 * MIB);
}

TEST(a_token_reads_only_the_experts_that_it_is_routed_to)
{
	const struct llama_estimate e = estimate(
		"llama" SHAPE ".expert_count=8 .expert_used_count=2 "
		"blk.*.ffn_up_exps.weight:f16:1024:256:8 blk.*.ffn_down_exps.weight:f16:256:1024:8",
		"--n-cpu-moe 3");

	assert_int_equal(e.cpu_expert_layers, 3);
	assert_int_equal(e.host_read, 3 * (2 * MIB));
	assert_int_equal(e.gpu_read, 5 * (2 * MIB) + 10 * MIB);
	assert_int_equal(e.kv_per_token, 8 * 2 * 128 * 2 * 2);
}

TEST(caches_that_cannot_work_are_refused)
{
	assert_int_equal(estimate("llama" SHAPE, "-ctv q8_0 -fa off").refusal,
			 LLAMA_NEEDS_FLASH_ATTN);
	assert_int_equal(estimate("llama .attention.key_length=80" SHAPE, "-ctk q8_0").refusal,
			 LLAMA_BAD_CACHE_TYPE);
	assert_int_equal(estimate("llama" SHAPE, "-ot (=CPU").refusal, LLAMA_BAD_FLAG);
	assert_int_equal(estimate("llama" SHAPE, "-ot (.*)*(.*)*(.*)*[^a-z]$=CPU").refusal,
			 LLAMA_BAD_FLAG);
	assert_int_equal(estimate("llama" SHAPE, "-ctk q8_0 -ctv q4_0").refusal,
			 LLAMA_NEEDS_ALL_QUANTS);
	assert_int_equal(estimate("llama" SHAPE, "-ctk q8_0 -ctv q4_0").verdict, LLAMA_FITS);
}

TEST(the_largest_numbers_do_not_wrap_round_to_a_fit)
{
	const struct llama_estimate e =
		estimate("llama" SHAPE,
			 "-ngl 99 -c 2147483647 -b 2147483647 -ub 2147483647 -np 256 -fa off");

	assert_int_equal(e.verdict, LLAMA_OOM_KV);
	assert_true(e.headroom < -1000 * GIB);
}

TEST(headers_that_cannot_be_meant_are_refused)
{
	static const char *const cases[][2] = {
		{"llama", "not a language model"},
		{"llama .block_count=513" SHAPE, "more than 512 blocks"},
		{"llama .attention.key_length=99999999" SHAPE,
		 "llama.attention.key_length is too large"},
		{"llama .expert_count=5000" SHAPE, "llama.expert_count is too large"},
		{"llama" SHAPE "blk.*.x:f32:1048576:1048576", "more than 8 TiB"},
	};

	array_foreach(c, cases) {
		CLEANUP(gguf_freep) struct gguf *header = made_up_header((*c)[0]);
		struct llama_model *model;
		struct error err = {0};

		assert_int_equal(llama_model_new(header, NULL, &model, &err), -EBADMSG);
		assert_contains(err.message, (*c)[1]);
	}
}

TEST(every_role_is_found_by_its_name)
{
	static const char *const names[] = {
#define ROLE(id, name) name,
#include "llama/roles.def"
#undef ROLE
	};

	for (size_t i = 1; i < ARRAY_SIZE(names); i++)
		assert_true(strcmp(names[i - 1], names[i]) < 0);
}

RUN_TESTS(cmocka_unit_test(turbo_caches_have_the_forks_sizes),
	  cmocka_unit_test(the_fork_keeps_keys_wide_when_many_heads_share_them),
	  cmocka_unit_test(what_is_unknown_gives_a_range_whose_top_is_used),
	  cmocka_unit_test(devices_are_chosen_by_the_flags),
	  cmocka_unit_test(a_token_reads_only_the_experts_that_it_is_routed_to),
	  cmocka_unit_test(caches_that_cannot_work_are_refused),
	  cmocka_unit_test(the_largest_numbers_do_not_wrap_round_to_a_fit),
	  cmocka_unit_test(headers_that_cannot_be_meant_are_refused),
	  cmocka_unit_test(every_role_is_found_by_its_name))
