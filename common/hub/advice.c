/* Reads the quants' headers, runs each through the memory model and its solver, and picks one. */
#include "hub/advice.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/file.h"
#include "hub/header.h"
#include "llama/fixes.h"

#define MAX_QUANTS 200
#define HEADER_THREADS 4

/*
 * Points are on the solver's scale, where a q8_0 cache costs 12 and half the context 30. The loss
 * from quantising is 10 at Q4_K_M and doubles with every two thirds of a bit less, which makes it
 * 2 at Q6_K, 27 at Q3_K_M and 70 at Q2_K.
 */
#define Q4_BITS 4.85
#define Q4_POINTS 10
#define DOUBLINGS_PER_BIT 1.5
#define POINTS_PER_BIT 0.2 /* for the disk and the load, so that F16 never beats Q8_0 */
/* Each halving of the speed costs this much below the one, and that much more below the other. */
#define AMPLE_SPEED 60.0
#define HALVING_POINTS 10
#define SNAPPY_SPEED 20.0
#define SLOW_HALVING_POINTS 30
/* A model that is not snappy and reaches less than this share of the fleet's speed stands out. */
#define SPECIALIST_SHARE (2.0 / 3)

struct header_queue {
	const struct hub *hub;
	struct advice *advice;
	const struct gguf *sibling;
	atomic_size_t next;
};

static void *read_queue(void *context)
{
	struct header_queue *queue = context;

	for (size_t i; (i = queue->next++) < queue->advice->offers.n;) {
		struct offer *offer = &queue->advice->offers.items[i];

		offer->status = header_fetch(queue->hub, offer->quant, queue->sibling,
					     &offer->header, &offer->reason);
	}
	return NULL;
}

/* The first header tells how long the vocabulary is; the others take a few small requests. */
static int read_headers(const struct hub *hub, struct advice *advice, struct error *err)
{
	struct header_queue queue = {hub, advice, .next = 1};
	struct offer *first = advice->offers.items;
	pthread_t threads[HEADER_THREADS - 1];
	size_t started = 0;

	first->status = header_fetch(hub, first->quant, NULL, &first->header, &first->reason);
	if (first->status < 0 && first->status != -EBADMSG)
		return error_set(err, first->status, "%s", first->reason.message);
	queue.sibling = first->header;
	while (started < MIN(ARRAY_SIZE(threads), (size_t)hub->connections - 1) &&
	       pthread_create(&threads[started], NULL, read_queue, &queue) == 0)
		started++;
	read_queue(&queue);
	while (started)
		pthread_join(threads[--started], NULL);
	return 0;
}

static void read_projector(const struct hub *hub, struct advice *advice, struct report *report)
{
	const struct repo_file *file = repo_projector(&advice->repo, advice->offers.items[0].quant);
	const struct quant alone = {.shards = {&file, 1}};
	struct error err;

	if (!file || advice->without_projector)
		return;
	if (header_fetch(hub, &alone, NULL, &advice->projector_header, &err) < 0)
		report_unread(report, "projector", "%s", err.message);
	else
		advice->projector = file;
}

/* The cheapest change that keeps the context; failing that, the cheapest. */
static void take_fix(struct offer *offer, struct llama_fixes *fixes)
{
	struct llama_fix *fix = fixes->list.items;

	vec_foreach(other, &fixes->list)
		if (other->estimate.slot_ctx >= offer->estimate.slot_ctx &&
		    fix->estimate.slot_ctx < offer->estimate.slot_ctx)
			fix = other;
	/* A tight fit is better than a shorter context. */
	if (!fix || (offer->fits && fix->estimate.slot_ctx < offer->estimate.slot_ctx))
		return;
	offer->runs = true;
	offer->fits = fix->estimate.slot_ctx >= offer->estimate.slot_ctx;
	strv_done(&offer->args);
	offer->args = TAKE(fix->args);
	offer->changes = TAKE(fix->changes);
	offer->cost = TAKE(fix->cost);
	offer->points = fix->points;
	offer->estimate = fix->estimate;
}

static double quant_points(double bits, double speed)
{
	return Q4_POINTS * exp2((Q4_BITS - bits) * DOUBLINGS_PER_BIT) + POINTS_PER_BIT * bits +
	       HALVING_POINTS * MAX(log2(AMPLE_SPEED / speed), 0) +
	       SLOW_HALVING_POINTS * MAX(log2(SNAPPY_SPEED / speed), 0);
}

static void judge(struct offer *offer, const struct advice *advice, const struct site *site)
{
	CLEANUP(llama_shelf_done) struct llama_shelf shelf = {0};
	CLEANUP(llama_server_freep) struct llama_server *server = NULL;
	CLEANUP(llama_fixes_done) struct llama_fixes fixes = {0};
	struct llama_command command = {.build = site->build,
					.header = offer->header,
					.projector_header = advice->projector_header};

	strv_push(&offer->args, "-c");
	strv_pushf(&offer->args, "%lld",
		   (long long)MIN((uint64_t)advice->context, offer->facts.context ?: UINT32_MAX));
	if (site->gpus.n) {
		strv_push(&offer->args, "-ngl");
		strv_pushf(&offer->args, "%u", offer->facts.layers < 98 ? 99 : 999);
	}
	if (advice->projector) {
		strv_push(&offer->args, "--mmproj");
		strv_push(&offer->args, path_name(advice->projector->path));
	}
	command.argv = offer->args.items;
	offer->status = llama_server_open(&command, &shelf, &server, &offer->reason);
	if (offer->status < 0)
		return;
	llama_estimate(server, &site->machine, &offer->estimate);
	offer->runs = offer->fits = llama_fits(&offer->estimate);
	llama_fixes_find(server, &site->machine, &offer->estimate, &fixes);
	take_fix(offer, &fixes);
	/* Mapped weights load even so, but are then read from the disk for every token. */
	if (site->machine.host_free && offer_host_bytes(offer) > site->machine.host_free) {
		offer->runs = offer->fits = false;
		offer->estimate.verdict = LLAMA_OOM_HOST;
	}
	offer->speed = speed_expect(&site->speeds, speed_work(&offer->estimate, &site->gpus));
	offer->points += quant_points(facts_bits_per_weight(&offer->facts),
				      offer->speed.likely > 0 ? offer->speed.likely : AMPLE_SPEED);
}

static void report_slow(const struct advice *advice, const struct site *site, struct report *report)
{
	const struct offer *best = advice->best;
	const enum band band = band_of(best->speed.likely);
	struct finding *f;

	if (best->speed.likely <= 0 || band == BAND_SNAPPY ||
	    (site->fleet_size ? best->speed.likely >= SPECIALIST_SHARE * site->fleet_speed
			      : band != BAND_SLUGGISH))
		return;
	f = report_add(report, CAUSE_SLOW_SPECIALIST, CONFIDENCE_LIKELY, advice->repo.name);
	if (site->fleet_size)
		finding_summary(f,
				"This will be a slow specialist: about %.2g tokens/s as %s, where "
				"the fleet's median is %.0f.",
				best->speed.likely, best->quant->name, site->fleet_speed);
	else
		finding_summary(f, "This will be a slow specialist: about %.2g tokens/s as %s.",
				best->speed.likely, best->quant->name);
}

static void report_misfit(const struct advice *advice, struct report *report)
{
	struct finding *f =
		report_add(report, CAUSE_NO_QUANT_FITS, CONFIDENCE_LIKELY, advice->repo.name);

	if (!advice->best) {
		finding_summary(f, "Not even %s (%s) fits in this machine's memory.",
				advice->offers.items[0].quant->name,
				FMT_BYTES(advice->offers.items[0].quant->size));
		return;
	}
	f->severity = STATUS_WARNING;
	finding_summary(f, "No quant fits with a context of %s tokens; %s does with %s.",
			FMT_INT(advice->context), advice->best->quant->name,
			FMT_INT(advice->best->estimate.slot_ctx));
}

static int list_offers(const struct target *target, struct advice *advice, struct error *err)
{
	const struct repo *repo = &advice->repo;

	if (target->choice)
		return repo_quant(repo, target->choice, &vec_push(&advice->offers)->quant, err);
	if (!repo->quants.n)
		return error_set(
			err, -ENOENT,
			"%s has no GGUF model; such repositories are mostly named NAME-GGUF",
			repo->name);
	if (repo->quants.n > MAX_QUANTS)
		return error_set(err, -E2BIG, "%s has %zu models, over the limit of %d; name one",
				 repo->name, repo->quants.n, MAX_QUANTS);
	vec_foreach(quant, &repo->quants)
		vec_push(&advice->offers)->quant = quant;
	return 0;
}

static bool is_better(const struct offer *offer, const struct offer *best)
{
	if (!offer->runs || !best)
		return offer->runs;
	return offer->fits != best->fits ? offer->fits : offer->points < best->points;
}

int advice_make(const struct hub *hub, const struct target *target, const struct site *site,
		struct advice *advice, struct report *report, struct error *err)
{
	uint64_t trained = 0;
	bool judged = false;
	int r = repo_list(hub, target, &advice->repo, err);

	if (r == 0)
		r = repo_learn_sizes(hub, &advice->repo, err);
	if (r == 0)
		r = list_offers(target, advice, err);
	if (r == 0)
		r = read_headers(hub, advice, err);
	if (r < 0)
		return r;
	read_projector(hub, advice, report);
	advice->context = advice->context ?: ADVICE_DEFAULT_CONTEXT;
	vec_foreach(offer, &advice->offers) {
		if (offer->header) {
			facts_gather(offer->header, &offer->facts);
			judge(offer, advice, site);
		}
		if (offer->status < 0)
			report_unread(report, offer->quant->name, "%s", offer->reason.message);
		judged |= offer->status == 0;
		trained = MAX(trained, offer->facts.context);
		if (is_better(offer, advice->best))
			advice->best = offer;
	}
	if (!judged)
		return error_set(err, -EBADMSG, "%s", advice->offers.items[0].reason.message);
	advice->context = (int64_t)MIN((uint64_t)advice->context, trained ?: UINT32_MAX);
	if (!advice->best || !advice->best->fits)
		report_misfit(advice, report);
	if (advice->best)
		report_slow(advice, site, report);
	return 0;
}

void advice_done(struct advice *advice)
{
	vec_foreach(offer, &advice->offers) {
		gguf_free(offer->header);
		facts_done(&offer->facts);
		strv_done(&offer->args);
		free(offer->changes);
		free(offer->cost);
	}
	vec_done(&advice->offers);
	gguf_free(advice->projector_header);
	repo_done(&advice->repo);
}
