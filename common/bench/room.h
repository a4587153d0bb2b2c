/* The memory that is free now, whether a server fits in it, and who is in the way. */
#pragma once

#include "bench/subject.h"
#include "fleet/servers.h"
#include "llama/estimate.h"
#include "report/report.h"

/* All zeroes is an empty one. */
struct room {
	struct gpu_set gpus;   /* those that the subject sees */
	uint64_t cap[GPU_MAX]; /* the most of each that may be used */
	struct fleet_servers fleet;
	uint64_t host_free, margin;
};

/*
 * Looks at the machine, again if the room was read before. Its real cards are never overruled by
 * the settings, which would risk an out-of-memory load; the flag --gpu-memory can only lower what
 * counts as free.
 */
int room_read(const struct bench_request *request, const struct swap *swap,
	      const struct subject *subject, struct room *room, struct error *err);
void room_done(struct room *room);

/* Whose memory to count as free. */
enum vacated {
	VACATED_NOTHING,
	VACATED_SERVERS, /* that of other llama-servers */
	VACATED_ALL,
};

/* The machine to estimate for; it points to `gpus`, which the caller frees. */
struct llama_machine room_machine(const struct room *room, enum vacated vacated,
				  struct gpu_set *gpus);

void room_estimate(const struct room *room, enum vacated vacated, const struct llama_server *server,
		   struct llama_estimate *ret);

/* Whether memory is no reason not to start. Whether its flags are good is the server's to say. */
bool room_allows(const struct llama_estimate *estimate);

/*
 * Adds a finding and returns true if the server does not fit with that memory vacated, or if --fit
 * would shrink it only because another server holds the card.
 */
bool room_refuses(const struct room *room, enum vacated vacated, const struct llama_server *server,
		  const char *model, struct report *report);

/* What other llama-servers hold. */
uint64_t room_held_by_servers(const struct room *room);

/* What the processes of a group hold; 0 if the driver does not tell. */
uint64_t room_held_by_group(const struct room *room, pid_t group);

/* What llama-swap's process for a model holds; 0 if that cannot be told. */
uint64_t room_held_by_model(const struct room *room, const char *model);
