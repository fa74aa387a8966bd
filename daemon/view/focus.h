/* --focus and --ignore: keeping samples by what their stacks hold. */
#pragma once

#include "view/pattern.h"

struct focus {
	struct pattern wanted; /* if given, a stack needs a frame that matches */
	struct pattern ignored; /* a stack with a frame that matches goes */
};
void focus_release(struct focus *focus);

/*
 * Replaces `*profile` with the samples that pass, unless neither pattern was given. A pattern that
 * matches no frame at all is tried on the comms, which head the stacks in a flame graph.
 */
void focus_apply(const struct focus *focus, const struct spelling *spelling,
		 struct profile **profile);
