/* Fixes as diffs against the config as it is written. */
#include "swap-config.h"

#include "swap/edit.h"
#include "swap/words.h"

#define HEAD "--- c.yaml\n+++ c.yaml\n"

/* The diff that gives the model "a" these flags, or "none". */
static char *diff_args(const char *text, const char *flags)
{
	AUTOCONFIG config = parse(text);
	CLEANUP(strv_done) struct strv args = {0};

	swap_split(flags, &args);
	return swap_diff_args(config, swap_config_model(config, "a"), args.items)
		       ?: xstrdup("none");
}

static char *diff_key(const char *text, const char *model, const char *key, const char *value)
{
	AUTOCONFIG config = parse(text);

	return swap_diff_key(config, model ? swap_config_model(config, model) : NULL, key, value)
		       ?: xstrdup("none");
}

TEST(flags_change_where_they_are_written)
{
	const char *text = "models:\n  a:\n    cmd: |\n"
			   "      llama-server --port ${PORT}\n"
			   "      -c 9 -ngl 99\n"
			   "      # -c 7\n"
			   "      --mlock\n"
			   "    ttl: 5\n";

	assert_new_string(diff_args(text, "--port 5800 -c 4 -ngl 99 --mlock"),
			  HEAD "@@ -4,3 +4,3 @@ a\n"
			       "       llama-server --port ${PORT}\n"
			       "-      -c 9 -ngl 99\n"
			       "+      -c 4 -ngl 99\n"
			       "       # -c 7\n");
	assert_new_string(diff_args(text, "--port 5800 -c 9 -ngl 99 --mlock -ot 'a b=CPU'"),
			  HEAD "@@ -7,2 +7,3 @@ a\n"
			       "       --mlock\n"
			       "+      -ot 'a b=CPU'\n"
			       "     ttl: 5\n");
	assert_new_string(diff_args(text, "--port 5800 -c 9"),
			  HEAD "@@ -4,5 +4,4 @@ a\n"
			       "       llama-server --port ${PORT}\n"
			       "-      -c 9 -ngl 99\n"
			       "+      -c 9\n"
			       "       # -c 7\n"
			       "-      --mlock\n"
			       "     ttl: 5\n");
	assert_new_string(diff_args(text, "--port 5800 -c 9 -ngl 99 --mlock"), "none");
}

TEST(quotes_and_comments_stay)
{
	assert_new_string(
		diff_args("models:\n  a:\n    cmd: \"llama-server --port ${PORT} -c 9\" # x",
			  "--port 5800 -c 4 -nkvo"),
		HEAD "@@ -2,2 +2,2 @@ a\n"
		     "   a:\n"
		     "-    cmd: \"llama-server --port ${PORT} -c 9\" # x\n"
		     "\\ No newline at end of file\n"
		     "+    cmd: \"llama-server --port ${PORT} -c 4 -nkvo\" # x\n");
}

#define SHARED                                                                       \
	"macros:\n  ctx: 9\n  base: llama-server --port ${PORT} -c ${ctx} --mlock\n" \
	"models:\n  b:\n    cmd: ${base}\n  a:\n    cmd: ${base}\n"

TEST(other_models_keep_their_flags)
{
	assert_new_string(diff_args(SHARED, "--port 5800 -c 4 --mlock"),
			  HEAD "@@ -7,2 +7,2 @@ a\n"
			       "   a:\n"
			       "-    cmd: ${base}\n"
			       "+    cmd: ${base} -c 4\n");
	assert_new_string(diff_args(SHARED "    macros: {ctx: 8}\n", "--port 5800 -c 4 --mlock"),
			  HEAD "@@ -8,2 +8,2 @@ a\n"
			       "     cmd: ${base}\n"
			       "-    macros: {ctx: 8}\n"
			       "+    macros: {ctx: 4}\n");
}

TEST(a_flag_leaves_a_shared_macro_as_a_last_resort)
{
	AUTOFREE char *diff = diff_args(SHARED, "--port 5800 -c 9");

	assert_contains(diff, "@@ shared with other models\n");
	assert_contains(diff, "+  base: llama-server --port ${PORT} -c ${ctx}\n");
}

TEST(an_inherited_command_is_copied)
{
	assert_new_string(diff_args("x: &x\n  cmd: |\n    llama-server --port ${PORT}\n    -c 9\n"
				    "models:\n  b: *x\n  a:\n    <<: *x\n",
				    "--port 5800 -c 4"),
			  HEAD "@@ -7,2 +7,5 @@ a\n"
			       "   a:\n"
			       "+    cmd: |\n"
			       "+      llama-server --port ${PORT}\n"
			       "+      -c 4\n"
			       "     <<: *x\n");
}

TEST(keys_are_set_or_added)
{
	const char *text =
		"# mine\nlogToStdout: 'proxy' # why\nmodels:\n  a:\n    cmd: x ${PORT}\n";

	assert_new_string(diff_key(text, NULL, "logToStdout", "both"),
			  HEAD "@@ -1,3 +1,3 @@\n # mine\n"
			       "-logToStdout: 'proxy' # why\n"
			       "+logToStdout: both # why\n"
			       " models:\n");
	assert_new_string(diff_key(text, NULL, "healthCheckTimeout", "300"),
			  HEAD "@@ -1,2 +1,3 @@\n # mine\n"
			       "+healthCheckTimeout: 300\n"
			       " logToStdout: 'proxy' # why\n");
	assert_new_string(diff_key(text, "a", "concurrencyLimit", "20"),
			  HEAD "@@ -4,2 +4,3 @@ a\n   a:\n"
			       "+    concurrencyLimit: 20\n"
			       "     cmd: x ${PORT}\n");
	assert_new_string(diff_key(text, NULL, "logToStdout", "proxy"), "none");
	assert_new_string(diff_key(text, NULL, "logToStdout", "nonsense"), "none");
}

RUN_TESTS(cmocka_unit_test(flags_change_where_they_are_written),
	  cmocka_unit_test(quotes_and_comments_stay),
	  cmocka_unit_test(other_models_keep_their_flags),
	  cmocka_unit_test(a_flag_leaves_a_shared_macro_as_a_last_resort),
	  cmocka_unit_test(an_inherited_command_is_copied), cmocka_unit_test(keys_are_set_or_added))
