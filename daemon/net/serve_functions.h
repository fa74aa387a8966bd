/* The web page's function table: every function and every call between two, as JSON. */
#pragma once

#include <stdio.h>

#include "view/comparison.h"

/* Of `comparison`, or if that is NULL, of `profile`. page/api.js describes the result. */
void functions_write(const struct profile *profile, const struct comparison *comparison,
		     const struct spelling *spelling, FILE *out);
