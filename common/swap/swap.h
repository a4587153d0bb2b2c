/*
 * The llama-swap that a run is about: the one that the settings name, completed by what can be
 * discovered. Nothing here touches the network, and no address is ever guessed.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "swap/api.h"
#include "swap/config.h"

struct settings;

/* A llama-swap on this machine: a running process, or failing that the unit that would start it. */
struct swap_service {
	pid_t pid; /* 0 if it is not running */
	struct swap_context context;
	char *url;  /* from -listen, on loopback where it listens everywhere; or NULL */
	char *unit; /* "llama-swap.service", or NULL */
	bool user_unit;
	char *config_name; /* -config as written, if its working folder is closed to us */
};

/*
 * Finds this machine's llama-swap. With the settings config, swap-url or unit, only one that
 * matches them all is taken, so that saved evidence is never mixed with a live service's. Fails
 * with -ESRCH if there is none, and -ENOTUNIQ if there are several.
 */
int swap_discover(const struct settings *settings, struct swap_service *ret, struct error *err);
void swap_service_done(struct swap_service *service);

struct swap {
	struct swap_service service; /* zeroed if none was discovered, and then: */
	int service_status;	     /* as swap_discover() */
	struct swap_config *config;  /* or NULL, and then: */
	int config_status;	     /* as swap_config_load(), or -ESRCH: no file to try */
	struct error config_error;
	struct swap_api api;	/* its url is NULL if unknown, and then: */
	struct error api_error; /* why, and what to do */
};

/*
 * Discovers, loads the config and picks the API key: the setting's, else the config's first if the
 * URL is this machine's. Fails only on an unusable setting; each missing part has its own error.
 */
int swap_open(const struct settings *settings, struct swap *ret, struct error *err);
void swap_done(struct swap *swap);
