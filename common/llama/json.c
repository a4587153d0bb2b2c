/* An estimate as JSON. */
#include "llama/show.h"

static const char *verdict_name(enum llama_verdict verdict)
{
	static const char *const names[] = {
		[LLAMA_FITS] = "fits",
		[LLAMA_TIGHT] = "tight",
		[LLAMA_REFUSED] = "refused",
		[LLAMA_OOM_WEIGHTS] = "no-room-for-weights",
		[LLAMA_OOM_KV] = "no-room-for-kv",
		[LLAMA_OOM_COMPUTE] = "no-room-for-compute",
		[LLAMA_OOM_WARMUP] = "no-room-for-kernels",
		[LLAMA_OOM_RUNTIME] = "no-room-for-chat",
		[LLAMA_OOM_HOST] = "no-room-on-host",
	};

	return names[verdict];
}

static cJSON *memory_json(cJSON *object, const char *key, const struct llama_memory *use)
{
	cJSON *part = json_add_object(object, key);

	json_add_mib(part, "model_mib", (int64_t)use->model);
	json_add_mib(part, "kv_mib", (int64_t)use->kv);
	json_add_mib(part, "rs_mib", (int64_t)use->rs);
	json_add_mib(part, "compute_mib", (int64_t)use->compute);
	json_add_mib(part, "overhead_mib", (int64_t)(use->context + use->pool));
	json_add_mib(part, "pool_mib", (int64_t)use->pool);
	json_add_mib(part, "total_mib", (int64_t)use->total);
	return part;
}

static void add_known(cJSON *object, const char *key, const struct llama_memory *use)
{
	cJSON *part = memory_json(object, key, use);

	for (cJSON *next, *item = json_first(part); item; item = next) {
		next = item->next;
		if (item->valuedouble <= 0)
			cJSON_Delete(cJSON_DetachItemViaPointer(part, item));
	}
}

void llama_measured_json(cJSON *object, const struct llama_measured *measured)
{
	cJSON *both = json_add_object(object, "measured");

	add_known(both, "gpu", &measured->gpu);
	add_known(both, "host", &measured->host);
}

static void add_devices(cJSON *object, const struct llama_estimate *e)
{
	cJSON *list = json_add_array(object, "devices");

	for (const struct llama_device *d = e->devices; d < e->devices + e->n_devices; d++) {
		cJSON *item = memory_json(list, NULL, &d->use);

		json_add_string(item, "name", d->name);
		if (d->unjudged)
			continue;
		json_add_mib(item, "free_mib", (int64_t)d->free);
		json_add_mib(item, "headroom_mib", d->headroom);
	}
}

static void add_settings(cJSON *object, const struct llama_server *server,
			 const struct llama_estimate *e)
{
	cJSON *settings = json_add_object(object, "settings");
	cJSON *fitted;

	json_add_int(settings, "build", server->args.build);
	json_add_int(settings, "context", e->ctx);
	json_add_int(settings, "slot_context", e->slot_ctx);
	json_add_int(settings, "slots", e->slots);
	json_add_int(settings, "ubatch", e->ubatch);
	json_add_int(settings, "layers", e->layers);
	json_add_int(settings, "gpu_layers", e->gpu_layers);
	json_add_int(settings, "cpu_expert_layers", e->cpu_expert_layers);
	json_add_bool(settings, "flash_attn", e->flash_attn);
	fitted = json_add_array(settings, "lowered_by_fit");
	if (e->fit_cut_ctx)
		json_add_string(fitted, NULL, "context");
	if (e->fit_cut_layers)
		json_add_string(fitted, NULL, "layers");
	if (e->fit_cut_experts)
		json_add_string(fitted, NULL, "experts");
}

static void add_estimate(cJSON *object, const struct llama_server *server,
			 const struct llama_estimate *e)
{
	cJSON *estimate = json_add_object(object, "estimate");

	json_add_mib(memory_json(estimate, "gpu", &e->gpu), "least_mib", (int64_t)e->gpu_least);
	memory_json(estimate, "host", &e->host);
	add_devices(estimate, e);
	add_settings(estimate, server, e);
	json_add_int(estimate, "kv_bytes_per_token", (int64_t)e->kv_per_token);
	if (e->unjudged && llama_fits(e)) {
		json_add(object, "fits", cJSON_CreateNull());
		return;
	}
	json_add_bool(object, "fits", llama_fits(e));
	json_add_string(object, "verdict", verdict_name(e->verdict));
	if (e->n_devices && !e->unjudged)
		json_add_mib(object, "headroom_mib", e->headroom);
}

void llama_json(cJSON *object, const struct llama_server *server,
		const struct llama_estimate *estimate, const struct llama_fixes *fixes)
{
	CLEANUP(strv_done) struct strv assumptions = {0};
	cJSON *list;

	add_estimate(object, server, estimate);
	list = json_add_array(object, "fixes");
	for (size_t i = 0; fixes && i < fixes->list.n; i++) {
		const struct llama_fix *fix = &fixes->list.items[i];
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "changes", fix->changes);
		json_add_string(item, "cost", fix->cost);
		json_add_mib(item, "total_mib", (int64_t)fix->estimate.gpu.total);
		json_add_mib(item, "headroom_mib", fix->estimate.headroom);
		json_add_strings(item, "args", fix->args.items);
	}
	llama_assumptions(server, estimate, &assumptions);
	json_add_strings(object, "assumptions", assumptions.items);
}
