/* Cutting collapsed text into lines, and a line into its stack and counts. */
#pragma once

#include "base/pool.h"
#include "format/collapsed_count.h"
#include "format/source.h"

struct line_reader {
	struct source *source;
	char terminator;
	uint64_t number; /* of the last line given */
	bool unterminated; /* the last line given had no line end */
};

/* Looks at the source's window to learn how lines end. */
struct line_reader line_reader_for(struct source *source);

/* Returns 1 and a line that is valid until the next call, 0 at the end, or a negative errno. */
int line_read(struct line_reader *reader, struct span *line, struct error *error);

/* Takes padding and byte order marks off a line. False if it is blank or a comment. */
bool line_trim(struct span *line);

/* Takes a count, and the blanks before it, off the end. False if there is none. */
bool line_take_count(struct span *line, struct collapsed_count *count);

/* The length of the first frame of a stack. */
size_t line_frame_length(struct span stack);
