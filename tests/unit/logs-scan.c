/* What other programs ask of the logs: times, windows, positions, and single requests and lives. */
#include "test.h"

#include <sys/mman.h>
#include <time.h>

#include "base/file.h"
#include "logs/logs.h"
#include "logs/stamp.h"

#define T0 (INT64_C(1780308000) * SEC) /* 2026-06-01 10:00:00 UTC */
#define JOURNAL_REMOTE "/lib/systemd/systemd-journal-remote"
#define CHAT "[INFO] Request ::1 \"POST /v1/chat/completions HTTP/1.1\" "
#define READY "[INFO] <a> Health check passed on http://localhost:5800/health"
#define NO_START "[WARN] group: starting a failed: upstream command exited prematurely"
#define OUT_OF_MEMORY                                                   \
	"0.00.100.000 I srv    load_model: loading model '/m/a.gguf'\n" \
	"0.00.900.000 E llama_model_load: error loading model: unable to allocate CUDA0 buffer\n"

/* A log file that grows. */
struct log {
	FILE *file;
	char *paths[2];
};

static struct log log_new(void)
{
	const int fd = memfd_create("log", 0);

	return (struct log){fdopen(fd, "w"), {xasprintf("/proc/self/fd/%d", fd)}};
}

static void log_done(struct log *log)
{
	fclose(log->file);
	free(log->paths[0]);
}

#define LOG(name) CLEANUP(log_done) struct log name = log_new()
#define RESULT CLEANUP(logs_result_done) struct logs_result

static void say(struct log *log, int64_t second, const char *message)
{
	fprintf(log->file, "%s box llama-swap[9]: %s\n", FMT_ISO(T0 + second * SEC), message);
}

static void say_left(struct log *log, int64_t second, double seconds)
{
	AUTOFREE char *request = xasprintf(CHAT "200 900 \"Python/3.11 aiohttp/3\" %.3fs", seconds);

	say(log, second, "[INFO] <a> recovered from upstream disconnection during streaming");
	say(log, second, request);
}

static struct logs_result scan(struct log *log, const char *output, struct logs_query query)
{
	const struct logs_history history = {"a", output, output ? strlen(output) : 0};
	struct logs_result result;

	fflush(log->file);
	query.files = log->paths;
	query.histories = &history;
	query.n_histories = output != NULL;
	assert_int_equal(logs_scan(&query, &result, NULL), 0);
	return result;
}

static const struct finding *only_finding(const struct logs_result *result)
{
	assert_int_equal(result->report.findings.n, 1);
	return result->report.findings.items[0];
}

TEST(stamps_of_every_form_mean_the_same_time)
{
	static const char *const forms[] = {
		"2026-06-01T10:00:00Z",
		"2026-06-01T12:00:00+0200",
		"2026-06-01T04:30:00.000-05:30",
		"2026/06/01 12:00:00",
		"Jun 01 12:00:00",
		"Jun  1 12:00:00.000000",
		"juin 01 12:00:00",
		"6月 01 12:00:00",
		"Mon 2026-06-01 06:00:00 EDT",
		"Mon 2026-06-01 07:00:00 -03",
		"Mon Jun  1 12:00:00 2026",
		"Mon Jun  1 10:00:00 UTC 2026",
		"Mon Jun 01 11:00:00 +0100 2026",
		"01 Jun 26 10:00 UTC",
		"Monday, 01-Jun-26 10:00:00 UTC",
		"Mon, 01 Jun 2026 10:00:00 GMT",
		"1780308000.000000",
	};
	struct calendar calendar = {.reference = T0 + 200 * DAY};

	setenv("TZ", "CEST-2", 1);
	tzset();
	for (size_t i = 0; i < 2 * ARRAY_SIZE(forms); i++) { /* each once new, and once known */
		AUTOFREE char *line = xasprintf("%s the message", forms[i / 2]);
		struct span rest = SPAN(line);
		usec_t time = 0;

		if (!stamp_take(&calendar, &rest, &time) || time != T0 ||
		    !span_is(rest, "the message"))
			fail_msg("%s is read as %s", line, FMT_ISO(time));
	}
}

TEST(each_request_gets_its_own_finding_with_others_in_flight)
{
	LOG(log);

	say(&log, 0, READY);
	say(&log, 1, "[INFO] <b> Health check passed on http://localhost:5801/health");
	say_left(&log, 20, 7.2);
	say(&log, 30,
	    "2026/06/01 10:00:30 httputil: ReverseProxy read error during body copy: unexpected EOF");
	say(&log, 30, "[INFO] <a> recovered from upstream disconnection during streaming");
	say(&log, 30, CHAT "429 29 \"x\" 1ms");
	say(&log, 30, CHAT "200 500 \"x\" 12s");
	say(&log, 30, "[WARN] <a> upstream process exited unexpectedly");
	say(&log, 31, CHAT "200 9000 \"x\" 25s");

	RESULT result = scan(&log, NULL, (struct logs_query){.keep = true});
	const struct logs_request *r = result.requests.items;

	assert_int_equal(result.requests.n, 4);
	assert_int_equal(r[0].how, LOGS_CLIENT_LEFT);
	assert_null(r[0].finding);
	assert_int_equal(r[1].finding->cause, CAUSE_CONCURRENCY_LIMIT);
	assert_int_equal(r[2].how, LOGS_CUT);
	assert_int_equal(r[2].finding->cause, CAUSE_UPSTREAM_CRASH);
	assert_string_equal(r[2].life->model, "a");
	assert_int_equal(r[2].life->how, LOGS_DIED);
	assert_int_equal(r[2].end, T0 + 30 * SEC);
	assert_int_equal(r[3].how, LOGS_COMPLETE);
	assert_null(r[3].finding);
	assert_string_equal(r[3].model, "b");
}

TEST(output_that_fits_an_earlier_life_too_proves_nothing)
{
	LOG(log);

	say(&log, 0, NO_START);

	RESULT one = scan(&log, OUT_OF_MEMORY, (struct logs_query){.keep = true});

	assert_int_equal(one.lives.items[0]->tie, LOGS_TIED);
	assert_int_equal(only_finding(&one)->confidence, CONFIDENCE_PROVED);

	say(&log, 86400, NO_START);

	RESULT two =
		scan(&log, OUT_OF_MEMORY, (struct logs_query){.since = T0 + HOUR, .keep = true});

	assert_int_equal(two.lives.items[0]->tie, LOGS_GUESSED);
	assert_int_equal(only_finding(&two)->confidence, CONFIDENCE_LIKELY);
}

TEST(output_is_tied_from_the_end_of_the_log_not_of_the_window)
{
	LOG(log);

	say(&log, 0, NO_START);
	say(&log, 3600, NO_START);

	RESULT result = scan(&log, OUT_OF_MEMORY "error: invalid argument: -x\n",
			     (struct logs_query){.until = T0 + MINUTE});

	assert_int_equal(only_finding(&result)->cause, CAUSE_GPU_OOM_WEIGHTS);
	assert_int_equal(only_finding(&result)->first, T0);
}

TEST(output_from_before_a_restart_of_the_proxy_is_gone)
{
	LOG(log);

	say(&log, 0, NO_START);
	say(&log, 60, "[INFO] llama-swap listening on http://:8080");

	RESULT result = scan(&log, OUT_OF_MEMORY, (struct logs_query){.since = T0});

	assert_int_equal(only_finding(&result)->cause, CAUSE_START_FAILED);
}

TEST(a_model_that_was_loaded_before_the_log_begins_still_gets_its_output)
{
	static const char output[] =
		"0.04.000.000 I srv  main: model loaded\n"
		"9.00.000.000 E srv  send_error: task id = 1, error: input is too large to process\n"
		"90.00.000.000 E srv  send_error: task id = 2, error: the request exceeds the available context size\n";
	LOG(log);

	say(&log, 0, CHAT "200 900 \"x\" 9s");

	RESULT healthy = scan(&log, output, (struct logs_query){.since = T0, .keep = true});

	say(&log, 60, CHAT "400 191 \"x\" 30ms");

	RESULT failed = scan(&log, output, (struct logs_query){.since = T0, .keep = true});

	assert_int_equal(healthy.report.findings.n, 0);
	assert_int_equal(only_finding(&failed)->cause, CAUSE_CONTEXT_OVERFLOW);
	assert_int_equal(only_finding(&failed)->confidence, CONFIDENCE_LIKELY);
}

TEST(the_buffers_are_those_of_the_real_load)
{
	LOG(log);

	fputs("build: 7700 (abc) with GNU\n"
	      "load_tensors:        CUDA0 model buffer size =  9000.00 MiB\n"
	      "llama_params_fit: fitting params to free memory took 0.40 seconds\n"
	      "llama_model_load_from_file_impl: using device CUDA0 (RTX 3090) (0000:01:00.0) - 11000 MiB free\n"
	      "load_tensors:   CPU_Mapped model buffer size =   400.00 MiB\n"
	      "load_tensors:        CUDA0 model buffer size =  6000.50 MiB\n"
	      "llama_kv_cache:      CUDA0 KV buffer size =  1024.00 MiB\n"
	      "llama_kv_cache:      CUDA1 KV buffer size =   512.00 MiB\n"
	      "ggml_gallocr_reserve_n: failed to allocate CUDA0 buffer of size 4000000000\n",
	      log.file);

	RESULT result = scan(&log, NULL, (struct logs_query){.keep = true});
	const struct logs_life *life = result.lives.items[0];

	assert_int_equal(life->how, LOGS_NEVER_READY);
	assert_int_equal(life->build, 7700);
	assert_int_equal(life->memory.gpu[LOGS_WEIGHTS], 6000 * MIB + MIB / 2);
	assert_int_equal(life->memory.host[LOGS_WEIGHTS], 400 * MIB);
	assert_int_equal(life->memory.gpu[LOGS_KV], 1536 * MIB);
	assert_int_equal(life->memory.failed, 4000000000);
	assert_int_equal(life->memory.free, 11000 * MIB);
	assert_string_equal(life->memory.card, "RTX 3090");
}

TEST(a_position_loses_no_open_incident_and_repeats_no_closed_one)
{
	LOG(log);

	say(&log, 0, CHAT "401 71 \"x\" 1ms");
	say(&log, 5, "srv    load_model: loading model '/m/a.gguf'");
	say(&log, 6, "llama_model_load: error loading model: unable to allocate CUDA0 buffer");

	RESULT first = scan(&log, NULL, (struct logs_query){0});

	say(&log, 6, NO_START);

	RESULT second = scan(&log, NULL, (struct logs_query){.resume = first.position});
	RESULT third = scan(&log, NULL, (struct logs_query){.resume = second.position});

	assert_int_equal(only_finding(&second)->cause, CAUSE_GPU_OOM_WEIGHTS);
	assert_int_equal(second.lines, 1);
	assert_int_equal(third.report.findings.n, 0);
	assert_string_equal(third.position, second.position);

	/* As logrotate's copytruncate leaves it: the same file, and by now longer than before. */
	rewind(log.file);
	say(&log, 9, CHAT "429 29 \"x\" 1ms");
	for (int i = 0; i < 10; i++)
		say(&log, 10, CHAT "200 900 \"x\" 1s");

	RESULT fourth = scan(&log, NULL, (struct logs_query){.resume = third.position});

	assert_int_equal(only_finding(&fourth)->cause, CAUSE_CONCURRENCY_LIMIT);
}

TEST(a_file_that_was_emptied_and_grew_past_its_position_is_read_again)
{
	LOG(log);

	say(&log, 0, CHAT "200 71 \"x\" 1ms");

	RESULT first = scan(&log, NULL, (struct logs_query){0});

	assert_int_equal(ftruncate(fileno(log.file), 0), 0);
	rewind(log.file);
	say(&log, 5, CHAT "429 29 \"x\" 1ms");
	say(&log, 6, CHAT "200 71 \"x\" 1ms");

	RESULT second = scan(&log, NULL, (struct logs_query){.resume = first.position});

	assert_int_equal(only_finding(&second)->cause, CAUSE_CONCURRENCY_LIMIT);
}

/* Writes FOLDER/SECOND.journal with one entry, as a rotation leaves it. */
static void write_journal(const char *folder, int second, const char *message)
{
	AUTOFREE char *command =
		xasprintf(JOURNAL_REMOTE " -o %s/%d.journal - 2>/dev/null", folder, second);
	FILE *pipe = popen(command, "w");

	fprintf(pipe,
		"__REALTIME_TIMESTAMP=%lld\n__MONOTONIC_TIMESTAMP=%d000000\n_BOOT_ID=%032d\n"
		"_SYSTEMD_UNIT=llama-swap.service\nMESSAGE=%s\n\n",
		(long long)(T0 + second * SEC), second, 1, message);
	assert_int_equal(pclose(pipe), 0);
}

static void remove_journal(const char *folder, int second)
{
	AUTOFREE char *path = xasprintf("%s/%d.journal", folder, second);

	assert_int_equal(unlink(path), 0);
}

static struct logs_result scan_journal(char *folder, const char *position)
{
	struct logs_result result;

	assert_int_equal(logs_scan(&(struct logs_query){.files = (char *[]){folder, NULL},
							.resume = position},
				   &result, NULL),
			 0);
	return result;
}

TEST(a_position_in_the_journal_outlasts_its_entry)
{
	char folder[] = "/tmp/llamavet-logs-XXXXXX";

	if (access(JOURNAL_REMOTE, X_OK) < 0)
		skip();
	assert_non_null(mkdtemp(folder));
	write_journal(folder, 1, CHAT "401 71 \"x\" 1ms");
	write_journal(folder, 2, READY);

	RESULT first = scan_journal(folder, NULL);

	write_journal(folder, 3, CHAT "429 29 \"x\" 1ms");

	RESULT second = scan_journal(folder, first.position);
	RESULT nothing_new = scan_journal(folder, second.position);

	write_journal(folder, 4, NO_START);
	remove_journal(folder, 3);

	RESULT rotated = scan_journal(folder, nothing_new.position);

	remove_journal(folder, 1);
	remove_journal(folder, 2);
	remove_journal(folder, 4);
	rmdir(folder);
	assert_int_equal(only_finding(&second)->cause, CAUSE_CONCURRENCY_LIMIT);
	assert_string_equal(only_finding(&second)->model, "a");
	assert_int_equal(nothing_new.lines, 0);
	assert_int_equal(only_finding(&rotated)->cause, CAUSE_START_FAILED);
}

/* Among many, some users press Stop at a round time, or at the same time as another. */
TEST(random_cancels_are_no_timeout_but_a_limit_among_them_is)
{
	for (unsigned seed = 1; seed <= 20; seed++) {
		LOG(log);
		const int cancels = 150 * (int)seed;
		unsigned dice = seed;

		say(&log, 0, READY);
		for (int i = 0; i < cancels; i++)
			say_left(&log, 200 + i * 200, 1 + rand_r(&dice) % 150000 / 1000.0);

		RESULT healthy = scan(&log, NULL, (struct logs_query){0});

		assert_int_equal(healthy.report.findings.n, 0);
		say_left(&log, 200 + cancels * 200, 300.4);

		RESULT limited = scan(&log, NULL, (struct logs_query){0});

		assert_int_equal(only_finding(&limited)->cause, CAUSE_CLIENT_TIMEOUT);
	}
}

/* Large enough to be judged in parts, to be read ahead, and for a window to be found by seeking. */
TEST(a_long_log_loses_no_incident)
{
	LOG(log);
	const int rounds = 12000;

	for (int64_t i = 0; i < rounds; i++) {
		say(&log, i * 1000, READY);
		say(&log, i * 1000 + 50, "2026/06/01 10:00:30 http: proxy error: EOF");
		say(&log, i * 1000 + 50, CHAT "502 0 \"x\" 3s");
		say(&log, i * 1000 + 50, "[WARN] <a> upstream process exited unexpectedly");
	}

	RESULT all = scan(&log, NULL, (struct logs_query){0});
	RESULT part =
		scan(&log, NULL,
		     (struct logs_query){.since = T0 + 7000000 * SEC, .until = T0 + 7002999 * SEC});

	assert_true(ftell(log.file) > 4 * MIB);
	assert_int_equal(all.lines, 4 * rounds);
	assert_int_equal(only_finding(&all)->count, rounds);
	assert_int_equal(json_int(only_finding(&all)->extra, "requests_hit", 0), rounds);
	assert_int_equal(all.models.items[0].loads, rounds);
	assert_int_equal(only_finding(&part)->count, 3);
	assert_int_equal(part.lines, 12);
}

RUN_TESTS(cmocka_unit_test(stamps_of_every_form_mean_the_same_time),
	  cmocka_unit_test(each_request_gets_its_own_finding_with_others_in_flight),
	  cmocka_unit_test(output_that_fits_an_earlier_life_too_proves_nothing),
	  cmocka_unit_test(output_is_tied_from_the_end_of_the_log_not_of_the_window),
	  cmocka_unit_test(output_from_before_a_restart_of_the_proxy_is_gone),
	  cmocka_unit_test(a_model_that_was_loaded_before_the_log_begins_still_gets_its_output),
	  cmocka_unit_test(the_buffers_are_those_of_the_real_load),
	  cmocka_unit_test(a_position_loses_no_open_incident_and_repeats_no_closed_one),
	  cmocka_unit_test(a_file_that_was_emptied_and_grew_past_its_position_is_read_again),
	  cmocka_unit_test(a_position_in_the_journal_outlasts_its_entry),
	  cmocka_unit_test(random_cancels_are_no_timeout_but_a_limit_among_them_is),
	  cmocka_unit_test(a_long_log_loses_no_incident))
