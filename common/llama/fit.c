/*
 * What the server's own --fit does to the settings that the user left unset. It lowers the context
 * until its target is free; failing that, it fills the GPUs with layers from the last one back,
 * and for a model with experts fills what is left with whole layers from the front. It counts
 * neither the kernels nor the pool.
 */
#include "llama/context.h"

#define DEFAULT_TARGET 1024 /* MiB */
#define CTX_STEP 256

struct fitter {
	struct context_request *request;
	struct graph *g;
	struct context first; /* as asked for */
	struct fitted *fitted;
	int64_t targets[LLAMA_MAX_GPUS]; /* what each GPU may hold */
	int64_t host_target;		 /* or the host, without any */
};

/* Bytes on each of the context's GPUs, in their order. */
struct load {
	int64_t gpus[LLAMA_MAX_GPUS];
	int64_t sum;
};

static struct load load_of(const struct context *c, const struct context_use *use)
{
	struct load load = {.sum = c->n_gpus ? 0 : (int64_t)buffer_bytes(&use->devices[HOST])};

	for (unsigned i = 0; i < c->n_gpus; i++) {
		load.gpus[i] = (int64_t)buffer_bytes(&use->devices[c->gpus[i]]);
		load.sum += load.gpus[i];
	}
	return load;
}

static struct load rehearse(const struct fitter *f, const struct context_request *request)
{
	CLEANUP(context_done) struct context c = {0};
	struct context_use use;

	context_open(request, f->g, &c, &use);
	return load_of(&c, &use);
}

static struct load rehearse_layers(const struct fitter *f, const struct fitted *fitted)
{
	struct context_request request = *f->request;

	request.fitted = fitted;
	return rehearse(f, &request);
}

/* Returns whether the GPUs already meet their targets. */
static bool set_targets(struct fitter *f, const struct context_use *use, const uint64_t *reserved)
{
	const char *text = f->request->args->fit_target ?: "";
	int64_t margin = DEFAULT_TARGET;
	bool met = true;

	for (unsigned i = 0; i < f->first.n_gpus; i++) {
		const unsigned device = f->first.gpus[i];
		const struct gpu *gpu = &f->request->gpus->gpus[device];

		if (*text)
			margin = MIN(MAX(strtoll(text, NULL, 10), 0), INT32_MAX);
		text += strcspn(text, ",/");
		text += strspn(text, ",/");
		/* A rehearsal really allocates the recurrent state, which is so counted twice. */
		f->targets[i] = (int64_t)(gpu->free - llama_bare_context(gpu) -
					  use->devices[device].rs - reserved[device]) -
				margin * MIB;
		met &= !gpu->total || (int64_t)buffer_bytes(&use->devices[device]) <= f->targets[i];
	}
	return met;
}

/* Interpolates between the least context and the model's. Returns whether that is enough. */
static bool fit_context(struct fitter *f, const struct context_use *use)
{
	const struct llama_model *model = f->request->model;
	const unsigned n_gpus = f->first.n_gpus;
	const unsigned least = (unsigned)f->request->args->fit_ctx;
	const int64_t full = load_of(&f->first, use).sum;
	int64_t target = n_gpus ? 0 : f->host_target, weights = 0, smallest;
	unsigned ctx;

	for (unsigned i = 0; i < n_gpus; i++) {
		target += f->targets[i];
		weights += (int64_t)use->devices[f->first.gpus[i]].model;
	}
	if (full <= target || f->request->own->ctx != LLAMA_AUTO || model->train_ctx <= least)
		return false;
	if (n_gpus > 1) /* whole layers leave some room unused */
		target -= weights / MAX(MIN(f->first.gpu_layers, model->n_layers), 1u) *
			  (n_gpus + 1) / (model->experts ? 6 : 2);
	f->request->ctx = least;
	smallest = rehearse(f, f->request).sum;
	if (smallest >= target)
		return false;
	ctx = least + (unsigned)((double)(model->train_ctx - least) * (double)(target - smallest) /
				 (double)(full - smallest));
	f->request->ctx = MAX(ctx - ctx % CTX_STEP, least);
	return n_gpus == 1;
}

/* Gives `count` more layers to a GPU. */
typedef void change_fn(const struct fitter *f, struct fitted *fitted, unsigned gpu, unsigned count);

/* Makes the largest change, up to `most`, under which the GPU meets its target. */
static void fill(struct fitter *f, change_fn *change, unsigned gpu, unsigned most)
{
	const struct fitted before = *f->fitted;
	const int64_t target = f->targets[gpu];
	int64_t low_load = rehearse_layers(f, &before).gpus[gpu], high_load = 0;
	unsigned low = 0, high = most + 1;

	for (unsigned count = most; high - low > 1;) {
		struct fitted trial = before;
		int64_t load;

		change(f, &trial, gpu, count);
		load = rehearse_layers(f, &trial).gpus[gpu];
		if (load <= target) {
			*f->fitted = trial;
			low = count;
			low_load = load;
		} else {
			high = count;
			high_load = load;
		}
		count = interpolate(low, high, target - low_load, target - high_load);
	}
}

/* New layers come without their experts, except the output layer, which has none. */
static void add_layers(const struct fitter *f, struct fitted *fitted, unsigned gpu, unsigned count)
{
	fitted->gpus[gpu].layers = count;
	if (f->request->model->experts)
		fitted->gpus[gpu].partial = count - (gpu + 1 == f->first.n_gpus);
}

/* The first partial layers become whole ones on this GPU. */
static void add_experts(const struct fitter *f, struct fitted *fitted, unsigned gpu, unsigned count)
{
	for (unsigned from = gpu; from < f->first.n_gpus; from++) {
		const unsigned moved = MIN(count, fitted->gpus[from].partial);

		fitted->gpus[from].partial -= moved;
		fitted->gpus[from].layers -= moved;
		fitted->gpus[gpu].layers += moved;
		count -= moved;
	}
}

static unsigned partial_layers(const struct fitter *f, unsigned first_gpu)
{
	unsigned sum = 0;

	for (unsigned i = first_gpu; i < f->first.n_gpus; i++)
		sum += f->fitted->gpus[i].partial;
	return sum;
}

/* The room that is too small for a layer may still take some matrices of one. */
static void add_cut_layer(struct fitter *f, unsigned gpu)
{
	static const enum ffn_matrix most_first[] = {MATRIX_GATE, MATRIX_UP, MATRIX_OTHER};
	const unsigned next = MIN(gpu + 1, f->first.n_gpus - 1);
	struct fitted trial = *f->fitted;

	add_experts(f, &trial, gpu, 1);
	trial.gpus[gpu].partial++;
	trial.gpus[gpu].cut = true;
	array_foreach(kept, most_first) {
		struct load load;

		trial.gpus[gpu].kept = *kept;
		load = rehearse_layers(f, &trial);
		if (load.gpus[gpu] < f->targets[gpu] && load.gpus[next] < f->targets[next]) {
			*f->fitted = trial;
			return;
		}
	}
}

static void fit_layers(struct fitter *f)
{
	const unsigned n_gpus = f->first.n_gpus;
	unsigned left = f->request->model->n_layers + 1;

	*f->fitted = (struct fitted){0};
	for (unsigned gpu = n_gpus; gpu-- > 0;) {
		fill(f, add_layers, gpu, left);
		left -= f->fitted->gpus[gpu].layers;
	}
	for (unsigned gpu = 0; !left && gpu < n_gpus && partial_layers(f, gpu); gpu++) {
		fill(f, add_experts, gpu, partial_layers(f, gpu));
		if (partial_layers(f, gpu))
			add_cut_layer(f, gpu);
		if (f->fitted->gpus[gpu].partial > f->fitted->gpus[gpu].cut)
			break; /* the layers without experts start here */
	}
	f->request->fitted = f->fitted;
}

static bool layers_are_unset(const struct llama_args *args)
{
	return args->main.gpu_layers == LLAMA_AUTO && !args->main.overrides.n &&
	       !args->main.cpu_moe;
}

bool fit_has_a_say(const struct llama_args *args)
{
	return args->fit && args->split_mode != LLAMA_SPLIT_TENSOR &&
	       (args->main.ctx == LLAMA_AUTO || layers_are_unset(args));
}

static bool may_move_layers(const struct fitter *f)
{
	const struct llama_args *args = f->request->args;

	if (!layers_are_unset(args))
		return false;
	return f->first.n_gpus == 1 || (!args->tensor_split && args->split_mode != LLAMA_SPLIT_ROW);
}

void context_fit(struct context_request *request, uint64_t host_free,
		 const uint64_t reserved[N_DEVICES], struct graph *g, struct fitted *fitted)
{
	struct fitter f = {.request = request, .g = g, .fitted = fitted};
	struct context_use use;

	context_open(request, g, &f.first, &use);
	f.host_target = (int64_t)host_free - DEFAULT_TARGET * MIB;
	if (!f.first.n_gpus && host_free)
		fit_context(&f, &use);
	else if (!set_targets(&f, &use, reserved) && !fit_context(&f, &use) && may_move_layers(&f))
		fit_layers(&f);
	context_done(&f.first);
}
