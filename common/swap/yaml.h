/*
 * A YAML document as llama-swap's parser, Go's yaml.v3, sees it: aliases and merge keys resolved,
 * plain scalars typed, duplicate keys refused. Each node remembers where it is written.
 */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum yaml_kind {
	YAML_NULL,
	YAML_BOOL,
	YAML_INT,
	YAML_FLOAT,
	YAML_STRING,
	YAML_LIST,
	YAML_MAP,
};

/* Lines count from 1, columns from 0. */
struct yaml_place {
	const char *file;
	int line; /* of the key, if the node has one */
	int column;
	int first_line; /* of a scalar's text, which for an alias is at the anchor */
	int last_line;
	size_t tail; /* the bytes of last_line that follow that text */
};

struct yaml {
	enum yaml_kind kind;
	char *key;  /* NULL outside a map */
	char *text; /* a scalar, as Go would print it; "" for the other kinds */
	VEC(struct yaml *) children;
	struct yaml_place place;
	int sequel;	/* in a root: the line from which the file is not read, or 0 */
	bool block;	/* a scalar under | or > */
	bool anchored;	/* it, or something inside it, has an anchor */
	bool inherited; /* it came through a merge key */
	bool typed_key; /* its key is a number, a boolean or null */
};

/*
 * Parses the first document; an empty one is a YAML_NULL. `file` must outlive the result. Fails
 * with -EINVAL, or with -E2BIG if it nests too deeply or its aliases multiply it too much.
 */
int yaml_parse(const char *file, const char *text, struct yaml **ret, struct error *err);
struct yaml *yaml_copy(const struct yaml *node);
/* libyaml has a yaml_free() of its own. */
void yaml_node_free(struct yaml *node);
DEFINE_CLEANUP(struct yaml *, yaml_node_free)

/* Gives a plain scalar its kind, and its text the form in which Go prints that kind. */
void yaml_type_scalar(struct yaml *node);

/* Getters accept NULL and nodes of another kind. A member whose value is null counts as absent. */
struct yaml *yaml_member(const struct yaml *map, const char *key); /* finds null ones too */
struct yaml *yaml_get(const struct yaml *map, const char *key);
/* Follows keys separated by dots. */
struct yaml *yaml_path(const struct yaml *map, const char *path);
const char *yaml_text(const struct yaml *map, const char *key, const char *fallback);
int yaml_int(const struct yaml *map, const char *key, int fallback);
bool yaml_bool(const struct yaml *map, const char *key, bool fallback);
/* Appends the scalars of a list. */
void yaml_strings(const struct yaml *map, const char *key, struct strv *list);

/* 1 or 0 for a scalar that Go would store in a bool, "yes" and "off" among them; else -1. */
int yaml_truth(const struct yaml *node);

static inline size_t yaml_size(const struct yaml *node)
{
	return node ? node->children.n : 0;
}

#define yaml_foreach(child, node)                                           \
	for (struct yaml * child, *const *child##_at = yaml_children(node); \
	     child##_at && (child = *child##_at); child##_at++)
/* The children, with NULL last; NULL if there are none. */
struct yaml *const *yaml_children(const struct yaml *node);
/* Appends a child and takes it over. */
void yaml_add(struct yaml *parent, struct yaml *child);

/* Sets the message "FILE:LINE: …" and yields -EINVAL. */
#define yaml_reject(err, node, ...)      \
	(error_format(err, __VA_ARGS__), \
	 error_wrap(err, -EINVAL, "%s:%d", (node)->place.file, (node)->place.line))
