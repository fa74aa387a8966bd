/* A flame graph as one self-contained SVG file. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "format/spelling.h"
#include "profile/profile.h"

/* Zeroed, these are the defaults. */
struct flamegraph_options {
	const char *title;
	const char *during; /* describes the spans that the profile was cut down to; or NULL */
	unsigned width; /* in pixels; 0 fits the window */
	const char *min_width; /* pixels, or a percentage with %; checked by flamegraph_check() */
	bool reverse; /* merge from the leaf */
	bool inverted; /* an icicle */
};

/* Returns 0, or -EINVAL with the reason. */
int flamegraph_check(const struct flamegraph_options *options, struct error *error);

/* Returns 0, or the negative errno of a failed write. */
int flamegraph_write(const struct profile *profile, const struct spelling *spelling,
		     const struct flamegraph_options *options, FILE *out);

struct comparison;

/* The same for two profiles. A frame is as wide as both sides together, so none vanishes. */
int flamegraph_write_comparison(const struct comparison *comparison,
				const struct spelling *spelling,
				const struct flamegraph_options *options, FILE *out);
