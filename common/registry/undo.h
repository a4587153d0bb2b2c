/*
 * Undo files: every change of an apply, saved before the first is made. One whose apply never
 * finished is continued by the next apply, so that a single undo still leads back to the start.
 */
#pragma once

#include "registry/change.h"

struct undo {
	char *path;
	char *webui;   /* the store's name */
	bool finished; /* every change was made */
	struct changes changes;
	struct strv claimed; /* ids that only this apply took for llama-swap's */
};

/* Leaves ret empty, its path NULL, if that Open WebUI has nothing to undo. */
int undo_load_latest(const char *dir, const char *webui, struct undo *ret, struct error *err);
int undo_load(const char *path, struct undo *ret, struct error *err);
int undo_parse(const char *text, size_t len, struct undo *ret, struct error *err);

/* Saves the changes, on disk for certain, in a new file or after those of an unfinished one. */
int undo_start(const char *dir, const char *webui, const struct changes *changes,
	       const struct strv *claimed, struct undo *ret, struct error *err);
int undo_finish(struct undo *undo, struct error *err);
/* Renames a file in dir, so that the one before it becomes the latest. Others stay as they are. */
int undo_spend(struct undo *undo, const char *dir, struct error *err);

void undo_done(struct undo *undo);
