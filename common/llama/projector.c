/*
 * What a vision or audio projector takes: its weights, and a compute buffer for its encoder, which
 * is reserved for a trial image and grows to hold the largest that the projector accepts.
 */
#include "llama/context.h"

#define AUDIO_POSITIONS 1500 /* half a minute, in a Whisper encoder */
#define COLOURS 3

/* Projectors that take images of any size. The others scale each to the header's image_size. */
static const struct projector_type {
	const char *name;
	unsigned merge;		 /* patches along the side of a token, unless the header says */
	unsigned trial, largest; /* tokens of an image */
} projector_types[] = {
	{"gemma4v", 3, 256, 280},	   {"glm4v", 2, 2116, 4096},
	{"hunyuanvl", 2, 1024, 16384},	   {"kimik25", 2, 4096, 4096},
	{"kimivl", 2, 256, 1024},	   {"lfm2", 2, 256, 256},
	{"lightonocr", 1, 256, 1024},	   {"pixtral", 1, 256, 1024},
	{"qwen2.5o", 2, 2116, 4096},	   {"qwen2.5vl_merger", 2, 2116, 4096},
	{"qwen2vl_merger", 2, 2116, 4096}, {"qwen3vl_merger", 2, 2116, 4096},
};

struct encoder {
	uint64_t width, ffn, heads;
	uint64_t input; /* numbers for each position */
	bool gated, windowed;
};

/* At its peak an encoder holds its input, three results of its width, and a block's insides. */
static uint64_t encoder_bytes(const struct encoder *e, uint64_t positions, bool flash_attn)
{
	const uint64_t ffn = times(e->ffn, e->gated ? 3 : 1);
	const uint64_t scores = flash_attn ? 0 : times(positions, e->heads);
	/* A window's mask comes as f32 and as f16. */
	const uint64_t mask = e->windowed ? positions * 3 / 2 : 0;
	const uint64_t each = e->input + times(e->width, 3) + MAX(ffn, scores + e->width) + mask;

	return times(times(each, positions), sizeof(float));
}

static uint64_t key(const struct gguf *header, const char *modality, const char *name)
{
	AUTOFREE char *full = xasprintf("clip.%s.%s", modality, name);

	return MIN(gguf_uint(header, full, 0), UINT64_C(1) << 20);
}

static struct encoder read_encoder(const struct gguf *header, const char *modality)
{
	const uint64_t patch = key(header, modality, "patch_size");

	return (struct encoder){
		.width = key(header, modality, "embedding_length"),
		.ffn = key(header, modality, "feed_forward_length"),
		.heads = key(header, modality, "attention.head_count"),
		.input = COLOURS * patch * patch,
		.gated = *modality == 'v' && gguf_tensor(header, "v.blk.0.ffn_gate.weight"),
		.windowed = key(header, modality, "n_wa_pattern"),
	};
}

static void count_patches(const struct gguf *header, const struct llama_args *args,
			  uint64_t *ret_trial, uint64_t *ret_largest)
{
	const char *name = gguf_string(header, "clip.vision.projector_type")
				   ?: gguf_string(header, "clip.projector_type");
	const uint64_t side =
		key(header, "vision", "image_size") / MAX(key(header, "vision", "patch_size"), 1u);

	*ret_trial = *ret_largest = side * side;
	array_foreach(type, projector_types) {
		const uint64_t merge = key(header, "vision", "spatial_merge_size") ?: type->merge;
		const uint64_t most = args->image_max_tokens > 0 ? (unsigned)args->image_max_tokens
								 : type->largest;

		if (!streq(type->name, name))
			continue;
		*ret_trial = times(merge * merge, type->trial);
		*ret_largest = times(merge * merge, MAX(most, type->trial));
	}
}

struct llama_memory projector_use(const struct llama_model *projector,
				  const struct llama_args *args)
{
	const struct encoder vision = read_encoder(projector->header, "vision");
	const struct encoder audio = read_encoder(projector->header, "audio");
	struct llama_memory use = {0};
	uint64_t trial, largest;

	vec_foreach(weight, &projector->weights)
		use.model += weight->gpu_bytes;
	count_patches(projector->header, args, &trial, &largest);
	use.compute = encoder_bytes(&vision, trial, args->flash_attn);
	use.pool = encoder_bytes(&vision, largest, args->flash_attn) - use.compute;
	/* Its f16 products copy both the factor and the result into a pool of its own. */
	use.pool += times(largest, (vision.width + vision.ffn) * sizeof(uint16_t));
	if (audio.width)
		use.compute += encoder_bytes(&audio, AUDIO_POSITIONS, args->flash_attn);
	return use;
}
