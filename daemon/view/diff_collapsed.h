/* Two profiles as collapsed stacks with two counts on a line, which flamegraph.pl also reads. */
#pragma once

#include <stdio.h>

#include "view/comparison.h"

/*
 * The first count is scaled to what it would be in the second profile's conditions: its sampling
 * rate, and its covered time or total where the basis says so. Returns 0 or a negative errno.
 */
int diff_collapsed_write(const struct comparison *comparison, const struct spelling *spelling,
			 FILE *out);
