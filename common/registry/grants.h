/*
 * Who may use a model: an array of {principal_type, principal_id, permission}, as Open WebUI has
 * it from 0.8. Earlier releases' access_control is converted on the way in and out.
 */
#pragma once

#include "registry/registry.h"

/* NULL and null, which mean everyone, included. */
cJSON *grants_from_control(const cJSON *control);
/* The access_control to store for a row: the one it was read with, else one made of its grants. */
cJSON *grants_control_of(const cJSON *row);

/*
 * Reads --grant: "everyone", "admins", "group:NAME" or "like:MODEL", joined by commas. NULL is
 * admins. -ENOLINK means that MODEL has no row.
 */
int grants_parse(const struct registry *reg, const char *prefix, const char *who, cJSON **ret,
		 struct error *err);

/* Adds to grants those of more that it lacks, as new ones. */
void grants_extend(cJSON *grants, const cJSON *more);
bool grants_equal(const cJSON *a, const cJSON *b);
bool grants_are_public(const cJSON *grants);
/* Whether every reader that narrow names, wide names too. */
bool grants_cover(const cJSON *wide, const cJSON *narrow);

/* "everyone", "admins only", "group staff, 2 users" */
char *grants_describe(const struct registry *reg, const cJSON *grants);

static inline const cJSON *row_grants(const struct row *row)
{
	return json_get(row->json, "access_grants");
}
