/*
 * A server's start, step by step: --fit, the main model, a draft, a projector, the first kernels,
 * and then a chat that fills the context. The first step that a GPU has no room for is the verdict.
 */
#include <stdio.h>

#include "llama/context.h"

/*
 * What kernels take beyond a card's context, measured on an H100. It grows with the number of
 * multiprocessors as the context does, so other cards get it in proportion, but at least half.
 */
#define MEASURED_CONTEXT (590 * MIB)
#define CUBLAS_KERNELS (66 * MIB)
#define ROTATION_KERNELS (34 * MIB)
#define OFFLOAD_KERNELS (64 * MIB) /* the unfused ones, for weights that are copied in */
#define ALLOWANCE (44 * MIB)	   /* buffers round up, and kernels load in blocks of 32 MiB */
#define SMALLEST_CONTEXT (160 * MIB)
#define HOST_PROGRAM (400 * MIB) /* its vocabulary, and the GPU's libraries */

struct start {
	const struct llama_server *server;
	const struct llama_machine *machine;
	struct graph *g;
	struct llama_estimate *e;
	struct context_request request; /* of the main context */
	struct fitted fitted;
	struct llama_memory use[N_DEVICES];
	uint64_t taken[N_DEVICES]; /* by the end of the load */
	bool rotates[N_DEVICES];   /* a quantised cache is rotated there, through cuBLAS */
	bool offloads, pipelined;
};

static const struct gpu *gpu_at(const struct start *s, unsigned device)
{
	return &s->machine->gpus->gpus[device];
}

static uint64_t scaled(const struct gpu *gpu, uint64_t bytes)
{
	return bytes / KIB * MAX(gpu->context, (uint64_t)MEASURED_CONTEXT / 2) /
	       (MEASURED_CONTEXT / KIB);
}

static void take(struct start *s, unsigned device, uint64_t bytes, enum llama_verdict otherwise)
{
	s->taken[device] += bytes;
	if (device == HOST || s->e->verdict != LLAMA_FITS || !gpu_at(s, device)->total ||
	    s->taken[device] <= gpu_at(s, device)->free)
		return;
	s->e->verdict = otherwise;
	s->e->tightest = device;
}

/* llama.cpp allocates each kind of buffer on all devices before it goes on to the next. */
static void load(struct start *s, const struct llama_memory more[N_DEVICES])
{
	for (unsigned d = 0; d < N_DEVICES; d++)
		if (more[d].model)
			take(s, d, more[d].model, LLAMA_OOM_WEIGHTS);
	for (unsigned d = 0; d < N_DEVICES; d++)
		if (more[d].kv + more[d].rs)
			take(s, d, more[d].kv + more[d].rs, LLAMA_OOM_KV);
	for (unsigned d = 0; d < N_DEVICES; d++) {
		if (more[d].compute)
			take(s, d, more[d].compute, LLAMA_OOM_COMPUTE);
		memory_add(&s->use[d], &more[d]);
	}
}

static void load_context(struct start *s, const struct context *c, const struct context_use *use)
{
	load(s, use->devices);
	for (unsigned d = 0; d < s->e->n_devices; d++) {
		if (use->cublas[d]) /* each context has a cuBLAS handle of its own */
			s->use[d].context += scaled(gpu_at(s, d), CUBLAS_KERNELS);
		if (use->rotates && use->cublas[d] && c->build < LLAMA_BUILD_ROTATION_KERNEL)
			s->rotates[d] = true;
	}
	s->use[HOST].context += times(c->model->vocabulary, c->slots * sizeof(float));
	s->pipelined |= c->pipelined;
	s->e->assumed |= c->assumed;
	if (!s->e->refusal)
		s->e->refusal = c->refusal;
}

/* The draft model's or the prediction layers' context; returns how many of them there are. */
static unsigned draft_request(const struct start *s, struct llama_model_args *own,
			      struct context_request *ret)
{
	const struct llama_server *server = s->server;
	const struct llama_args *args = &server->args;
	const struct llama_model *model = server->draft ?: server->model;
	const bool mtp =
		args->mtp && model->n_main_layers < model->n_layers && (model->traits & ARCH_MTP);
	const unsigned ctx = s->request.ctx ?: server->model->train_ctx;

	*own = server->draft ? args->draft : args->main;
	*ret = s->request;
	ret->kind = mtp ? CONTEXT_MTP : CONTEXT_DRAFT;
	ret->own = own;
	ret->ctx = ctx;
	if (!server->draft) {
		if (args->build >= LLAMA_BUILD_FEW_LOGITS) {
			own->cache_k = args->draft.cache_k;
			own->cache_v = args->draft.cache_v;
		}
		ret->shares_weights = true;
		return mtp;
	}
	ret->model = model;
	ret->overridden = server->draft_overridden;
	ret->fitted = NULL;
	if (args->build >= LLAMA_BUILD_SHARED_DRAFT)
		return 1;
	ret->ctx = own->ctx > 0 ? (unsigned)own->ctx : ctx / (args->kv_unified ? 1 : ret->slots);
	ret->slots = 1;
	return s->request.slots;
}

static void load_draft(struct start *s)
{
	CLEANUP(context_done) struct context c = {0};
	struct llama_model_args own;
	struct context_request request;
	struct context_use use;
	const unsigned count = draft_request(s, &own, &request);

	if (count)
		context_open(&request, s->g, &c, &use);
	for (unsigned i = 0; i < count; i++) {
		load_context(s, &c, &use);
		for (unsigned d = 0; d < N_DEVICES; d++)
			use.devices[d].model = 0;
	}
}

/* A projector goes to the first GPU, whatever -ngl and -dev say. */
static void load_projector(struct start *s)
{
	const struct llama_args *args = &s->server->args;
	const unsigned device = args->mmproj_offload && s->e->n_devices ? 0 : HOST;
	struct llama_memory use[N_DEVICES] = {0};

	if (!s->server->projector)
		return;
	use[device] = projector_use(s->server->projector, args);
	if (device != HOST)
		use[device].context = scaled(gpu_at(s, device), CUBLAS_KERNELS);
	load(s, use);
	s->e->assumed |= ASSUMED_PROJECTOR;
}

static void run_fit(struct start *s)
{
	const struct llama_args *args = &s->server->args;
	uint64_t reserved[N_DEVICES] = {0};

	if (!fit_has_a_say(args))
		return;
	if (args->build >= LLAMA_BUILD_FIT_COUNTS_ALL) {
		struct llama_estimate ignored = *s->e;
		struct start extras = *s;

		extras.e = &ignored;
		load_draft(&extras);
		load_projector(&extras);
		for (unsigned d = 0; d < N_DEVICES; d++)
			reserved[d] = buffer_bytes(&extras.use[d]);
	}
	context_fit(&s->request, s->machine->host_free, reserved, s->g, &s->fitted);
}

static void load_main(struct start *s)
{
	CLEANUP(context_done) struct context c = {0};
	struct llama_estimate *e = s->e;
	struct context_use use;

	context_open(&s->request, s->g, &c, &use);
	for (unsigned d = 0; d < e->n_devices; d++)
		e->devices[d].stored = buffer_bytes(&use.devices[d]) - use.devices[d].compute;
	use.devices[c.layer_devices[c.model->n_layers / 2]].model += s->server->adapter_bytes;
	use.devices[HOST].pool = context_describe(&c, e);
	load_context(s, &c, &use);
	s->offloads = e->host_read > 0;
}

/* The warm-up loads the kernels of every batch; a chat loads the rest, and fills the pool. */
static void run_kernels(struct start *s, unsigned d)
{
	const struct gpu *gpu = gpu_at(s, d);
	struct llama_memory *use = &s->use[d];
	const uint64_t rotation = s->rotates[d] ? scaled(gpu, ROTATION_KERNELS) : 0;

	if (!buffer_bytes(use)) {
		use->context = llama_bare_context(gpu);
		return;
	}
	take(s, d, gpu->context - llama_bare_context(gpu), LLAMA_OOM_WARMUP);
	if (rotation)
		take(s, d, rotation + scaled(gpu, CUBLAS_KERNELS), LLAMA_OOM_WARMUP);
	use->context += gpu->context + rotation + (s->offloads ? scaled(gpu, OFFLOAD_KERNELS) : 0);
	if (!s->request.hopeful)
		use->context += ALLOWANCE;
	else if (gpu->context_assumed)
		use->context -= gpu->context - MIN(gpu->context, (uint64_t)SMALLEST_CONTEXT);
}

static uint64_t total_of(const struct llama_memory *use)
{
	return buffer_bytes(use) + use->context + use->pool;
}

static void sum_up_gpus(struct start *s)
{
	struct llama_estimate *e = s->e;
	const bool failed = e->verdict != LLAMA_FITS;

	for (unsigned d = 0; d < e->n_devices; d++) {
		const struct gpu *gpu = gpu_at(s, d);
		struct llama_device *device = &e->devices[d];

		snprintf(device->name, sizeof(device->name), "%s", gpu->name);
		device->use = s->use[d];
		device->use.total = total_of(&device->use);
		device->unjudged = !gpu->total;
		device->free = gpu->total ? gpu->free : 0;
		device->headroom = gpu->total ? (int64_t)(gpu->free - device->use.total) : 0;
		memory_add(&e->gpu, &device->use);
		e->unjudged |= device->unjudged;
		if (!failed && device->headroom < e->devices[e->tightest].headroom)
			e->tightest = d;
		e->assumed |= (gpu->context_assumed ? ASSUMED_CARD : 0) |
			      (gpu->vendor != GPU_NVIDIA ? ASSUMED_BACK_END : 0);
	}
	e->headroom = e->devices[e->tightest].headroom;
}

/* Mapped weights can be dropped and read again, and saved prompts come only with use. */
static void judge(struct start *s)
{
	const struct llama_args *args = &s->server->args;
	struct llama_estimate *e = s->e;
	const struct llama_device *tightest = &e->devices[e->tightest];
	const uint64_t host_fixed =
		e->host.total - e->host.pool - (args->mmap && !args->mlock ? e->host.model : 0);

	if (args->rejected)
		e->refusal = LLAMA_BAD_FLAG;
	if (e->refusal && e->refusal != LLAMA_NEEDS_ALL_QUANTS) {
		e->verdict = LLAMA_REFUSED;
	} else if (e->verdict != LLAMA_FITS) {
		return;
	} else if (e->headroom < 0) {
		const double room = (double)(tightest->free - s->taken[e->tightest]);

		e->verdict = LLAMA_OOM_RUNTIME;
		e->safe_tokens =
			(unsigned)(e->slot_ctx * MIN(room / (double)(tightest->use.pool + 1), 1));
	} else if (s->machine->host_free && host_fixed > s->machine->host_free) {
		e->verdict = LLAMA_OOM_HOST;
	} else if (e->n_devices && !e->unjudged && e->headroom < (int64_t)s->machine->margin) {
		e->verdict = LLAMA_TIGHT;
	}
}

static unsigned assumptions_of(const struct llama_args *args)
{
	return (args->build_known ? 0 : ASSUMED_BUILD) |
	       (args->build < LLAMA_BUILD_MEASURED_FIRST ? ASSUMED_OLD_BUILD : 0) |
	       (args->build > LLAMA_BUILD_MEASURED_LAST ? ASSUMED_NEW_BUILD : 0) |
	       (args->unknown.n ? ASSUMED_FLAGS : 0) | (args->rpc ? ASSUMED_RPC : 0) |
	       (args->cache_ram < 0 ? ASSUMED_SAVED_PROMPTS : 0);
}

static void run_start(struct start *s)
{
	struct llama_estimate *e = s->e;

	*e = (struct llama_estimate){
		.n_devices = (unsigned)MIN(s->machine->gpus->n, (size_t)LLAMA_MAX_GPUS),
		.assumed = assumptions_of(&s->server->args),
	};
	memset(s->use, 0, sizeof(s->use));
	memset(s->taken, 0, sizeof(s->taken));
	for (unsigned d = 0; d < e->n_devices; d++)
		take(s, d, llama_bare_context(gpu_at(s, d)), LLAMA_OOM_WEIGHTS);
	load_main(s);
	load_draft(s);
	load_projector(s);
	for (unsigned d = 0; d < e->n_devices; d++)
		run_kernels(s, d);
	sum_up_gpus(s);
	e->host = s->use[HOST];
	e->host.context += HOST_PROGRAM;
	e->host.total = total_of(&e->host);
	if (s->machine->host_free)
		e->host_headroom = (int64_t)(s->machine->host_free - e->host.total);
	judge(s);
}

struct context_request main_request(const struct llama_server *server, const struct gpu_set *gpus)
{
	return (struct context_request){
		.model = server->model,
		.args = &server->args,
		.own = &server->args.main,
		.overridden = server->overridden,
		.gpus = gpus,
		.ctx = (unsigned)MAX(server->args.main.ctx, 0),
		.slots = (unsigned)server->args.parallel,
	};
}

void estimate_in(struct graph *g, const struct llama_server *server,
		 const struct llama_machine *machine, bool range, struct llama_estimate *ret)
{
	struct llama_estimate least;
	struct start s = {
		.server = server,
		.machine = machine,
		.g = g,
		.e = ret,
		.request = main_request(server, machine->gpus),
	};

	*ret = (struct llama_estimate){
		.n_devices = (unsigned)MIN(machine->gpus->n, LLAMA_MAX_GPUS),
	};
	run_fit(&s);
	run_start(&s);
	if (ret->verdict == LLAMA_OOM_COMPUTE && s.pipelined) {
		s.request.no_pipeline = true;
		run_start(&s);
	}
	ret->gpu_least = ret->gpu.total;
	if (!range || !(ret->assumed & ASSUMED_WIDELY))
		return;
	s.e = &least;
	s.request.hopeful = true;
	run_start(&s);
	ret->gpu_least = MIN(least.gpu.total, ret->gpu.total);
}

void llama_estimate(const struct llama_server *server, const struct llama_machine *machine,
		    struct llama_estimate *ret)
{
	CLEANUP(graph_done) struct graph g = {0};

	estimate_in(&g, server, machine, true, ret);
}
