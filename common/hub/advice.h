/* Which of a repository's quants to take: for each, the flags that fit and the speed to expect. */
#pragma once

#include "bench/speed.h"
#include "hub/repo.h"
#include "report/report.h"
#include "survey/facts.h"

#define ADVICE_DEFAULT_CONTEXT 16384

/* The machine as a new model would find it, and what it has done so far. */
struct site {
	struct gpu_set gpus;
	struct llama_machine machine; /* points to `gpus` */
	unsigned build;
	struct speed_model speeds;
	double fleet_speed; /* the median of the models measured on these cards; 0 without any */
	size_t fleet_size;
};

/* `host_memory` of 0 stands for this machine's, if the cards are this machine's too. */
int site_open(const struct settings *settings, int64_t host_memory, struct site *ret,
	      struct report *report, struct error *err);
void site_done(struct site *site);

/* One quant on this site. */
struct offer {
	const struct quant *quant;
	struct gguf *header; /* NULL if it could not be read */
	int status;	     /* negative if there is no estimate, and then: */
	struct error reason;
	struct facts facts;

	bool runs;	  /* with `args`, if only at a shorter context */
	bool fits;	  /* at the context that was asked for */
	struct strv args; /* llama-server's flags, but for -m */
	char *changes;	  /* those beyond the context and -ngl 99; or NULL */
	char *cost;	  /* what they cost; or NULL */
	double points;	  /* all that speaks against it: the lowest wins */
	struct llama_estimate estimate;
	struct speed_range speed;
};

/* The RAM that it needs, without the saved prompts that the server can do without. */
static inline uint64_t offer_host_bytes(const struct offer *offer)
{
	return offer->estimate.host.total - offer->estimate.host.pool;
}

struct advice {
	/* Set by the caller. */
	int64_t context; /* 0 for the default; lowered to what the model was trained for */
	bool without_projector;

	struct repo repo;
	const struct repo_file *projector; /* that the estimates include, or NULL */
	struct gguf *projector_header;
	VEC(struct offer) offers; /* smallest first */
	const struct offer *best; /* NULL if none runs */
};

/* Judges every quant of the target's repository, or the one that the target names. */
int advice_make(const struct hub *hub, const struct target *target, const struct site *site,
		struct advice *advice, struct report *report, struct error *err);
void advice_done(struct advice *advice);
