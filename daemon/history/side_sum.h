/* Sums the readings and spans of many slots in bounded memory: past its limits it drops detail. */
#pragma once

#include "history/segment.h"
#include "profile/select.h"

struct side_sum {
	const struct selection *selection; /* or NULL */
	uint64_t step_ns; /* readings within it are merged; it grows as need be */
	uint64_t unnamed_ns; /* processes that lived no longer have lost their pids */
	struct profile *sum;
	struct loader part; /* the slots that are not in the sum yet */
};

/* `step_ns` may be 0. */
struct side_sum side_sum_new(const struct selection *selection, uint64_t step_ns);
void side_sum_release(struct side_sum *sum);

void side_sum_add_slot(struct side_sum *sum, const struct segment *segment,
		       const struct slot *slot);
/* Before the segment goes, and before a slot of another is added. */
void side_sum_end_segment(struct side_sum *sum);

/* Gives the sum to the last slot of `into`. */
void side_sum_finish(struct side_sum *sum, struct segment *into);
