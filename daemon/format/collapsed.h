/* Collapsed stacks: `comm;outermost;...;innermost COUNT` on each line. */
#pragma once

#include <stdio.h>

#include "format/source.h"
#include "format/spelling.h"

/* Writes sorted lines and flushes. Returns 0, or the negative errno of a failed write. */
int collapsed_write(const struct profile *profile, const struct spelling *spelling, FILE *out);

/* Some tools start each line with the process's name, and some do not. */
enum first_frame { FIRST_FRAME_GUESS, FIRST_FRAME_COMM, FIRST_FRAME_FUNCTION };

/* What the user should hear about a file that was read. */
struct collapsed_notes {
	uint64_t skipped_lines, first_skipped_line;
	bool differential; /* the values are before/count and after/count, not samples/count */
};

enum { DIFFERENTIAL_BEFORE, DIFFERENTIAL_AFTER, DIFFERENTIAL_COLUMNS };

/* Reads UTF-8 text. Returns 0, or a negative errno with the reason. */
int collapsed_read(struct source *source, enum first_frame first_frame, struct profile **out,
		   struct collapsed_notes *notes, struct error *error);
