/* A survey as text and as JSON. */
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "report/out.h"
#include "report/show.h"
#include "report/table.h"
#include "survey/survey.h"

/* clang-format off */
static const struct {
	const char *name; /* for programs */
	const char *text; /* for a table */
} states[] = {
	[GGUF_SOUND]         = {NULL,            "whole"},
	[GGUF_UNREADABLE]    = {"unreadable",    "unreadable"},
	[GGUF_DIRECTORY]     = {"directory",     "directory"},
	[GGUF_HTML]          = {"html",          "HTML page"},
	[GGUF_LFS_POINTER]   = {"lfs-pointer",   "LFS pointer"},
	[GGUF_OTHER_FORMAT]  = {"not-gguf",      "not GGUF"},
	[GGUF_UNSUPPORTED]   = {"unsupported",   "unsupported"},
	[GGUF_MALFORMED]     = {"malformed",     "damaged"},
	[GGUF_CUT_HEADER]    = {"truncated",     "truncated"},
	[GGUF_CUT_WEIGHTS]   = {"truncated",     "truncated"},
	[GGUF_MISSING_SHARD] = {"missing-shard", "lacks shard"},
	[GGUF_WRONG_HASH]    = {"wrong-sha256",  "wrong hash"},
};
/* clang-format on */

static char *type_name(const struct share *share)
{
	return share->type ? xstrdup(share->type->name)
			   : xasprintf("type %" PRIu32, share->type_id);
}

static bool is_sound(const struct survey_model *model)
{
	return model->found.defect.kind == GGUF_SOUND;
}

static bool is_verified(const struct survey_model *model)
{
	vec_foreach(contents, &model->contents)
		if (!contents->expected_from)
			return false;
	return model->contents.n && is_sound(model);
}

/* With shards absent, the counts would be of a part of the model. */
static bool has_all_headers(const struct survey_model *model)
{
	const enum gguf_defect_kind kind = model->found.defect.kind;

	return kind == GGUF_SOUND || kind == GGUF_CUT_WEIGHTS || kind == GGUF_WRONG_HASH;
}

/* What limits the proof that the model is whole, or its use. */
static void list_notes(const struct survey_model *model, struct strv *notes)
{
	const char *fork = NULL;
	bool unknown = false, end_unknown = false;

	vec_foreach(share, &model->facts.mix) {
		unknown |= !share->type;
		fork = fork ?: share->type ? share->type->fork : NULL;
	}
	vec_foreach(shard, &model->found.model->shards)
		end_unknown |= shard->end_unknown;
	if (fork)
		strv_pushf(notes, "It has tensor types that only %s reads.", fork);
	if (unknown)
		strv_push(notes, "Tensors of unknown types were sized from their offsets.");
	if (end_unknown)
		strv_push(notes, "The last tensor's size is unknown: "
				 "only --sha256 would show a cut in it.");
	if (model->surplus)
		strv_pushf(notes, "%s bytes follow the last tensor.", FMT_INT(model->surplus));
	if (model->has_holes && !model->contents.n)
		strv_push(notes, "The file has holes, as an unfinished parallel download does. "
				 "--sha256 checks the contents.");
	if (model->found.later_shard)
		strv_pushf(notes, "llama-server wants the first shard, %s.",
			   path_name(model->first_shard));
}

static void show_layers(const struct facts *facts)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};

	strbuf_printf(&text, "%u", facts->layers);
	if (facts->window_layers)
		strbuf_printf(&text, ", %u of them with a window of %s tokens",
			      facts->window_layers, FMT_INT(facts->window));
	if (facts->recurrent_layers)
		strbuf_printf(&text, ", %u of them recurrent", facts->recurrent_layers);
	if (facts->prediction_layers)
		strbuf_printf(&text, ", and %u for multi-token prediction",
			      facts->prediction_layers);
	if (facts->experts > 1)
		strbuf_printf(&text, "; %u experts, %u used for a token", facts->experts,
			      facts->experts_used);
	out_wrap("  Layers     ", "%s", text.data);
}

static void show_mix(const struct facts *facts)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};

	vec_foreach(share, &facts->mix) {
		const double percent = 100.0 * (double)share->bytes / (double)facts->weight_bytes;
		AUTOFREE char *name = type_name(share);

		strbuf_separate(&text, ", ");
		strbuf_printf(&text, "%s %s%.0f%%", name, percent < 1 ? "<" : "", MAX(percent, 1));
	}
	out_wrap("  Quant      ", "%s%s%.2f bits a weight: %s", facts->quant ?: "",
		 facts->quant ? ", " : "", facts_bits_per_weight(facts), text.data);
}

static void show_template(const struct facts *facts)
{
	const char *tools = facts->tools ? ", with tools" : "";
	const char *thinking = facts->tools ? " and thinking" : ", with thinking";

	if (facts->chat_template)
		out_wrap("  Template   ", "%s%s%s (--template prints it)",
			 FMT_BYTES(strlen(facts->chat_template)), tools,
			 facts->thinking ? thinking : "");
	else if (facts->vocabulary)
		out_wrap("  Template   ", "none; for chat, give llama-server --chat-template");
}

static void show_context(const struct facts *facts)
{
	if (facts->context)
		out_wrap("  Context    ", "trained for %s tokens", FMT_INT(facts->context));
	if (facts->kv_per_token)
		out_wrap("  KV cache   ", "%s a token as f16; %s at the trained context%s",
			 FMT_BYTES(facts->kv_per_token),
			 FMT_BYTES(facts->kv_per_token * MIN(facts->context, UINT32_MAX)),
			 facts->window_layers ? ", besides the windows" : "");
}

static void show_contents(const struct survey_model *model)
{
	vec_foreach(contents, &model->contents) {
		if (!*contents->actual.hex)
			continue;
		out("  SHA-256    %s\n", contents->actual.hex);
		if (!contents->expected_from)
			out_wrap("             ", "with nothing to compare it to; see --expect");
		else
			out_wrap("             ", "%s %s",
				 streq(contents->actual.hex, contents->expected.hex)
					 ? "matches"
					 : "differs from",
				 contents->expected_from);
	}
}

static void show_model(const struct survey_model *model)
{
	const struct facts *facts = &model->facts;
	const struct gguf *header = model->found.model;
	CLEANUP(strv_done) struct strv notes = {0};
	AUTOFREE char *summary = facts_summary(facts);
	AUTOFREE char *name = text_line(facts->name ?: "", 60);
	AUTOFREE char *architecture = text_line(facts->architecture ?: "no architecture", 40);

	if (*name)
		out_wrap("  Name       ", "%s", name);
	out_wrap("  Model      ", "%s, %s", architecture, summary);
	if (facts->layers)
		show_layers(facts);
	if (facts->weight_bytes)
		show_mix(facts);
	show_context(facts);
	show_template(facts);
	out_wrap("  Size       ", "%s in %zu file%s, %s tensor%s, GGUF version %" PRIu32,
		 FMT_BYTES(model->size), header->shards.n, plural(header->shards.n),
		 FMT_INT(header->tensors.n), plural(header->tensors.n), header->version);
	show_contents(model);
	list_notes(model, &notes);
	vec_foreach(note, &notes)
		out_wrap("  Note       ", "%s", *note);
}

static void show_row(struct libscols_table *table, const struct survey_model *model)
{
	const struct facts *facts = &model->facts;
	const bool counted = has_all_headers(model);
	AUTOFREE char *parameters = streq(facts->kind, "moe")
					    ? xasprintf("%s-A%s", FMT_PARAMETERS(facts->parameters),
							FMT_PARAMETERS(facts->active_parameters))
					    : xstrdup(FMT_PARAMETERS(facts->parameters));

	table_row(table, NULL, path_name(model->first_shard), facts->architecture,
		  counted ? parameters : NULL, facts->quant,
		  model->size ? FMT_BYTES(model->size) : NULL,
		  states[model->found.defect.kind].text);
}

static void show_table(const struct survey *survey)
{
	AUTOTABLE struct libscols_table *table =
		table_new("~FILE", "ARCH", ">PARAMS", "QUANT", ">SIZE", "STATE", NULL);

	vec_foreach(model, &survey->models)
		show_row(table, *model);
	out("\n");
	table_print(table, 2);
}

static void show_all_well(const struct survey *survey)
{
	const struct survey_model *first = survey->models.items[0];
	uint64_t size = 0;
	size_t verified = 0;

	vec_foreach(model, &survey->models) {
		size += (*model)->size;
		verified += is_verified(*model);
	}
	if (survey->models.n == 1)
		show_verdict(STATUS_OK, "%s is whole%s", first->first_shard,
			     verified ? " and has the right SHA-256" : "");
	else if (survey->hash)
		show_verdict(STATUS_OK, "all %zu models are whole (%s); %zu had a SHA-256 to match",
			     survey->models.n, FMT_BYTES(size), verified);
	else
		show_verdict(STATUS_OK, "all %zu models are whole (%s)", survey->models.n,
			     FMT_BYTES(size));
}

int survey_show(struct survey *survey, bool detailed)
{
	const struct report *report = &survey->report;
	const bool several = survey->models.n > 1;

	vec_foreach(finding, &report->findings) {
		out("%s", finding == report->findings.items ? "" : "\n");
		show_finding(*finding);
	}
	vec_foreach(unread, &report->unread)
		show_verdict(STATUS_UNKNOWN, "%s", unread->reason);
	if (report_status(report) == STATUS_OK)
		show_all_well(survey);
	if (several && !detailed && !survey->hash)
		show_table(survey);
	else
		vec_foreach(model, &survey->models) {
			AUTOFREE char *path = text_line((*model)->first_shard, 0);

			if (!has_all_headers(*model))
				continue;
			if (several || report->findings.n)
				out_heading("%s", path);
			show_model(*model);
		}
	return report_status(report);
}

static void add_details(cJSON *object, const struct survey_model *model)
{
	const struct gguf *header = model->found.model;
	CLEANUP(strv_done) struct strv notes = {0};
	cJSON *list;

	facts_json(object, &model->facts);
	json_add_string(object, "quant", model->facts.quant);
	json_add_double(object, "bits_per_weight", facts_bits_per_weight(&model->facts), 2);
	list = json_add_array(object, "types");
	vec_foreach(share, &model->facts.mix) {
		cJSON *item = json_add_object(list, NULL);
		AUTOFREE char *name = type_name(share);

		json_add_string(item, "type", name);
		json_add_int(item, "tensors", (int64_t)share->tensors);
		json_add_int(item, "bytes", (int64_t)share->bytes);
	}
	json_add_string(object, "chat_template", model->facts.chat_template);
	json_add_int(object, "size", (int64_t)model->size);
	list = json_add_array(object, "shards");
	for (size_t i = 0; i < header->shards.n; i++) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "path", header->shards.items[i].path);
		json_add_int(item, "size", (int64_t)header->shards.items[i].size);
		json_add_int(item, "whole_size", (int64_t)header->shards.items[i].whole_size);
		if (i < model->contents.n) {
			const struct contents *contents = &model->contents.items[i];

			json_add_string(item, "sha256", contents->actual.hex);
			json_add_string(item, "expected_sha256",
					contents->expected_from ? contents->expected.hex : NULL);
		}
	}
	list_notes(model, &notes);
	json_add_strings(object, "notes", notes.items);
}

static void add_file(cJSON *files, const struct survey_file *file)
{
	const struct survey_model *model = file->model;
	const struct gguf_defect *defect = &model->found.defect;
	cJSON *object = json_add_object(files, NULL);

	json_add_string(object, "path", file->path);
	json_add_bool(object, "valid", is_sound(model));
	json_add_string(object, "problem", states[defect->kind].name);
	json_add_string(object, "reason", is_sound(model) ? NULL : defect->why.message);
	json_add_int(object, "missing_bytes", (int64_t)MIN(defect->missing, (uint64_t)INT64_MAX));
	for (size_t i = 0; i < model->contents.n; i++)
		if (streq(model->found.model->shards.items[i].path, file->path))
			json_add_string(object, "sha256", model->contents.items[i].actual.hex);
	if (has_all_headers(model))
		add_details(object, model);
	else
		json_add_string(object, "architecture", model->facts.architecture);
}

int survey_show_json(struct survey *survey)
{
	AUTOJSON cJSON *document = report_json(&survey->report);
	cJSON *files = json_add_array(document, "files");

	vec_foreach(file, &survey->files)
		add_file(files, file);
	out_json(document);
	return report_status(&survey->report);
}
