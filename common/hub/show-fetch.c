/* How a download ended. */
#include "hub/show.h"

#include "base/text.h"
#include "report/out.h"
#include "report/show.h"

static bool is_verified(const struct download *file)
{
	return file->done && *file->remote.sha256.hex;
}

static const char *state_of(const struct download *file)
{
	return file->present ? "present"
	       : file->done  ? "downloaded"
	       : file->held  ? "partial"
			     : "absent";
}

static int show_json(const struct fetch_result *result, const struct error *failure,
		     struct report *report)
{
	AUTOJSON cJSON *document = report_json(report);
	cJSON *files = json_add_array(document, "files");

	if (failure)
		json_add_string(document, "error", failure->message);
	vec_foreach(file, &result->files) {
		cJSON *object = json_add_object(files, NULL);

		json_add_string(object, "path", file->path);
		json_add_string(object, "url", file->remote.url);
		json_add_string(object, "state", state_of(file));
		json_add_int(object, "size", file->remote.size);
		json_add_int(object, "resumed_bytes", file->resumed);
		json_add_string(object, "sha256",
				file->done && *file->sha256.hex ? file->sha256.hex : NULL);
		json_add_bool(object, "verified", is_verified(file));
	}
	out_json(document);
	return report_status(report);
}

static void show_all_well(const struct fetch_result *result)
{
	int64_t fetched = 0;
	size_t verified = 0;

	vec_foreach(file, &result->files) {
		fetched += file->present ? 0 : file->remote.size - file->resumed;
		verified += is_verified(file);
	}

	const char *check = verified == result->files.n ? "the SHA-256 matches"
							: "there is no SHA-256 to compare with";

	if (fetched)
		show_verdict(STATUS_OK, "downloaded %s in %s (%s/s); %s", FMT_BYTES(fetched),
			     FMT_DURATION(result->elapsed),
			     FMT_BYTES((double)fetched * SEC / (double)MAX(result->elapsed, MSEC)),
			     check);
	else
		show_verdict(STATUS_OK, "nothing was left to download; %s", check);
}

static void show_file(const struct download *file)
{
	AUTOFREE char *path = text_line(file->path, 0);

	out("  %s  %s", path, FMT_BYTES(file->remote.size));
	if (file->present)
		out(", already there");
	else if (file->resumed)
		out(", resumed at %s", FMT_BYTES(file->resumed));
	out("\n");
	if (!is_verified(file) && *file->sha256.hex)
		out("    SHA-256 %s\n", file->sha256.hex);
}

static void show_next(const struct fetch_result *result)
{
	CLEANUP(strbuf_done) struct strbuf words = {0};

	if (!endswith(result->files.items[0].path, ".gguf"))
		return;
	shell_quote(&words, result->files.items[0].path);
	if (result->has_projector) {
		strbuf_puts(&words, " -- --mmproj ");
		shell_quote(&words, result->files.items[result->files.n - 1].path);
	}
	out("  Next: llamavet bench %s\n", words.data);
}

int fetch_show(const struct fetch_result *result, const struct error *failure,
	       struct report *report, bool json)
{
	int64_t held = 0;

	report->undecided = failure;
	vec_foreach(file, &result->files)
		held += file->done ? 0 : file->held;
	if (failure && held)
		out_notice("%s; %s are kept, and the same command goes on from there",
			   failure->message, FMT_BYTES(held));
	else if (failure)
		out_notice("%s", failure->message);
	if (json)
		return show_json(result, failure, report);
	vec_foreach(finding, &report->findings)
		show_finding(*finding);
	if (report_status(report) != STATUS_OK)
		return report_status(report);
	show_all_well(result);
	vec_foreach(file, &result->files)
		show_file(file);
	show_next(result);
	return STATUS_OK;
}
