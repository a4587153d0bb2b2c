/* What an estimate had to assume, in words. */
#include "llama/context.h"

static const struct {
	enum assumption assumption;
	const char *text;
} sentences[] = {
	{ASSUMED_OLD_BUILD,
	 "This build is older than any that was measured; its defaults are followed, "
	 "and its buffers are sized like those of build 7700."},
	{ASSUMED_NEW_BUILD,
	 "This build is newer than any that was measured, and is taken to allocate like "
	 "build 10018."},
	{ASSUMED_CARD,
	 "The card is not known, so its driver context is taken as the largest known; "
	 "--gpu names it."},
	{ASSUMED_BACK_END, "Only CUDA was measured; other back ends are taken to allocate alike."},
	{ASSUMED_GRAPH,
	 "This architecture's graph is only imitated, so half is added to its compute "
	 "buffer."},
	{ASSUMED_WEIGHT_TYPE, "Some tensors have an unknown type; their sizes come from the file's "
			      "offsets."},
	{ASSUMED_TURBO_KEYS,
	 "With this many heads for each key, recent turbo forks keep K in q8_0; "
	 "TURBO_AUTO_ASYMMETRIC=0 stops that."},
	{ASSUMED_DEVICE, "The flags name a GPU that is not here; the first one stands in for it."},
	{ASSUMED_SPLIT,
	 "With -sm row or tensor, the cards' shares are taken to be exactly those of "
	 "the split."},
	{ASSUMED_RPC,
	 "The --rpc servers are not counted, so all offloaded layers are taken to be here."},
	{ASSUMED_SAVED_PROMPTS,
	 "--cache-ram -1 lets saved prompts grow without limit; they are not counted."},
	{ASSUMED_PROJECTOR, "The projector's compute buffer is approximated, for the largest image "
			    "that it accepts; --image-max-tokens lowers that."},
};

static void add_cache_types(const struct llama_args *args, struct strv *list)
{
	const char *const names[] = {args->main.cache_k, args->main.cache_v, args->draft.cache_k,
				     args->draft.cache_v};

	array_foreach(name, names) {
		AUTOFREE char *text = xasprintf(
			"The cache type %s is not known, so it is taken to be as large as f16.",
			*name);

		if (!ggml_type_by_name(*name) && !strv_contains(list, text))
			strv_push(list, text);
	}
}

void llama_assumptions(const struct llama_server *server, const struct llama_estimate *estimate,
		       struct strv *list)
{
	const bool main_unknown = server->model->traits & ARCH_UNKNOWN;

	if (estimate->assumed & ASSUMED_BUILD)
		strv_pushf(list,
			   "The build is not known, so it is taken to be %u; --build sets it.",
			   server->args.build);
	if (estimate->assumed & ASSUMED_ARCHITECTURE)
		strv_pushf(list,
			   "The architecture %s is not known, so every attention layer is taken to "
			   "cache the whole context, and half is added to the compute buffer.",
			   (main_unknown ? server->model : server->draft)->header->architecture);
	if (estimate->assumed & ASSUMED_CACHE_TYPE)
		add_cache_types(&server->args, list);
	if (estimate->assumed & ASSUMED_FLAGS) {
		AUTOFREE char *flags = strv_join(&server->args.unknown, ", ");

		strv_pushf(list, "Not modelled, and so taken to need no memory: %s.", flags);
	}
	array_foreach(sentence, sentences)
		if (estimate->assumed & sentence->assumption)
			strv_push(list, sentence->text);
}
