/* speedscope's JSON file, holding one sampled profile. */
#pragma once

#include <stdio.h>

#include "format/spelling.h"

/* `title` may be NULL. Writes and flushes. Returns 0, or the negative errno of a failed write. */
int speedscope_write(const struct profile *profile, const struct spelling *spelling,
		     const char *title, FILE *out);
