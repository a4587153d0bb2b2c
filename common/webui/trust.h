/*
 * Whether the token may go to a link's host, which whoever sent the link has chosen. Each function
 * returns the reason why not, or NULL.
 */
#pragma once

#include "base/settings.h"

/* Judges the URL as it is written, without the network. */
const char *distrust_address(const char *base, enum origin token_origin);

/* Asks the server what it is and then, on a terminal, the user. */
const char *distrust_server(const char *base);
