/* CPython's line tables, in the three formats that it has had. */
#pragma once

#include <stdint.h>

#include "base/cursor.h"
#include "base/vector.h"
#include "python_layout.h"

/* A line holds from its instruction up to the next run's. Instructions count in units of 2 bytes.
 */
struct line_run {
	uint32_t instruction;
	uint32_t line; /* 0 if the code has none */
};
DEFINE_VECTOR(line_runs, struct line_run);

/*
 * Replaces `runs`. The table may be damaged or, as `cut` says, lack its end: what it does not
 * describe has no line.
 */
void cpython_lines_decode(enum python_line_format format, struct cursor table, bool cut,
			  uint32_t first_line, struct line_runs *runs);

uint32_t cpython_lines_find(const struct line_runs *runs, uint32_t instruction);
