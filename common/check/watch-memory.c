/*
 * The cards, and whether every model's files are whole and would fit. Reading thirty headers takes
 * longer than all the rest of a run, so a clean result is kept while nothing it rests on changes.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "check/watch.h"
#include "fleet/fleet.h"
#include "llama/model.h"

#define KEEP_FOR HOUR
/* Free memory is never the same twice. Changes within these steps count as none. */
#define GPU_STEP (32 * MIB)
#define HOST_STEP (512 * MIB)

/* The variables that llama-server and the drivers take their settings from. */
static const char *const telling_variables[] = {"LLAMA_", "GGML_", "CUDA_", "HIP_", "ROCR_", "HF_"};

static void check_presence(const struct scene *scene, const struct gpu_set *gpus,
			   struct watch *watch)
{
	const int64_t known = json_int(watch->memory, "gpus", 0);

	json_set(watch->memory, "gpus", cJSON_CreateNumber((double)MAX(known, (int64_t)gpus->n)));
	if (!*gpus->problem && (int64_t)gpus->n >= known)
		return;

	struct finding *f = report_add(&watch->report, CAUSE_GPU_MISSING, CONFIDENCE_PROVED, NULL);

	/* What did not fit the card has not recovered by its going. */
	watch->partial = true;
	if (*gpus->problem) {
		finding_summary(f, "The GPU cannot be read: %s.", gpus->problem);
		return;
	}
	finding_summary(f, "This machine had %" PRId64 " GPU%s, and now has %zu.", known,
			plural((uint64_t)known), gpus->n);
	finding_fix(f, "%s If it was removed on purpose, delete %s.", finding_get_fix(f),
		    scene->state_path ?: "the state file");
}

static void check_card(const struct fleet *fleet, size_t number, struct watch *watch)
{
	const struct gpu *card = &fleet->gpus.gpus[number];
	AUTOFREE char *label = xasprintf("%zu", number), *subject = xasprintf("GPU %zu", number);
	struct gauge *free = watch_gauge(watch, GAUGE_GPU_FREE, label, (double)card->free);

	free->least = (double)fleet->machine.margin;
	free->most = (double)card->total;
	watch_gauge(watch, GAUGE_GPU_TOTAL, label, (double)card->total);
	if (card->free >= fleet->machine.margin)
		return;

	struct finding *f =
		report_add(&watch->report, CAUSE_GPU_HEADROOM_LOW, CONFIDENCE_PROVED, NULL);

	finding_subject(f, subject);
	finding_summary(f, "%s, %s, has %s MiB free; the margin is %s.", subject, card->name,
			FMT_MIB(card->free), FMT_MIB(fleet->machine.margin));
	for (size_t i = 0; i < card->n_holders; i++) {
		const struct gpu_holder *holder = &card->holders[i];
		const struct fleet_server *server = fleet_server_of(&fleet->servers, holder->pid);

		finding_evidence(f, "GPU", 0, "%s (pid %d) holds %s MiB",
				 server && server->model ? server->model : holder->name,
				 holder->pid, FMT_MIB(holder->bytes));
	}
}

static void describe_file(const char *path, struct strbuf *b)
{
	struct stat st = {0};

	stat(path, &st);
	strbuf_printf(b, "%ju %jd %jd.%ld\n", (uintmax_t)st.st_ino, (intmax_t)st.st_size,
		      (intmax_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
}

/* A digest (FNV-1a) of everything that a survey rests on. */
static char *fingerprint(const struct fleet *fleet, const cJSON *files)
{
	const struct swap_config *config = fleet->swap->config;
	const struct fleet_machine *machine = &fleet->machine;
	CLEANUP(strbuf_done) struct strbuf b = {0};
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	strbuf_printf(&b, VERSION " %" PRIu64 " %u %d %" PRIu64 "\n", machine->margin,
		      machine->build, machine->cpu_only, machine->host_free / HOST_STEP);
	for (size_t i = 0; i < machine->gpus->n; i++)
		strbuf_printf(&b, "%s %" PRIu64 "\n", machine->gpus->gpus[i].name,
			      machine->gpus->gpus[i].free / GPU_STEP);
	vec_foreach(file, &config->files)
		strbuf_printf(&b, "%s\n%s", file->path, file->text);
	vec_foreach(model, &config->models)
		vec_foreach(word, &model->argv)
			strbuf_printf(&b, "%s\n", *word);
	for (char *const *env = config->context.env.items ?: environ; *env; env++)
		array_foreach(prefix, telling_variables)
			strbuf_puts(&b, startswith(*env, *prefix) ? *env : "");
	json_foreach(file, files)
		describe_file(file->string ?: "", &b);
	for (size_t i = 0; i < b.len; i++)
		hash = (hash ^ (unsigned char)b.data[i]) * UINT64_C(0x100000001b3);
	return xasprintf("%016" PRIx64, hash);
}

static void note_files(const struct fleet_entry *entry, cJSON *files)
{
	const struct llama_server *server = entry->server;
	const struct llama_model *models[] = {server->model, server->draft, server->projector};
	AUTOFREE char *program = swap_launch_program(&entry->launch);

	array_foreach(model, models)
		for (size_t i = 0; *model && i < (*model)->header->shards.n; i++)
			json_set(files, (*model)->header->shards.items[i].path, cJSON_CreateTrue());
	if (program)
		json_set(files, program, cJSON_CreateTrue());
	if (entry->last_file)
		json_set(files, entry->last_file, cJSON_CreateTrue());
}

/* Remembers each model's figures and, if all is well, what that rests on. */
static void survey(const struct scene *scene, struct fleet *fleet, struct watch *watch)
{
	CLEANUP(report_done) struct report found = {0};
	const size_t before = watch->report.findings.n;
	cJSON *notes = must_exist(cJSON_CreateObject());
	cJSON *files = json_add_object(notes, "files"), *models = json_add_object(notes, "models");

	fleet_survey(fleet, NULL, NULL);
	fleet_report(fleet, &found);
	fleet_foreach(member, fleet) {
		const struct llama_estimate *e = &member->entry.estimate;

		if (!member->entry.server)
			continue;

		cJSON *figures = json_add_object(models, member->entry.model->id);

		json_add_int(figures, "need", (int64_t)e->gpu.total);
		if (e->n_devices && !e->unjudged)
			json_add_int(figures, "headroom",
				     (member->company.n ? &member->crowded : e)->headroom);
		note_files(&member->entry, files);
	}
	/* That saved prompts could outgrow the RAM holds on many a healthy machine. */
	vec_foreach(f, &found.findings)
		if ((*f)->cause != CAUSE_HOST_MEMORY_LOW)
			report_take(&watch->report, finding_copy(*f));
	vec_foreach(unread, &found.unread)
		report_unread(&watch->report, unread->source, "%s", unread->reason);

	if (watch->report.findings.n == before && !found.unread.n) {
		AUTOFREE char *digest = fingerprint(fleet, files);

		json_add_string(notes, "fingerprint", digest);
		json_add_int(notes, "time", scene->now);
	}
	json_set(watch->memory, "survey", notes);
}

static bool is_current(const struct scene *scene, const struct fleet *fleet, const cJSON *notes)
{
	const usec_t time = json_int(notes, "time", 0);
	AUTOFREE char *digest = fingerprint(fleet, json_get(notes, "files"));

	return time <= scene->now && time > scene->now - KEEP_FOR &&
	       streq(json_string(notes, "fingerprint"), digest);
}

int watch_memory(const struct scene *scene, struct watch *watch)
{
	const struct settings *settings = scene->settings;
	CLEANUP(fleet_done) struct fleet fleet = {0};
	const int r = fleet_open(settings, &scene->swap, 0, &fleet, &watch->error);

	if (r < 0)
		return r;
	if (!gpu_is_named(settings))
		check_presence(scene, &fleet.gpus, watch);
	for (size_t i = 0; i < fleet.gpus.n; i++)
		if (fleet.gpus.gpus[i].live)
			check_card(&fleet, i, watch);
	if (!scene->swap.config) {
		watch->partial = true;
		return watch->report.findings.n || watch->gauges.n ? 0 : WATCH_IDLE;
	}
	if (!is_current(scene, &fleet, json_get(watch->memory, "survey")))
		survey(scene, &fleet, watch);
	json_foreach(model, json_path(watch->memory, "survey.models")) {
		watch_gauge(watch, GAUGE_MODEL_NEED, model->string, json_double(model, "need", 0));
		if (json_get(model, "headroom"))
			watch_gauge(watch, GAUGE_MODEL_HEADROOM, model->string,
				    json_double(model, "headroom", 0));
	}
	return 0;
}
