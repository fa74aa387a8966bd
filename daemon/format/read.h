/* Reads a profile of any format that we know, telling the format by its content. */
#pragma once

#include "format/collapsed.h"

/*
 * Returns 0, or a negative errno with a reason that starts "it is ..." or names a line. `notes`
 * is zeroed for a pprof file.
 */
int profile_read(struct source *source, enum first_frame first_frame, struct profile **out,
		 struct collapsed_notes *notes, struct error *error);
