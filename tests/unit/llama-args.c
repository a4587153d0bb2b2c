/* Reading and editing llama-server's command line. */
#include "test.h"

#include "llama/args.h"

#define PARSED(name, flags, variables, build) \
	CLEANUP(llama_args_done) struct llama_args name = parse(flags, variables, build)

static struct llama_args parse(const char *flags, const char *variables, unsigned build)
{
	CLEANUP(strv_done) struct strv argv = {0};
	CLEANUP(strv_done) struct strv env = {0};
	struct llama_args args;

	strv_split(&argv, flags, " ");
	strv_split(&env, variables, " ");
	llama_args_parse(argv.items, env.items, build, &args);
	return args;
}

TEST(a_flag_beats_its_variable_and_the_last_flag_wins)
{
	PARSED(a, "-c 1 --ctx_size 2 --gpu-layers all -nkvo --kv-offload",
	       "LLAMA_ARG_CTX_SIZE=3 LLAMA_ARG_UBATCH=64 LLAMA_ARG_CACHE_TYPE_K=q8_0", 9222);

	assert_null(a.rejected);
	assert_int_equal(a.main.ctx, 2);
	assert_int_equal(a.ubatch, 64);
	assert_int_equal(a.main.gpu_layers, LLAMA_ALL_LAYERS);
	assert_string_equal(a.main.cache_k, "q8_0");
	assert_true(a.kv_offload);
}

TEST(variables_turn_switches_on_and_off)
{
	PARSED(a, "",
	       "LLAMA_ARG_NO_KV_OFFLOAD=0 LLAMA_ARG_MMAP=false LLAMA_ARG_SWA_FULL=on "
	       "LLAMA_ARG_CPU_MOE=0 LLAMA_ARG_FLASH_ATTN=disabled",
	       9222);

	assert_false(a.kv_offload);
	assert_false(a.mmap);
	assert_true(a.swa_full);
	assert_int_equal(a.main.cpu_moe, 0);
	assert_int_equal(a.flash_attn, 0);
}

TEST(defaults_follow_the_build)
{
	PARSED(old, "", "", 6000);
	PARSED(recent, "", "", 9222);
	PARSED(explicit, "-np 4", "", 9222);

	assert_int_equal(old.main.gpu_layers, 0);
	assert_int_equal(old.main.ctx, 4096);
	assert_int_equal(old.parallel, 1);
	assert_false(old.fit);
	assert_int_equal(recent.main.ctx, LLAMA_AUTO);
	assert_int_equal(recent.parallel, 4);
	assert_true(recent.kv_unified && recent.fit);
	assert_false(explicit.kv_unified);
}

TEST(flash_attention_takes_a_value_only_in_recent_builds)
{
	PARSED(old, "-fa -c 8", "", 6000);
	PARSED(unknown, "-fa -c 8", "", 0);
	PARSED(recent, "-fa -c 8", "", 9222);

	assert_true(!old.rejected && old.flash_attn == 1 && old.main.ctx == 8);
	assert_true(!unknown.rejected && unknown.flash_attn == 1);
	assert_contains(recent.rejected, "-fa takes on, off or auto");
}

TEST(a_forks_flag_is_noted_and_its_values_are_skipped)
{
	PARSED(a, "--turbo-x 1 -2 secret --temp -1 --control-vector-layer-range 1 2 -c 8", "", 0);

	assert_null(a.rejected);
	assert_int_equal(a.unknown.n, 1);
	assert_string_equal(a.unknown.items[0], "--turbo-x");
	assert_int_equal(a.main.ctx, 8);
}

TEST(a_macro_left_in_a_pasted_command_is_no_refusal)
{
	PARSED(a, "--port ${PORT} -c 8", "", 9222);

	assert_null(a.rejected);
	assert_string_equal(a.unknown.items[0], "--port");
}

TEST(what_the_server_refuses_is_named)
{
	static const char *const cases[][2] = {
		{"--ctx-size=8192", "not after '='"},
		{"-c", "-c lacks its value"},
		{"-ngl most", "-ngl does not take the value 'most'"},
		{"-c 99999999999", "does not take the value"},
		{"-np 0", "-np must be from 1 to 256"},
		{"-np 257", "-np must be from 1 to 256"},
		{"-ot exps", "-ot does not take"},
		{"-ot exps=cpu", "-ot does not take"},
		{"-ts 1,x", "-ts does not take"},
		{"--fit-target most", "--fit-target does not take"},
		{"-sm rows", "-sm does not take"},
		{"--jinja true", "belongs to no flag"},
	};

	array_foreach(c, cases) {
		PARSED(a, (*c)[0], "", 9222);

		assert_non_null(a.rejected);
		assert_contains(a.rejected, (*c)[1]);
	}
}

TEST(rules_for_tensors_add_up_in_their_order)
{
	PARSED(a, "-ot a=CUDA1,b=CPU -ncmoe 9 -ot c=CPU --n-cpu-moe 4", "", 0);

	assert_int_equal(a.main.overrides.n, 3);
	assert_string_equal(a.main.overrides.items[0].device, "CUDA1");
	assert_int_equal(a.main.cpu_moe, 9);
	assert_int_equal(a.main.cpu_moe_rank, 2);
}

static char *edited(const char *flags, const char *flag, const char *value)
{
	CLEANUP(strv_done) struct strv argv = {0};

	strv_split(&argv, flags, " ");
	llama_argv_set(&argv, flag, value);
	return strv_join(&argv, " ");
}

TEST(an_edit_keeps_the_users_spelling_and_place)
{
	assert_new_string(edited("--ctx_size 1 --jinja -c 2", "-c", "3"), "--ctx_size 3 --jinja");
	assert_new_string(edited("--jinja", "-c", "3"), "--jinja -c 3");
	assert_new_string(edited("--alias -c --jinja", "-c", "3"), "--alias -c --jinja -c 3");
	assert_new_string(edited("-kvo --jinja", "--no-kv-offload", NULL),
			  "--no-kv-offload --jinja");
	assert_new_string(edited("--temp 1 --top-k 2", "--top-k", "3"), "--temp 1 --top-k 3");
	assert_new_string(edited("--fork 1 -c 2", "--fork", "3"), "--fork 3 -c 2");
}

RUN_TESTS(cmocka_unit_test(a_flag_beats_its_variable_and_the_last_flag_wins),
	  cmocka_unit_test(variables_turn_switches_on_and_off),
	  cmocka_unit_test(defaults_follow_the_build),
	  cmocka_unit_test(flash_attention_takes_a_value_only_in_recent_builds),
	  cmocka_unit_test(a_forks_flag_is_noted_and_its_values_are_skipped),
	  cmocka_unit_test(a_macro_left_in_a_pasted_command_is_no_refusal),
	  cmocka_unit_test(what_the_server_refuses_is_named),
	  cmocka_unit_test(rules_for_tensors_add_up_in_their_order),
	  cmocka_unit_test(an_edit_keeps_the_users_spelling_and_place))
