/* Counts tensors, and asks the memory model about layers and caches. */
#include "survey/facts.h"

#include <stdio.h>

#include "llama/estimate.h"
#include "llama/machine.h"
#include "llama/model.h"

/* Real files have under ten; the rest of a hostile one's go into the last share. */
#define MAX_SHARES 64

static int largest_first(const void *a, const void *b)
{
	const struct share *x = a, *y = b;

	return (x->bytes < y->bytes) - (x->bytes > y->bytes);
}

static struct share *share_of(struct facts *facts, const struct gguf_tensor *tensor)
{
	vec_foreach(share, &facts->mix)
		if (share->type_id == tensor->type_id)
			return share;
	if (facts->mix.n < MAX_SHARES)
		*vec_push(&facts->mix) = (struct share){tensor->type, tensor->type_id};
	return vec_last(&facts->mix);
}

static void count_tensors(const struct gguf *header, struct facts *facts)
{
	vec_foreach(tensor, &header->tensors) {
		struct share *share = share_of(facts, tensor);

		share->tensors++;
		share->bytes += tensor->bytes;
		facts->weight_bytes += tensor->bytes;
		facts->parameters += tensor->elements;
	}
	facts->active_parameters = facts->parameters;
	vec_sort(&facts->mix, largest_first);
}

static void count_layers(const struct llama_model *model, struct facts *facts)
{
	facts->layers = model->n_main_layers;
	facts->prediction_layers = model->n_layers - model->n_main_layers;
	for (unsigned i = 0; i < model->n_main_layers; i++) {
		const bool cached = llama_layer_has_cache(model, i);

		facts->window_layers += cached && model->layers[i].slides;
		facts->cache_layers += cached && !model->layers[i].slides;
		facts->recurrent_layers += model->layers[i].recurrent;
	}
	facts->window = facts->window_layers ? model->window : 0;
}

static void add_estimate(const struct gguf *header, struct facts *facts)
{
	CLEANUP(llama_shelf_done) struct llama_shelf shelf = {0};
	CLEANUP(llama_server_freep) struct llama_server *server = NULL;
	CLEANUP(strv_done) struct strv argv = {0};
	struct llama_estimate estimate;

	/* A context longer than any window, so that window layers do not count. */
	strv_split(&argv, "-c 1048576 -np 1 -ngl 999 -fa on -fit off", " ");
	if (llama_server_open(&(struct llama_command){.argv = argv.items, .header = header}, &shelf,
			      &server, NULL) < 0)
		return;
	llama_estimate(server, &(struct llama_machine){.gpus = llama_any_card()}, &estimate);
	facts->kv_per_token = estimate.kv_per_token;
	count_layers(server->model, facts);
	vec_foreach(weight, &server->model->weights)
		if (weight->expert && facts->experts_used < facts->experts)
			facts->active_parameters -= weight->tensor->elements / facts->experts *
						    (facts->experts - facts->experts_used);
}

/* NULL for a model that can be served. */
static const char *special_kind(const struct gguf *header)
{
	const char *type = gguf_string(header, "general.type");

	if (streq(header->architecture, "clip") || streq(type, "mmproj"))
		return "projector";
	if (streq(type, "adapter") || streq(type, "imatrix"))
		return type;
	return !header->tensors.n && gguf_key(header, "tokenizer.ggml.tokens") &&
			       !gguf_key(header, "split.count")
		       ? "vocabulary"
		       : NULL;
}

void facts_gather(const struct gguf *header, struct facts *ret)
{
	const char *template = gguf_string(header, "tokenizer.chat_template");

	*ret = (struct facts){
		.kind = special_kind(header),
		.architecture = isempty(header->architecture) ? NULL : header->architecture,
		.name = gguf_string(header, "general.name"),
		.quant = ggml_file_type_name(gguf_uint(header, "general.file_type", UINT64_MAX)),
		.chat_template = template,
		.tools = gguf_key(header, "tokenizer.chat_template.tool_use") ||
			 (template && strstr(template, "tools")),
		.thinking =
			template && (strstr(template, "think") || strstr(template, "reasoning")),
		.layers = (unsigned)gguf_uint(header, ".block_count", 0),
		.experts = (unsigned)gguf_uint(header, ".expert_count", 0),
		.experts_used = (unsigned)gguf_uint(header, ".expert_used_count", 0),
		.context = gguf_uint(header, ".context_length", 0),
		.vocabulary = gguf_array_length(header, "tokenizer.ggml.tokens"),
	};
	count_tensors(header, ret);
	if (ret->kind)
		return;
	ret->kind = ret->experts > 1 ? "moe" : "dense";
	add_estimate(header, ret);
}

void facts_done(struct facts *facts)
{
	vec_done(&facts->mix);
}

double facts_bits_per_weight(const struct facts *facts)
{
	return facts->parameters ? 8.0 * (double)facts->weight_bytes / (double)facts->parameters
				 : 0;
}

static void add_known(cJSON *object, const char *key, uint64_t value)
{
	if (value)
		json_add_int(object, key, (int64_t)MIN(value, (uint64_t)INT64_MAX));
	else
		json_add_string(object, key, NULL);
}

void facts_json(cJSON *object, const struct facts *facts)
{
	json_add_string(object, "architecture", facts->architecture);
	json_add_string(object, "name", facts->name);
	json_add_string(object, "kind", facts->kind);
	add_known(object, "parameters", facts->parameters);
	add_known(object, "active_parameters", facts->active_parameters);
	add_known(object, "layers", facts->layers);
	add_known(object, "experts", facts->experts);
	add_known(object, "experts_used", facts->experts_used);
	add_known(object, "context_length", facts->context);
	add_known(object, "sliding_window", facts->window);
	add_known(object, "vocabulary", facts->vocabulary);
	add_known(object, "kv_bytes_per_token", facts->kv_per_token);
}

const char *format_parameters(char buf[static FMT_SIZE], uint64_t count)
{
	const double n = (double)count;

	if (n < 1e6)
		return format_int(buf, (int64_t)count);
	if (n < 999.5e6)
		snprintf(buf, FMT_SIZE, "%.0fM", n / 1e6);
	else
		snprintf(buf, FMT_SIZE, "%.*fB", n < 99.95e9, n / 1e9);
	return buf;
}

char *facts_summary(const struct facts *facts)
{
	if (streq(facts->kind, "moe"))
		return xasprintf("MoE, %s parameters, %s active", FMT_PARAMETERS(facts->parameters),
				 FMT_PARAMETERS(facts->active_parameters));
	return xasprintf("%s, %s parameters", facts->kind, FMT_PARAMETERS(facts->parameters));
}
