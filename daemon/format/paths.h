/* A profile as lines of spelt names: rows that read the same are added up, and sorted. */
#pragma once

#include "format/spelling.h"

struct paths {
	struct speller speller; /* has the names */
	struct pool lines; /* arrays of names */
	VECTOR(int64_t) weights; /* of each line */
	struct id_vector order; /* the lines, sorted by their names */
};

/*
 * `AUTO(paths) paths = paths_of(profile, value, spelling, NULL);`
 * `tidy`, if given, may change bytes of each name before lines are compared.
 */
struct paths paths_of(const struct profile *profile, unsigned value,
		      const struct spelling *spelling, void (*tidy)(struct buffer *name));
void paths_release(struct paths *paths);

static inline const uint32_t *paths_line(const struct paths *paths, uint32_t line, size_t *count)
{
	const uint32_t *names = pool_get(&paths->lines, line, count);
	*count /= sizeof(*names);
	return names;
}

/* Appends a value as a decimal number, without trailing zeros after the point. */
void spell_value(int64_t value, unsigned decimals, struct buffer *text);
