/* The facts about one reply, and the steps from them to a diagnosis. Private to this folder. */
#pragma once

#include "fleet/entry.h"
#include "logs/logs.h"
#include "triage/diagnosis.h"
#include "webui/route.h"

/* How far two clocks and whole seconds may set the same moment apart. */
#define SLACK (3 * SEC)

/* What llama-swap's API remembers of one model. */
struct memory_of_model {
	char *model;
	char *output;
	size_t output_size;
};

struct triage {
	struct triage_sources sources;
	struct strv logs;     /* the files, with a copy in place of each pipe */
	VEC(int) copies;      /* their descriptors */
	struct report unread; /* each source once */
	struct memory_of_model remembered;
	struct llama_shelf shelf;
};

struct turn {
	const struct message *reply;
	struct reading reading; /* what it shows by itself */
	struct route route;
	const struct swap_config *config; /* or NULL */
	const struct swap_model *model;	  /* NULL unless the config has it */
	const char *model_id;		  /* llama-swap's, as far as that is known */
	bool browser_clock;		  /* the reply's start is by the user's clock */

	struct logs_result logs;
	bool logs_failed;		    /* none could be read */
	bool logs_timed;		    /* the log has clock times */
	bool handed_over;		    /* it is all from files that the operator chose */
	const struct logs_request *request; /* NULL if none was found */
	bool request_certain;		    /* it is timed to the second, and has no rival */
	bool request_latest;		    /* the model has not worked since */
	const struct logs_life *life;	    /* the process that had the request, or NULL */

	struct gpu_set gpus;
	struct fleet_entry entry; /* valid if model is */
	bool local;		  /* this machine is the one that runs the model */
};

/* gather.c: reads everything about the reply. A turn cannot be moved. */
void turn_gather(struct triage *t, const struct message *reply, struct turn *ret);
void turn_done(struct turn *turn);
/* Notes a source that could not be read, unless that is known already. */
void triage_unread(struct triage *t, const char *source, const char *reason);

/* match.c: picks the turn's request from its logs. */
void turn_match(struct turn *turn);

/* memory.c: reads the model's entry and estimates it for the card as it was. */
void turn_estimate(struct triage *t, struct turn *turn);
/* The estimate, if the model's header was read and the card's size is known; else NULL. */
const struct llama_estimate *turn_arithmetic(const struct turn *turn);
/* Gives a finding about memory its sums and the flags that fit. */
void turn_explain_memory(const struct turn *turn, struct finding *f);
/* What the arithmetic alone predicts, as a finding; NULL if the server should work. */
struct finding *turn_predict(const struct turn *turn);

/* logged.c: what the logs say went wrong with the reply, or NULL. */
struct finding *turn_logged_cause(const struct turn *turn);

/* infer.c: the likely reason behind a finding that gives none, or NULL. */
struct finding *turn_infer(const struct turn *turn, const struct finding *symptom, bool logged);
/* What is wrong with the model's file, or NULL. */
struct finding *turn_file_defect(const struct turn *turn);

/* judge.c: the root cause, or NULL if nothing went wrong. */
struct finding *turn_judge(const struct triage *t, const struct turn *turn);

/* These fill in their part of a diagnosis. cause is NULL for a healthy turn. */
void turn_timeline(const struct turn *turn, const struct finding *cause, struct diagnosis *d);
void turn_suspects(const struct turn *turn, const struct finding *cause, struct diagnosis *d);
void turn_remedy(const struct turn *turn, struct finding *cause, struct diagnosis *d);

/* replay.c: sends the reply's request again, and adds what that shows. */
void triage_replay(struct triage *t, const struct chat *chat, const struct message *reply,
		   struct diagnosis *d);

/* A copy that claims no more than this. */
static inline struct finding *finding_at_most(const struct finding *from, enum confidence limit)
{
	struct finding *f = finding_copy(from);

	f->confidence = MIN(f->confidence, limit);
	return f;
}

static inline bool request_went_well(const struct logs_request *r)
{
	return r->status < 400 && r->how == LOGS_COMPLETE && !r->finding;
}

static inline bool is_gpu_shortage(enum cause cause)
{
	return cause == CAUSE_GPU_OOM_WEIGHTS || cause == CAUSE_GPU_OOM_KV ||
	       cause == CAUSE_GPU_OOM_COMPUTE || cause == CAUSE_GPU_OOM_RUNTIME;
}

/* Whether the cause says only how the reply failed, and not why. */
static inline bool is_reasonless(enum cause cause)
{
	return cause == CAUSE_START_FAILED || cause == CAUSE_UPSTREAM_CRASH ||
	       cause == CAUSE_REPLY_CUT || cause == CAUSE_REPLY_REFUSED ||
	       cause == CAUSE_REPLY_UNFINISHED || cause == CAUSE_REPLY_EMPTY ||
	       cause == CAUSE_UNEXPLAINED;
}

/* llama-server counts tokens in its last event, so a reply with a count arrived whole. */
static inline bool arrived_whole(const struct message *reply)
{
	return reply->fate == FATE_FINE && reply->output_tokens > 0;
}

/* Whether llama-server's own words about this very process are at hand. */
static inline bool has_server_output(const struct turn *turn)
{
	return turn->life && turn->life->tie == LOGS_TIED;
}
