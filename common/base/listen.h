/* Where another process on this machine can be reached. */
#pragma once

#include <sys/types.h>

/*
 * The host, for a URL, of a process that listens on `bound`. For NULL or a wildcard that is
 * loopback or, in a container with a network of its own, the container's address. Allocated; NULL
 * if it cannot be reached from here.
 */
char *listen_host(pid_t pid, const char *bound);
