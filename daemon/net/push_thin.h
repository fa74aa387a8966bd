/*
 * Thinning by sampling again. A fleet's store adds up thousands of profiles, so thinning must not
 * be biased against code that is rare in each: cutting off rare frames would hide it everywhere.
 */
#pragma once

#include "net/push_series.h"

/*
 * Keeps the rows with `step` samples or more, and of the rest a whole stack for every `step`
 * samples, in the order of the call tree. So every node of the tree is off by under two steps,
 * and is right on average over `chance`, which is in [0, 1).
 *
 * Totals stay exact for each series, comm and outermost marker. But a comm with under a sixteenth
 * of a step is not worth a stack and becomes `comm;[rare]`, or under a 256th just `[rare]`.
 */
void thin_rows(struct profile *profile, const struct series_rows *rows, double step, double chance,
	       struct series_rows *thinned);
