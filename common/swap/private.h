/* The steps of loading a config, in their order. Not for use outside this folder. */
#pragma once

#include "swap/config.h"
#include "swap/yaml.h"

/* llama-swap's environment, or ours in its place. */
char *const *swap_context_env(const struct swap_context *context);
void swap_context_copy(const struct swap_context *context, struct swap_context *ret);

/* The config as it would be if one of its files had another text. */
int swap_config_reload(const struct swap_config *config, const struct swap_file *file,
		       const char *text, struct swap_config **ret, struct error *err);

/* macros.c: parses a file's text, with ${env.NAME} replaced, into file->root. */
int swap_file_parse(struct swap_config *config, struct swap_file *file, struct error *err);

/* merge.c: adds a file of -config-dir to the files before it. */
int swap_merge(struct yaml *into, const struct yaml *from, struct error *err);

/* macros.c: expands the macros in config->root, and adds each model with its id and port. */
int swap_expand(struct swap_config *config, struct error *err);
/* The name in the first ${name} of *s, allocated, with *s moved past it; NULL if there is none. */
char *swap_next_macro(const char **s, const char *prefix);

/* schema.c: refuses values of the wrong type, and lists the ignored keys. */
int swap_check_schema(struct swap_config *config, struct error *err);
bool swap_is_top_level_key(const char *key);

/* matrix.c */
int swap_matrix_compile(const struct swap_config *config, const struct yaml *node,
			struct swap_matrix **ret, struct error *err);
void swap_matrix_free(struct swap_matrix *matrix);
/* As swap_company(), but only marks. */
void swap_matrix_company(const struct swap_matrix *matrix, size_t model, const uint64_t *weights,
			 bool *ret);

/* routing.c: reads groups or the matrix, peers and selectors. */
int swap_read_routing(struct swap_config *config, struct error *err);

/* The model of exactly this id, and of this id or alias. */
struct swap_model *swap_model_by_id(const struct swap_config *config, const char *id);
struct swap_model *swap_model_by_name(const struct swap_config *config, const char *name);

/* docker.c: reads the words after "docker run" into launch, and returns the server's own. */
struct swap_launch;
void swap_read_container(char *const *words, struct swap_launch *launch, struct strv *ret_command);
/* launch.c: a path of llama-swap's own as this host sees it. */
char *swap_context_path(const struct swap_context *context, const char *path);
