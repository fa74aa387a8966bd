/* The weight of each source line of some functions. */
#pragma once

#include "view/stack_list.h"

struct line_weight {
	uint32_t line; /* 0 collects the samples whose line is unknown */
	int64_t self, total;
};

struct function_lines {
	uint32_t function; /* the first of the profile's that has this name and file */
	int64_t self, total;
	VECTOR(struct line_weight) lines; /* in order */
};

struct line_table {
	VECTOR(struct function_lines) functions; /* heaviest first, by total */
};

/* `chosen` has a flag for each of the profile's frames. Recursion counts once. */
void line_table_build(struct line_table *table, const struct profile *profile, unsigned value,
		      const bool *chosen);
void line_table_release(struct line_table *table);
