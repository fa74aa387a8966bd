/* A timeline in the Trace Event format, which Perfetto and chrome://tracing open. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* Writes the spans, events and readings. Returns 0, or the negative errno of a failed write. */
int trace_write(const struct profile *profile, FILE *out);
