/* Adding profiles together, and keeping a part of one. */
#pragma once

#include "profile/profile.h"
#include "profile/select.h"

/* Which rows are kept, and in what detail. Zeroed or NULL, everything. */
struct row_filter {
	const struct selection *selection;
	int64_t since_ns, until_ns; /* half-open; 0 is no bound; a row without a time passes */
	const char *const *dropped_labels; /* keys, ended by NULL; dropped after selecting */
	bool drop_times; /* and only tally spans */
};

/*
 * Adds the rows, spans and readings of `from` that pass the filter, and its counters and covered
 * time, and widens the time range. A profile without value types, as from profile_new(), takes
 * those of `from`. Otherwise it keeps the value types that both have, and if there is none, nothing
 * changes and the result is -EINVAL. With different periods, CPU time is shown instead of samples.
 * -ERANGE if scaling to the same decimals overflows. `error` may be NULL.
 */
int profile_merge(struct profile *into, const struct profile *from, const struct row_filter *filter,
		  struct error *error);

/* A new profile. Time bounds narrow its range, and its covered time in proportion. */
struct profile *profile_filter(const struct profile *from, const struct row_filter *filter);

/* A new profile with the value types, times and counters of `from`. */
struct profile *profile_new_with_header(const struct profile *from);
/* The same with its spans and readings too: all but its rows. */
struct profile *profile_new_like(const struct profile *from);

bool profile_labels_match(const struct profile *profile, uint32_t labels,
			  const struct selection *selection);
