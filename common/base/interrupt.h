/* Ctrl-C as a request to stop, for programs that have something to print or tidy first. */
#pragma once

#include <stdbool.h>

/*
 * From now on SIGINT, SIGTERM and SIGHUP only set a flag and make system calls return EINTR.
 * The same signal a second time ends the program.
 */
void interrupt_catch(void);
bool interrupted(void);
/* Forgets the request, so that the tidying itself is not cut short. */
void interrupt_clear(void);
