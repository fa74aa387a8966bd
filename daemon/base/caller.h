/* The user who ran sudo: outputs belong to them, and the COMMAND runs as them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False unless we are root on behalf of someone else. */
bool caller_find(uid_t *uid, gid_t *gid);

/* Becomes the caller for good, with their groups. Does nothing without one. */
int caller_become(void);
