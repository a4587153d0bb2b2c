/* The forms in which llama-server answers. Each reads one JSON value and says what it means. */
#pragma once

#include "base/json.h"

/* What one event, or one whole answer that was not streamed, holds. Pointers are into its JSON. */
struct meaning {
	const char *form;    /* NULL if it belongs to none */
	const char *content; /* a piece of the answer; of several, one that is not blank */
	const char *reasoning;
	bool tool_call;
	bool result; /* an answer that is no text: embeddings, ranks */
	const char *finish_reason;
	bool last; /* the form's end marker */
	const cJSON *usage;
	const cJSON *error; /* the value that holds or is the message */
};

/* type is the event's, or NULL for a whole answer. */
struct meaning form_read(const cJSON *value, const char *type);

bool is_blank(const char *text);
