/*
 * A watch looks at one source and says what is wrong with it. All of them run at once, each in its
 * own thread and with its own memory of earlier runs, so one that hangs costs only itself.
 */
#pragma once

#include "base/settings.h"
#include "report/report.h"
#include "swap/swap.h"

enum watch_id {
	WATCH_SWAP,
	WATCH_WEBUI,
	WATCH_CONFIG,
	WATCH_MEMORY,
	WATCH_REGISTRY,
	WATCH_CHATS,
	WATCH_JOURNAL, /* after the chats, into whose findings its own are folded */
	WATCH_PROBE,
	WATCH_COUNT,
};

enum gauge_id {
	GAUGE_SERVICE_UP,
	GAUGE_MODELS,
	GAUGE_LOADED,
	GAUGE_FAILED_REPLIES,
	GAUGE_GPU_FREE,
	GAUGE_GPU_TOTAL,
	GAUGE_MODEL_NEED,
	GAUGE_MODEL_HEADROOM,
	GAUGE_MODEL_LOAD_TIME,
	GAUGE_FIRST_TOKEN,
	GAUGE_COUNT,
};

struct gauge {
	enum gauge_id id;
	char *label; /* which service, card or model; or NULL */
	double value;
	double least, most; /* below `least` is a warning; 0 if there is no such figure */
};

/* What the watches share. None of it changes while they run. */
struct scene {
	const struct settings *settings;
	struct swap swap;
	char *const *logs;   /* NULL-terminated files in place of the journal, or NULL */
	char *const *probes; /* models to send a request to, or NULL */
	usec_t now;
	usec_t since;	 /* where a watch with no memory of its source begins */
	bool rewind;	 /* it begins there even with one */
	usec_t deadline; /* by clock_monotonic() */
	const char *state_path;
};

struct watch {
	enum watch_id id;
	const struct scene *scene;
	cJSON *memory;	      /* as the last run left it; the watch brings it up to date */
	struct report report; /* what is wrong now */
	struct report events; /* what went wrong since the last run */
	VEC(struct gauge) gauges;
	bool partial; /* it could not look for everything, so an absent problem is no recovery */
	int status;   /* 0, or why the source could not be read: */
	struct error error;
};

/* Returned by a watch that was not asked for. */
#define WATCH_IDLE 1

int watch_swap(const struct scene *scene, struct watch *watch);
int watch_webui(const struct scene *scene, struct watch *watch);
int watch_registry(const struct scene *scene, struct watch *watch);
int watch_probe(const struct scene *scene, struct watch *watch);
int watch_config(const struct scene *scene, struct watch *watch);
int watch_memory(const struct scene *scene, struct watch *watch);
int watch_journal(const struct scene *scene, struct watch *watch);
int watch_chats(const struct scene *scene, struct watch *watch);

struct gauge *watch_gauge(struct watch *watch, enum gauge_id id, const char *label, double value);
/* The member `key` of the watch's memory, made an empty object if it is no object. */
cJSON *watch_notes(struct watch *watch, const char *key);
void watch_done(struct watch *watch);

/* How long one call to a service may take, so that silence is a finding before the deadline. */
usec_t scene_patience(const struct scene *scene);

/* Sets a member of its JSON object. With "new", a problem that already stands is news again. */
void finding_note(struct finding *f, const char *key, cJSON *value);
/* Tells a finding from others of its cause and model, from one run to the next. */
void finding_subject(struct finding *f, const char *subject);
