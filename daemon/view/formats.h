/* The table of output formats. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "format/spelling.h"
#include "view/flamegraph.h"

struct format {
	const char *name;
	const char *extensions[3]; /* the usual one first; ended by NULL */
	bool binary; /* not for a terminal */
	bool lossless;
	/* Writes and flushes. Returns 0, or the negative errno of a failed write. */
	int (*write)(const struct profile *profile, const struct spelling *spelling,
		     const struct flamegraph_options *flamegraph, FILE *out);
};

/* NULL if there is none. */
const struct format *format_at(size_t index);
const struct format *format_named(const char *name);
const struct format *format_for_path(const char *path);

/* Appends `svg (.svg), folded (.folded, .collapsed), ...`, for messages. */
void formats_describe(struct buffer *text);
