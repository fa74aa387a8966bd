/* The reply to `status`, as docs/protocol.md describes it. */
#pragma once

#include "service/daemon.h"

json_t *status_describe(const struct daemon *daemon);
