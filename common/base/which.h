/* Finding a program as the shell does. */
#pragma once

/* The first executable file of that name on our PATH, allocated; NULL if there is none. */
char *which(const char *name);
