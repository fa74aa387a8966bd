/* Who may use the control socket: root, whoever runs the daemon, and one group. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/log.h"

#define DEFAULT_SOCKET_GROUP "flamed"

struct access {
	char group_name[64];
	bool has_group;
	gid_t group;
};

/* A name or a number. NULL is the default group, which need not exist. */
int access_for_group(const char *group, struct access *access, struct error *error);

/* Judges by what the kernel recorded when the peer connected. */
bool access_allows(const struct access *access, int socket_fd);
