/* Reading a model's shape out of its header, the way llama.cpp's loader reads it. */
#include "llama/model.h"

#define MAX_DIMENSION (UINT32_C(1) << 24) /* of a head, an embedding or a vocabulary */
#define MAX_MODEL_BYTES (UINT64_C(1) << 43)
#define MAX_EXPERTS 4096
#define CUDA_ROW_PADDING 512

struct arch {
	const char *name;
	unsigned period;
	unsigned window;
	unsigned traits;
};

static const struct arch arches[] = {
#define ARCH(name, period, window, traits) {name, period, window, traits},
#include "llama/arch.def"
#undef ARCH
};

static const char *const role_names[] = {
#define ROLE(id, name) name,
#include "llama/roles.def"
#undef ROLE
};

static const struct arch *find_arch(const char *name)
{
	/* One layer in six is the sparsest pattern in wide use: it gives the low end of a range. */
	static const struct arch unknown = {"", 6, 0, ARCH_UNKNOWN | ARCH_APPROXIMATE | ARCH_MTP};

	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (streq(arches[i].name, name))
			return &arches[i];
	return &unknown;
}

struct stem {
	const char *text;
	size_t length;
};

static int compare_stem(const void *key, const void *member)
{
	const struct stem *stem = key;
	const char *name = *(const char *const *)member;
	const int order = strncmp(stem->text, name, stem->length);

	return order ? order : -(name[stem->length] != '\0');
}

/* Splits "ffn_up.bias" into its role and part; N_ROLES for one that shapes no graph. */
static enum role find_role(const char *name, enum part *ret_part)
{
	static const char *const suffixes[N_PARTS] = {".weight", ".bias", ".scale"};
	const char *dot = strrchr(name, '.');
	struct stem stem = {name, strlen(name)};
	const char *const *found;

	*ret_part = PART_WEIGHT;
	for (unsigned part = 0; dot && part < N_PARTS; part++)
		if (streq(dot, suffixes[part])) {
			stem.length = (size_t)(dot - name);
			*ret_part = part;
			break;
		}
	found = bsearch(&stem, role_names, N_ROLES, sizeof(*role_names), compare_stem);
	return found ? (enum role)(found - role_names) : N_ROLES;
}

static int find_place(const struct llama_model *m, const struct gguf_tensor *t, enum role role)
{
	if (t->layer >= (int)m->n_layers)
		return PLACE_SKIPPED;
	if (t->layer >= (int)m->n_main_layers && !(m->traits & ARCH_MTP))
		return PLACE_SKIPPED;
	if (t->layer >= 0)
		return t->layer;
	if (role == TOKEN_EMBD || role == TOKEN_TYPES || role == POSITION_EMBD ||
	    role == LAYER_EMBD)
		return PLACE_INPUT;
	if (role == LAYER_EMBD_PROJ || role == LAYER_EMBD_NORM)
		return 0;
	return PLACE_OUTPUT;
}

static enum ffn_matrix find_matrix(const char *name)
{
	if (startswith(name, "ffn_up"))
		return MATRIX_UP;
	if (startswith(name, "ffn_gate"))
		return MATRIX_GATE;
	return startswith(name, "ffn_down") ? MATRIX_DOWN : MATRIX_OTHER;
}

uint64_t gpu_padding(const struct ggml_type *type, uint64_t row_length)
{
	const uint64_t rest = row_length % CUDA_ROW_PADDING;

	return type && type->block_length > 1 && rest
		       ? ggml_row_bytes(type, CUDA_ROW_PADDING - rest)
		       : 0;
}

static void add_weight(struct llama_model *m, const struct gguf_tensor *t)
{
	const char *dot = t->layer >= 0 ? strchr(t->name + strlen("blk."), '.') : NULL;
	const char *name = dot ? dot + 1 : t->name;
	const enum ffn_matrix matrix = find_matrix(name);
	enum part part;
	const enum role role = find_role(name, &part);
	const struct llama_weight weight = {
		.tensor = t,
		.gpu_bytes = t->bytes + gpu_padding(t->type, t->dims[0]),
		.place = find_place(m, t, role),
		.matrix = matrix,
		.expert = matrix != MATRIX_OTHER &&
			  (strstr(name, "_exps") || strstr(name, "_chexps")),
	};

	if (weight.place == PLACE_SKIPPED)
		return;
	if (role != N_ROLES && t->elements)
		m->layers[t->layer >= 0 ? (unsigned)t->layer : m->n_layers].weights[role][part] =
			(uint32_t)m->weights.n;
	m->unknown_types |= !t->type;
	m->bytes += MIN(t->bytes, MAX_MODEL_BYTES + 1);
	*vec_push(&m->weights) = weight;
}

/* Without an output matrix, the token embeddings are loaded a second time to serve as one. */
static void tie_output(struct llama_model *m)
{
	struct llama_layer *outer = &m->layers[m->n_layers];
	struct llama_weight copy = m->weights.items[outer->weights[TOKEN_EMBD][PART_WEIGHT]];

	if (outer->weights[OUTPUT][PART_WEIGHT] || !copy.tensor ||
	    (m->traits & (ARCH_NO_LOGITS | ARCH_IDLE_OUTPUT)) == ARCH_NO_LOGITS)
		return;
	copy.place = PLACE_OUTPUT;
	copy.tied = true;
	outer->weights[OUTPUT][PART_WEIGHT] = (uint32_t)m->weights.n;
	*vec_push(&m->weights) = copy;
}

static void read_weights(struct llama_model *m)
{
	m->layers = xcalloc(m->n_layers + 1, sizeof(*m->layers));
	vec_push(&m->weights)->place = PLACE_SKIPPED;
	for (size_t i = 0; i < m->header->tensors.n; i++)
		add_weight(m, &m->header->tensors.items[i]);
	tie_output(m);
}

/* Reads numbers from a header, and remembers the first that is too large to be meant. */
struct reader {
	const struct gguf *header;
	const struct strv *overrides;
	const char *absurd;
};

/* --override-kv replaces or adds a single number, never a list; the first for a key holds. */
static uint64_t raw_number(const struct reader *r, const char *key, size_t layer, uint64_t fallback)
{
	vec_foreach(item, r->overrides) {
		const char *rest = startswith(*item, r->header->architecture);

		if (rest && (rest = startswith(rest, key)) && (rest = startswith(rest, "=int:")) &&
		    !gguf_array_length(r->header, key))
			return (uint64_t)strtoll(rest, NULL, 10);
	}
	return gguf_layer_uint(r->header, key, layer, fallback);
}

static uint32_t layer_number(struct reader *r, const char *key, size_t layer, uint64_t fallback)
{
	const uint64_t value = raw_number(r, key, layer, fallback);

	if (value > MAX_DIMENSION && !r->absurd)
		r->absurd = key;
	return (uint32_t)MIN(value, MAX_DIMENSION);
}

static uint32_t number(struct reader *r, const char *key, uint64_t fallback)
{
	return layer_number(r, key, 0, fallback);
}

static uint32_t read_window(struct reader *r, const struct arch *arch)
{
	const uint32_t window = number(r, ".attention.sliding_window", arch->window);

	if (!arch->period || !window)
		return 0;
	return arch->traits & ARCH_FIXED_WINDOW ? arch->window : window;
}

static bool layer_slides(struct reader *r, const struct arch *arch, unsigned layer)
{
	static const char key[] = ".attention.sliding_window_pattern";
	uint32_t period;

	if (gguf_array_length(r->header, key))
		return layer_number(r, key, layer, 0);
	period = number(r, key, arch->period);
	if (!period)
		return true;
	return layer % period != (arch->traits & ARCH_GLOBAL_FIRST ? 0 : period - 1);
}

static void read_layer(struct llama_model *m, struct reader *r, const struct arch *arch, unsigned i)
{
	struct llama_layer *layer = &m->layers[i];
	const uint32_t first_heads = MAX(number(r, ".attention.head_count", 0), 1u);

	layer->heads = layer_number(r, ".attention.head_count", i, 0);
	layer->kv_heads = layer_number(r, ".attention.head_count_kv", i, layer->heads);
	layer->key_length = number(r, ".attention.key_length", m->embedding / first_heads);
	layer->value_length = number(r, ".attention.value_length", m->embedding / first_heads);
	layer->slides = m->window && layer_slides(r, arch, i);
	if (layer->slides) {
		layer->key_length = number(r, ".attention.key_length_swa", layer->key_length);
		layer->value_length = number(r, ".attention.value_length_swa", layer->value_length);
	}
	layer->recurrent = layer->weights[SSM_CONV][0] || layer->weights[SSM_CONV_Q][0] ||
			   layer->weights[SHORTCONV][0] || layer->weights[TIME_MIX_KEY][0];
	layer->attends = layer->heads && layer->kv_heads &&
			 (!layer->recurrent || layer->weights[ATTN_OUT][0]);
	layer->cache_layer = i;
	if ((uint64_t)layer->kv_heads * MAX(layer->key_length, layer->value_length) > MAX_DIMENSION)
		r->absurd = r->absurd ?: ".attention.head_count_kv";
	else
		m->widest_v = MAX(m->widest_v, layer->kv_heads * layer->value_length);
}

/* The last layers of some models read the last cache of their kind rather than keep one. */
static void share_caches(struct llama_model *m, uint32_t sharing)
{
	if (sharing + 2 > m->n_layers)
		return;
	for (unsigned own = m->n_layers - sharing, i = own; i < m->n_layers; i++)
		m->layers[i].cache_layer = own - (m->layers[i].slides ? 2 : 1);
}

static void read_states(struct llama_model *m, struct reader *r)
{
	const uint64_t conv = MAX(number(r, ".ssm.conv_kernel", 4), 1u) - 1;
	const uint64_t wkv_head = number(r, ".wkv.head_size", 0);
	const uint64_t short_conv = number(r, ".shortconv.l_cache", 0);
	const uint64_t kda_head = number(r, ".kda.head_dim", 0);

	m->ssm_inner = number(r, ".ssm.inner_size", 0);
	m->ssm_state = number(r, ".ssm.state_size", 0);
	m->ssm_groups = number(r, ".ssm.group_count", 0);
	m->ssm_heads = number(r, ".ssm.time_step_rank", 0);
	if (wkv_head) {
		m->conv_state = (uint64_t)number(r, ".token_shift_count", 2) * m->embedding;
		m->recurrent_state = wkv_head * m->embedding;
	} else if (short_conv) {
		m->conv_state = (short_conv - 1) * m->embedding;
	} else if (kda_head) {
		m->conv_state = 3 * conv * kda_head * m->layers[0].heads;
		m->recurrent_state = kda_head * kda_head * m->layers[0].heads;
	} else {
		m->conv_state = conv * (m->ssm_inner + UINT64_C(2) * m->ssm_groups * m->ssm_state);
		m->recurrent_state = (uint64_t)m->ssm_state * m->ssm_inner;
	}
}

/* Headers that scale the experts' weights also say whether they add up to one first. */
static void read_routing(struct llama_model *m, struct reader *r)
{
	const struct gguf_key *key = gguf_key(m->header, ".expert_weights_scale");
	const float *scale = key && key->type == GGUF_F32 && !key->is_array ? key->data : NULL;

	m->routing_scale = scale && *scale != 1 && *scale != 0;
	m->routing_norm =
		!(m->traits & ARCH_WEIGH_FIRST) && number(r, ".expert_weights_norm", !key);
}

static void read_numbers(struct llama_model *m, struct reader *r, const struct arch *arch)
{
	const struct llama_layer *outer = &m->layers[m->n_layers];
	const struct gguf_tensor *tokens = m->weights.items[outer->weights[TOKEN_EMBD][0]].tensor;
	const struct gguf_tensor *factors =
		m->weights.items[outer->weights[ROPE_FACTORS][0]].tensor;

	m->train_ctx = (uint32_t)MIN(raw_number(r, ".context_length", 0, 0), INT32_MAX);
	m->embedding = number(r, ".embedding_length", 0);
	m->vocabulary = number(r, ".vocab_size", tokens ? tokens->dims[1] : 0);
	m->input_width = m->embedding * (1 + MIN(number(r, ".n_deepstack_layers", 0), 16u));
	m->experts = number(r, ".expert_count", 0);
	m->experts_used = MIN(number(r, ".expert_used_count", 0), m->experts);
	if (m->experts > MAX_EXPERTS)
		r->absurd = ".expert_count";
	m->mla = number(r, ".attention.key_length_mla", 0);
	m->layer_norm = !gguf_key(m->header, ".attention.layer_norm_rms_epsilon");
	m->capped_logits = gguf_key(m->header, ".final_logit_softcapping");
	m->embedding_scale = gguf_key(m->header, ".embedding_scale");
	m->residual_scale = gguf_key(m->header, ".residual_scale");
	read_routing(m, r);
	m->rope_factors = factors ? factors->bytes : 0;
	m->window = read_window(r, arch);
	for (unsigned i = 0; i < m->n_layers; i++)
		read_layer(m, r, arch, i);
	share_caches(m, m->traits & ARCH_TWENTY_CACHES
				? m->n_layers - MIN(m->n_layers, 20u)
				: number(r, ".attention.shared_kv_layers", 0));
	read_states(m, r);
}

static int read_language_model(struct llama_model *m, struct error *err)
{
	const char *name = m->header->architecture;
	const struct arch *arch = find_arch(name);
	struct reader r = {m->header, &m->overrides, NULL};
	const uint64_t blocks = raw_number(&r, ".block_count", 0, 0);

	if (!blocks || !number(&r, ".embedding_length", 0))
		return error_set(err, -EBADMSG,
				 "not a language model: it has no block count or embedding length");
	if (blocks > MAX_LAYERS)
		return error_set(err, -EBADMSG, "it has more than %d blocks", MAX_LAYERS);
	m->traits = arch->traits;
	m->n_layers = (unsigned)blocks;
	m->n_main_layers = m->n_layers - MIN(number(&r, ".nextn_predict_layers", 0), m->n_layers);
	read_weights(m);
	read_numbers(m, &r, arch);
	if (r.absurd)
		return error_set(err, -EBADMSG, "its %s%s is too large to be real", name, r.absurd);
	return 0;
}

int llama_model_new(const struct gguf *header, char *const *overrides, struct llama_model **ret,
		    struct error *err)
{
	CLEANUP(llama_model_freep) struct llama_model *m = xcalloc(1, sizeof(*m));
	int r;

	m->header = header;
	strv_extend(&m->overrides, overrides);
	if (streq(header->architecture, "clip"))
		read_weights(m);
	else if ((r = read_language_model(m, err)) < 0)
		return r;
	if (m->bytes > MAX_MODEL_BYTES)
		return error_set(err, -EBADMSG, "its tensors add up to more than 8 TiB");
	*ret = TAKE(m);
	return 0;
}

void llama_model_free(struct llama_model *model)
{
	if (!model)
		return;
	strv_done(&model->overrides);
	vec_done(&model->weights);
	free(model->layers);
	gguf_free(model->owned);
	free(model->path);
	free(model);
}
