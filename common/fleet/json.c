/* The fleet as JSON. */
#include "fleet/show.h"
#include "llama/show.h"

static void add_card(const struct fleet *fleet, const struct gpu *card, cJSON *list)
{
	cJSON *item = json_add_object(list, NULL);

	json_add_int(item, "index", card->index);
	json_add_string(item, "name", card->name);
	json_add_mib(item, "total_mib", (int64_t)card->total);
	json_add_mib(item, "used_mib", (int64_t)(card->total - MIN(card->free, card->total)));
	json_add_mib(item, "free_mib", (int64_t)card->free);

	cJSON *holders = json_add_array(item, "holders");

	for (size_t i = 0; i < card->n_holders; i++) {
		const struct gpu_holder *holder = &card->holders[i];
		const struct fleet_server *server = fleet_server_of(&fleet->servers, holder->pid);
		cJSON *row = json_add_object(holders, NULL);

		json_add_int(row, "pid", holder->pid);
		json_add_string(row, "name", holder->name);
		json_add_string(row, "model", server ? server->model : NULL);
		json_add_mib(row, "used_mib", (int64_t)holder->bytes);
	}
}

static void add_member(const struct fleet_member *member, cJSON *list)
{
	const struct fleet_entry *entry = &member->entry;
	cJSON *item = json_add_object(list, NULL);

	json_add_string(item, "id", entry->model->id);
	json_add_strings(item, "aliases", entry->model->aliases.items);
	json_add_strings(item, "argv", entry->model->argv.items);
	json_add_string(item, "proxy", entry->model->proxy);
	if (fleet_is_measured(member))
		llama_measured_json(item, &member->measured);
	if (!entry->server) {
		json_add_string(item, "reason", entry->reason.message);
		return;
	}
	json_add_string(item, "path", llama_server_model_path(entry->server));
	llama_json(item, entry->server, &entry->estimate, &entry->fixes);
	if (member->company.n) {
		cJSON *beside = json_add_object(item, "beside");

		json_add_strings(beside, "models", member->company.items);
		llama_json(beside, entry->server, &member->crowded, &member->crowded_fixes);
	}
}

cJSON *fleet_json(struct fleet_view *view)
{
	const struct fleet *fleet = &view->fleet;
	cJSON *document = report_json(&view->report);
	cJSON *list = json_add_array(document, "gpus");

	for (size_t i = 0; i < fleet->gpus.n; i++)
		add_card(fleet, &fleet->gpus.gpus[i], list);
	if (fleet->host.total) {
		cJSON *host = json_add_object(document, "host");

		json_add_mib(host, "total_mib", (int64_t)fleet->host.total);
		json_add_mib(host, "available_mib", (int64_t)fleet->host.available);
	}
	list = json_add_array(document, "models");
	fleet_foreach(member, fleet)
		if (member->wanted)
			add_member(member, list);
	if (view->sweep.flag)
		llama_sweep_json(document, &view->sweep);
	return document;
}
