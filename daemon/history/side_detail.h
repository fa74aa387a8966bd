/* Ways to make a profile's readings and spans fewer. Times used, counts, means and peaks stay. */
#pragma once

#include "profile/profile.h"

/* How many of a slot's spans the history keeps one by one. */
#define SLOT_MAX_SPANS 1000

void sides_clear(struct profile *profile);

/* Tallies all spans but the first `kept`. A tally does not tell threads apart. */
void spans_tally_rest(struct profile *profile, size_t kept);
/* Takes the pid from the tallies. */
void tallies_drop_identity(struct profile *profile);

/*
 * Cuts the readings from place `first` on to a range, whose ends may be INT64_MIN and INT64_MAX,
 * and their times used in proportion. What overlaps an end by mere milliseconds goes by its middle.
 */
void readings_cut(struct profile *profile, size_t first, int64_t since_ns, int64_t until_ns);

/* Makes one reading of those of a series that start within one step. Gives the count of series. */
size_t readings_merge(struct profile *profile, uint64_t step_ns);
/*
 * Takes the pid from processes whose readings last no longer than this in all. Once they are
 * merged, a level is the mean of one such process, and its peak that of the largest.
 */
void readings_drop_identity(struct profile *profile, uint64_t longest_ns);
