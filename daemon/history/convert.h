/* Between segments and the profile model. Frames keep their function and line, not their address.
 */
#pragma once

#include "history/segment.h"
#include "profile/profile.h"

/* Adds a CPU profile as one slot, with the profile's times, period, counters and side tables. */
void segment_add_profile(struct segment *segment, const struct profile *profile, uint64_t number);

/* The sum of all slots. */
struct profile *segment_to_profile(const struct segment *segment);

void counters_to_notes(const struct profile *profile, struct buffer *notes);
void counters_from_notes(struct cursor notes, struct profile *profile);
