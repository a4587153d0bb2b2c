/* Targets, and the quants in a repository's file names. */
#include "test.h"

#include "hub/repo.h"

#define MIRROR "http://127.0.0.1:8090/hf"

static void assert_target(const char *typed, const char *expected)
{
	CLEANUP(target_done) struct target t = {0};

	if (target_parse(typed, MIRROR, &t, NULL) < 0)
		assert_string_equal("refused", expected);
	else if (!t.repo)
		assert_string_equal("url", expected);
	else
		assert_new_string(xasprintf("%s %s %s", t.repo, t.revision, t.choice ?: "-"),
				  expected);
}

TEST(targets_are_read_as_people_paste_them)
{
	assert_target(" org/Repo-1.5\r\n", "org/Repo-1.5 main -");
	assert_target("org/repo:Q4_K_M", "org/repo main Q4_K_M");
	assert_target("org/repo@refs/pr/2:a/b.gguf", "org/repo refs/pr/2 a/b.gguf");
	assert_target("hf.co/org/repo:Q8_0", "org/repo main Q8_0");
	assert_target("https://huggingface.co/org/repo/?local-app=x", "org/repo main -");
	assert_target("https://huggingface.co/org/repo/tree/v2/Q8_0", "org/repo v2 -");
	assert_target("https://huggingface.co/org/repo/resolve/refs%2Fpr%2F2/a%20b.gguf?download=1",
		      "org/repo refs/pr/2 a b.gguf");
	assert_target(MIRROR "/org/repo/blob/main/m.gguf", "org/repo main m.gguf");
	assert_target("https://huggingface.co/datasets/org/set/resolve/main/m.gguf", "url");
	assert_target("https://huggingface.co.example/org/repo", "url");
	assert_target(MIRROR "/files/m.gguf", "url");
	assert_target("https://huggingface.co/org/m.gguf", "org/m.gguf main -");
	assert_target("repo", "refused");
	assert_target("../repo", "refused");
	assert_target("org/repo:", "refused");
	assert_target("org/repo@..", "refused");
	assert_target("file:///srv/m.gguf", "refused");
}

TEST(remote_paths_stay_below_the_folder)
{
	static const char *const harmful[] = {"",	"/a",  "a/",   "a//b", "..",
					      "a/../b", ".rc", "a\\b", "a\nb", "a/./b"};

	array_foreach(path, harmful)
		assert_false(path_is_harmless(*path));
	assert_true(path_is_harmless("Q8_0/mod\xc3\xa8le..v2.gguf"));
	assert_new_string(url_file_name("http://h/a/b%2F..%2Fc%20d.gguf?x=/y#z"), "c d.gguf");
	assert_new_string(url_file_name("http://host"), "");
}

/* Each file is one byte larger than the one before. */
static struct repo repo_of(const char *paths)
{
	CLEANUP(strv_done) struct strv list = {0};
	AUTOJSON cJSON *page = cJSON_CreateArray();
	struct repo repo = {.name = xstrdup("o/r")};

	strv_split(&list, paths, " ");
	vec_foreach(path, &list) {
		cJSON *entry = json_add_object(page, NULL);

		json_add_string(entry, "type", "file");
		json_add_string(entry, "path", *path);
		json_add_int(entry, "size", path - list.items + 1);
	}
	repo_add_page(&repo, page, MIRROR);
	repo_find_quants(&repo);
	return repo;
}

static void assert_quants(const char *paths, const char *expected)
{
	CLEANUP(repo_done) struct repo repo = repo_of(paths);
	struct strbuf names = {0};

	vec_foreach(quant, &repo.quants) {
		strbuf_separate(&names, " ");
		strbuf_puts(&names, quant->name);
	}
	assert_new_string(strbuf_take(&names), expected);
}

TEST(quants_are_named_from_their_files)
{
	assert_quants("Qwen3-8B-UD-IQ1_S.gguf Qwen3-8B.i1-Q4_K_M.gguf qwen2.5-q5_0.gguf "
		      "gemma_q4_0.gguf oss-MXFP4_MOE.gguf Q3-30B-BF16.gguf plain.gguf README.md",
		      "UD-IQ1_S Q4_K_M Q5_0 Q4_0 MXFP4_MOE BF16 plain");
	assert_quants("mmproj-F16.gguf imatrix_unsloth.gguf m-imatrix.gguf mtp-m-Q8_0.gguf "
		      "m-imatrix-Q2_K.gguf",
		      "Q2_K");
	assert_quants("Q8_0/m-00001-of-00002.gguf Q8_0/m-00002-of-00002.gguf", "Q8_0");
	assert_quants("a-Q4_0.gguf b-Q4_0.gguf a-Q8_0.gguf", "a-Q4_0.gguf b-Q4_0.gguf Q8_0");
}

TEST(a_choice_must_be_clear)
{
	CLEANUP(repo_done)
	struct repo repo =
		repo_of("m-UD-Q4_K_XL.gguf m-Q6_K_L.gguf m-Q6_K.gguf a-F16.gguf b-F16.gguf");
	const struct quant *quant = NULL;
	struct error err;

	assert_int_equal(repo_quant(&repo, "q6_k", &quant, &err), 0);
	assert_string_equal(quant->name, "Q6_K");
	assert_int_equal(repo_quant(&repo, "Q4_K_XL", &quant, &err), 0);
	assert_string_equal(quant->name, "UD-Q4_K_XL");
	assert_int_equal(repo_quant(&repo, "F16", &quant, &err), -ENOENT);
	assert_contains(err.message, "name one of: a-F16.gguf, b-F16.gguf");
}

static void assert_projector(const char *paths, const char *expected)
{
	CLEANUP(repo_done) struct repo repo = repo_of(paths);
	const struct repo_file *file = repo_projector(&repo, repo.quants.items);

	assert_string_equal(file ? file->path : "none", expected);
}

TEST(the_projector_is_the_models_own)
{
	assert_projector("fox-Q4_0.gguf mmproj-BF16.gguf mmproj-F16.gguf mmproj-F32.gguf",
			 "mmproj-F16.gguf");
	assert_projector("m-4B-Q8_0.gguf mmproj-m-2B-f16.gguf mmproj-m-4B-Q8_0.gguf "
			 "mmproj-m-4B-f16.gguf",
			 "mmproj-m-4B-f16.gguf");
	assert_projector("a/m-Q4_0.gguf b/mmproj-F16.gguf", "none");
}

RUN_TESTS(cmocka_unit_test(targets_are_read_as_people_paste_them),
	  cmocka_unit_test(remote_paths_stay_below_the_folder),
	  cmocka_unit_test(quants_are_named_from_their_files),
	  cmocka_unit_test(a_choice_must_be_clear),
	  cmocka_unit_test(the_projector_is_the_models_own))
