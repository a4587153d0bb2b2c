/* The estimate against what real servers took, and the solver against the estimate. */
#include "test.h"

#include <math.h>

#include "base/file.h"
#include "llama.h"
#include "llama/show.h"

#define FIXTURES "tests/fixtures/"

static struct llama_shelf shelf;
static char folder[] = "/tmp/llamavet-models-XXXXXX";

/* Unpacks the header of that name. The weights are never read, so the file need not be whole. */
static char *unpacked(void *context __attribute__((unused)), const char *name)
{
	char *path = path_join(folder, name);
	AUTOFREE char *command =
		xasprintf("xz -dc " FIXTURES "headers/%s.gguf.xz >%s 2>/dev/null || "
			  "xz -dc " FIXTURES "memory/shapes/%s.gguf.xz >%s",
			  name, path, name, path);

	if (access(path, F_OK) < 0)
		assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
	return path;
}

static struct llama_server *open_server(const char *model, unsigned build, const char *flags)
{
	CLEANUP(strv_done) struct strv argv = {0};
	struct llama_server *server = NULL;
	struct error err = {0};

	strv_push(&argv, "-m");
	strv_push(&argv, model);
	strv_split(&argv, flags, " ");
	if (llama_server_open(&(struct llama_command){argv.items, NULL, build, unpacked}, &shelf,
			      &server, &err) < 0)
		fail_msg("%s", err.message);
	return server;
}

/* A row of a table that starts with model, build, free_mib and args. */
struct run {
	char *line;
	char *rest[6]; /* its further columns */
	struct llama_estimate estimate;
};

struct runs {
	struct strv lines;
	VEC(struct run) list;
};

static void runs_done(struct runs *runs)
{
	vec_foreach(run, &runs->list)
		free(run->line);
	vec_done(&runs->list);
	strv_done(&runs->lines);
}

static void estimate_runs(const char *table, struct runs *runs)
{
	AUTOFREE char *path = path_join(FIXTURES "memory", table);
	AUTOFREE char *text = NULL;

	assert_int_equal(file_read_text(path, MIB, &text, NULL), 0);
	strv_split(&runs->lines, text, "\n");
	assert_true(runs->lines.n > 30);
	for (size_t i = 1; i < runs->lines.n; i++) {
		struct run *run = vec_push(&runs->list);
		char *line = runs->lines.items[i], *first[4];
		CLEANUP(llama_server_freep) struct llama_server *server = NULL;
		struct made_up_cards cards;

		run->line = xstrdup(line);
		array_foreach(field, first)
			*field = strsep(&line, "\t");
		array_foreach(field, run->rest)
			*field = strsep(&line, "\t");
		server = open_server(first[0], (unsigned)strtoul(first[1], NULL, 10), first[3]);
		llama_estimate(server, made_up_cards(&cards, first[2]), &run->estimate);
	}
}

static double error_mib(uint64_t predicted, const char *measured)
{
	return (double)predicted / MIB - strtod(measured, NULL);
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void check_buffers(const char *table, double most_under, double most_over)
{
	CLEANUP(runs_done) struct runs runs = {0};
	AUTOFREE double *errors = NULL;
	size_t n = 0;

	estimate_runs(table, &runs);
	errors = xcalloc(runs.list.n, sizeof(*errors));
	vec_foreach(run, &runs.list) {
		const struct llama_memory *use = &run->estimate.devices[*run->rest[0] - '0'].use;
		const double model = error_mib(use->model, run->rest[1]);
		const double kv = error_mib(use->kv, run->rest[2]);
		const double rs = error_mib(use->rs, run->rest[3]);
		const double all = model + kv + rs + error_mib(use->compute, run->rest[4]);

		if (fabs(model) > 1 || fabs(kv) > 1 || fabs(rs) > 1 || all < -most_under ||
		    all > most_over)
			fail_msg("off by %.2f, %.2f, %.2f; %.2f in all: %s", model, kv, rs, all,
				 run->line);
		errors[n++] = fabs(all);
	}
	qsort(errors, n, sizeof(*errors), ascending);
	print_message("%s: %zu rows, off by %.2f MiB at the median, %.2f at 95%%, %.2f at worst\n",
		      table, n, errors[n / 2], errors[n * 95 / 100], errors[n - 1]);
	assert_true(errors[n * 95 / 100] < 5);
}

TEST(buffers_match_the_logs_of_a_real_gpu)
{
	check_buffers("buffers.tsv", 6, 6);
}

TEST(buffers_match_the_plans_for_other_shapes_and_several_cards)
{
	check_buffers("planned.tsv", 15, 40);
}

TEST(the_total_is_never_under_the_process_and_little_over)
{
	CLEANUP(runs_done) struct runs runs = {0};
	double least = INFINITY, most = 0;

	estimate_runs("process.tsv", &runs);
	vec_foreach(run, &runs.list) {
		const double over = error_mib(run->estimate.gpu.total, run->rest[0]);
		const bool full = streq(run->rest[1], "yes");

		if (over < 0 || (full && over > 150))
			fail_msg("%.0f MiB over: %s", over, run->line);
		least = MIN(least, over);
		most = MAX(most, full ? over : 0);
	}
	print_message("process.tsv: %zu rows, at least %.0f MiB over, and when full at most %.0f\n",
		      runs.list.n, least, most);
}

TEST(the_verdict_is_how_each_run_ended)
{
	CLEANUP(runs_done) struct runs runs = {0};

	estimate_runs("outcomes.tsv", &runs);
	vec_foreach(run, &runs.list) {
		const enum cause cause = llama_cause(&run->estimate);

		if (cause != cause_from_name(run->rest[0]) || llama_fits(&run->estimate) != !cause)
			fail_msg("verdict %d: %s", run->estimate.verdict, run->line);
	}
}

static const char *pick(unsigned *seed, const char *const *choices, size_t n)
{
	return choices[(size_t)rand_r(seed) % n];
}

#define PICK(...)                                      \
	pick(seed, (const char *const[]){__VA_ARGS__}, \
	     ARRAY_SIZE(((const char *const[]){__VA_ARGS__})))

static struct llama_server *random_server(unsigned *seed)
{
	CLEANUP(strbuf_done) struct strbuf flags = {0};

	strbuf_puts(&flags, PICK("", "-c 16384", "--ctx-size 65536", "-c 131072", "-c 0"));
	strbuf_puts(&flags, PICK(" -ngl 99", " --n-gpu-layers all", " -ngl 20", ""));
	strbuf_puts(&flags, PICK("", "", " -fa off", " -ctk q8_0 -ctv q8_0", " --swa-full"));
	strbuf_puts(&flags, PICK("", "", " -np 2", " -ub 2048", " -ncmoe 4", " -ot ffn_up=CPU"));
	return open_server(PICK("qwen3.5-9b-q6_k", "gemma-3-12b-q4_k_m", "gpt-oss-20b-mxfp4",
				"llama-3.1-8b-q4_k_m", "glm-4.7-flash-q4_k_m"),
			   *PICK("1", "") ? 9222 : 10018, flags.data);
}

/* A fix of the context alone has the largest that keeps the margin, within two steps. */
static void check_largest_context(const struct llama_server *fixed,
				  const struct llama_machine *machine)
{
	CLEANUP(strv_done) struct strv argv = {0};
	CLEANUP(llama_server_freep) struct llama_server *larger = NULL;
	AUTOFREE char *ctx = xasprintf("%d", fixed->args.main.ctx + 2048);
	struct llama_estimate e;

	strv_extend(&argv, fixed->args.argv.items);
	llama_argv_set(&argv, "-c", ctx);
	larger = llama_server_with(fixed, argv.items);
	llama_estimate(larger, machine, &e);
	if (e.verdict == LLAMA_FITS && !e.fit_cut_layers)
		fail_msg("-c %s fits too: %s", ctx, shell_join(fixed->args.argv.items));
}

TEST(every_fix_fits_as_it_is_written_and_the_cheapest_comes_first)
{
	size_t checked = 0;

	for (unsigned round = 0, seed = 1; round < 150; round++) {
		CLEANUP(llama_server_freep) struct llama_server *server = random_server(&seed);
		CLEANUP(llama_fixes_done) struct llama_fixes fixes = {0};
		struct made_up_cards cards;
		const struct llama_machine *machine =
			made_up_cards(&cards, round % 4 ? "11000" : "8000,6000");
		struct llama_estimate e;

		llama_estimate(server, machine, &e);
		llama_fixes_find(server, machine, &e, &fixes);
		if (e.verdict != LLAMA_FITS && e.verdict != LLAMA_REFUSED && !fixes.list.n)
			fail_msg("no fix for %s", shell_join(server->args.argv.items));
		vec_foreach(fix, &fixes.list) {
			CLEANUP(llama_server_freep)
			struct llama_server *fixed = llama_server_with(server, fix->args.items);

			llama_estimate(fixed, machine, &e);
			assert_int_equal(e.verdict, LLAMA_FITS);
			assert_int_equal(e.gpu.total, fix->estimate.gpu.total);
			assert_true(fix == fixes.list.items || fix[-1].points <= fix->points);
			if (startswith(fix->changes, "-c ") && !strchr(fix->changes + 3, ' '))
				check_largest_context(fixed, machine);
			checked++;
		}
	}
	assert_true(checked > 200);
}

static int set_up(void **state __attribute__((unused)))
{
	return mkdtemp(folder) ? 0 : -1;
}

static int tear_down(void **state __attribute__((unused)))
{
	AUTOFREE char *command = xasprintf("rm -r %s", folder);

	llama_shelf_done(&shelf);
	return system(command); /* NOLINT(cert-env33-c) */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buffers_match_the_logs_of_a_real_gpu),
		cmocka_unit_test(buffers_match_the_plans_for_other_shapes_and_several_cards),
		cmocka_unit_test(the_total_is_never_under_the_process_and_little_over),
		cmocka_unit_test(the_verdict_is_how_each_run_ended),
		cmocka_unit_test(every_fix_fits_as_it_is_written_and_the_cheapest_comes_first),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
