/* What the tests of llama-swap's config share. */
#pragma once

#include "test.h"

#include "swap/config.h"

#define AUTOCONFIG CLEANUP(swap_config_freep) struct swap_config *

static inline int try_parse(const char *text, struct swap_config **ret, struct error *err)
{
	CLEANUP(swap_context_done) struct swap_context context = {.config = xstrdup("c.yaml")};

	strv_split(&context.env, "ROOT=/srv/my models;TOKEN=from-the-env;PATH=/bin", ";");
	return swap_config_parse(&context, text, ret, err);
}

static inline struct swap_config *parse(const char *text)
{
	struct swap_config *config = NULL;
	struct error err;

	if (try_parse(text, &config, &err) < 0)
		fail_msg("%s", err.message);
	return config;
}
