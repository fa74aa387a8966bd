/* The file that Python's pstats module reads, with samples in the place of call counts. */
#pragma once

#include <stdio.h>

#include "format/spelling.h"

/* Writes and flushes. Returns 0, or the negative errno of a failed write. */
int pstats_write(const struct profile *profile, const struct spelling *spelling, FILE *out);
