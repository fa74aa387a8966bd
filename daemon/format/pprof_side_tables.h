/* Spans and readings in the extension of a pprof file, as docs/flamed.proto defines them. */
#pragma once

#include "format/pprof_reader.h"

/* Gives the place in the file's string table for a string of the profile. */
typedef uint32_t pprof_string_number(uint32_t string, void *context);

void pprof_add_side_tables(const struct profile *profile, pprof_string_number *string_number,
			   void *context, struct buffer *extension);

/* Returns 0, or a negative errno with the reason in `reader->error`. */
int pprof_read_side_tables(struct pprof_reader *reader);
