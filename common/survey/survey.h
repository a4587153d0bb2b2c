/* Describes and verifies the models in some files and folders. */
#pragma once

#include "gguf/inspect.h"
#include "gguf/sha256.h"
#include "survey/facts.h"

/* The contents of one shard. */
struct contents {
	struct digest actual, expected;
	const char *expected_from; /* NULL if nothing says what they should be */
};

struct survey_model {
	char *first_shard; /* the path that tells it from other models */
	struct gguf_inspection found;
	struct facts facts;	       /* all zeroes without a header */
	VEC(struct contents) contents; /* one for each shard, if they were hashed */
	uint64_t size;		       /* of all its files */
	uint64_t surplus;	       /* bytes after the last tensor */
	bool has_holes;		       /* parts of it were never written */
};

/* Several files are one model if they are its shards. */
struct survey_file {
	char *path;
	const struct survey_model *model;
};

struct survey {
	/* Set by the caller. */
	bool hash;
	struct digest expected; /* of the file that is named */
	progress_fn *progress;

	VEC(struct survey_file) files;
	VEC(struct survey_model *) models;
	struct report report;
};

/* Adds a file, or every *.gguf below a folder. Whatever goes wrong ends up in the report. */
void survey_add(struct survey *survey, const char *path);
void survey_done(struct survey *survey);

/* These print, and return the exit code. `detailed` describes each of several models in full. */
int survey_show(struct survey *survey, bool detailed);
int survey_show_json(struct survey *survey);
