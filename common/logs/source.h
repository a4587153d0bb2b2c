/* Where records come from: a journal, or text in any of its forms. */
#pragma once

#include "logs/logs.h"
#include "logs/span.h"

/* One message, with whatever its source knows about it. It lasts until the source's next one. */
struct record {
	struct span text;
	bool one_line; /* else it may hold several */
	usec_t time;
	struct span host;
	struct span program; /* the syslog identifier; "kernel" and "systemd" included */
	struct span unit;    /* the one that wrote it, or that systemd writes about */
	int64_t pid;
	bool context; /* from before the resume position or the last lines */
};

/* Member by member: zeroing the whole costs a tenth of the time that a line may take. */
static inline void record_init(struct record *r, struct span text, bool one_line)
{
	r->text = text;
	r->one_line = one_line;
	r->context = false;
	r->time = r->pid = 0;
	r->host = r->program = r->unit = (struct span){0};
}

struct source {
	const char *name;  /* for messages */
	const char *label; /* for evidence; NULL leaves it to the line */
	bool timed;	   /* it has clock times, at least here and there */
	bool ended;	   /* there will never be more */
	bool selected;	   /* every record is the unit's own */

	/* Returns 1, 0 if there is no record for now, or a negative errno. */
	int (*next)(struct source *s, struct record *ret);
	/* Appends one word from which a later source of this kind can resume. */
	void (*position)(struct source *s, struct strbuf *to);
	void (*free)(struct source *s);
};

struct sources {
	struct source **items;
	size_t n;
	size_t room;
};

struct source_options {
	const struct logs_query *query;
	bool follow;
	struct span resume; /* the words not yet taken; each source takes one */
	bool reads_ahead;   /* some source has a thread */
};

/* Append a source for a file or a history. */
int source_open_text(struct sources *to, const char *path, struct source_options *o,
		     struct error *err);
int source_open_history(struct sources *to, const struct logs_history *history, struct error *err);

/* The same source, read by a thread of its own if there is a CPU for one. It must never block. */
struct source *source_read_ahead(struct source *inner);

enum source_kind {
	SOURCE_TEXT, /* or whatever cannot be opened */
	SOURCE_JOURNAL_FILE,
	SOURCE_JOURNAL_FOLDER,
};

enum source_kind source_kind(const char *path);

/*
 * Appends two sources for the journals at the paths, or without any for this machine's: the
 * unit's own lines, and those of the kernel and systemd.
 */
int source_open_journal(struct sources *to, const struct strv *paths, struct source_options *o,
			struct error *err);

/* Whether a program or unit of this name runs llama-swap or llama.cpp. */
static inline bool names_llama(struct span name)
{
	return (span_has(name, "llama") || span_has(name, "Llama") || span_has(name, "LLaMA")) &&
	       !span_has(name, "llamavet");
}
