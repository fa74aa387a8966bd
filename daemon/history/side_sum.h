/* Sums the readings and spans of many slots in bounded memory: past its limits it drops detail. */
#pragma once

#include "base/clock.h"
#include "history/range.h"
#include "history/segment.h"
#include "profile/select.h"

/* A reading lies in the slot where it ends, and begins no earlier than this in the same file. */
#define LONGEST_READING_NS (61 * NS_PER_SECOND)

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

/* Readings are cut to `edges`. A slot that is not `inside` them gives only its readings. */
void side_sum_add_slot(struct side_sum *sum, const struct segment *segment, const struct slot *slot,
		       struct time_range edges, bool inside);
/* Before the segment goes, and before a slot of another is added. */
void side_sum_end_segment(struct side_sum *sum);

/* Gives the sum to the last slot of `into`. */
void side_sum_finish(struct side_sum *sum, struct segment *into);
