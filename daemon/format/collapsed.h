/* Collapsed stacks: `comm;outermost;...;innermost COUNT` on each line. */
#pragma once

#include <stdio.h>

#include "format/spelling.h"

/* Writes sorted lines and flushes. Returns 0, or the negative errno of a failed write. */
int collapsed_write(const struct profile *profile, const struct spelling *spelling, FILE *out);
