/*
 * In a directory such as /tmp, another user can take a name before we do, with a directory, a link
 * or a pipe, and so receive what we write there. The kernel's own guards are optional and partial.
 */
#pragma once

#include "base/log.h"

/*
 * -EPERM if the path leads through something that another user may have planted. Root, we and
 * whoever ran sudo are trusted. What does not exist yet passes, so check again after making it.
 */
int refuse_planted(const char *path, struct error *error);
