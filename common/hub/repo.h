/* The files of a repository, and the quants that they make up. */
#pragma once

#include "gguf/sha256.h"
#include "hub/hub.h"
#include "hub/target.h"

struct repo_file {
	char *path;
	char *url;
	int64_t size;	      /* 0 if the listing does not say */
	struct digest sha256; /* the hub has none for small files */
};

struct quant {
	char *name; /* "Q4_K_M"; the path, where that does not tell it from another */
	VEC(const struct repo_file *) shards; /* in order */
	unsigned absent;		      /* shards that the repository lacks */
	int64_t size;
};

struct repo {
	char *name;
	VEC(struct repo_file) files;
	VEC(struct quant) quants; /* smallest first */
};

/* Lists the target's repository. Files whose paths are not harmless are left out. */
int repo_list(const struct hub *hub, const struct target *target, struct repo *ret,
	      struct error *err);
/* Asks for the size of each GGUF file that the listing gave none for. */
int repo_learn_sizes(const struct hub *hub, struct repo *repo, struct error *err);
void repo_done(struct repo *repo);

/* For repo_list(): adds one page of the hub's answer, and when all are in, finds the quants. */
void repo_add_page(struct repo *repo, const cJSON *page, const char *download_base);
void repo_find_quants(struct repo *repo);

/* The file with that path or else, if only one has it, that name; or NULL. */
const struct repo_file *repo_file(const struct repo *repo, const char *path);

/* The quant with that name, or with that file. -ENOENT comes with the names that there are. */
int repo_quant(const struct repo *repo, const char *choice, const struct quant **ret,
	       struct error *err);

/* The vision or audio projector that goes best with a quant, or NULL. */
const struct repo_file *repo_projector(const struct repo *repo, const struct quant *quant);
