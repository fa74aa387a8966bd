/* The part of a profile that lies inside some of its spans. */
#pragma once

#include "profile/span_tree.h"

enum during_scope {
	DURING_THREAD, /* the one that began the span */
	DURING_PROCESS,
};

/*
 * A new profile with those whole spans, what is nested in them, the samples taken meanwhile, and
 * all readings. Samples without a time are left out.
 */
struct profile *profile_during(const struct span_tree *tree, const struct id_vector *spans,
			       enum during_scope scope);
