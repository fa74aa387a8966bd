/* Sums slots from many segments in bounded memory: past its limit it drops detail, never totals. */
#pragma once

#include "history/segment.h"
#include "profile/select.h"

struct last_series {
	uint32_t labels, series;
};

struct tally {
	struct segment *sum; /* has the tables, and no slot until tally_finish() */
	VECTOR(struct weight) weights; /* one for each series */
	VECTOR(struct last_series) last_series; /* for each stack, which spares most searches */
	unsigned limit; /* of series */
	bool dropped_identity;
	uint64_t rare_below; /* samples; 0 while every stack is kept */
};

struct tally tally_new(unsigned limit);
void tally_release(struct tally *tally);

/* `weights` has one for each series in `from`, and loses those that `selection` leaves out. */
void tally_add(struct tally *tally, const struct tables *from, struct weight *weights,
	       const struct selection *selection);

/* The sum as a segment with one slot like `slot`. The caller owns it. */
struct segment *tally_finish(struct tally *tally, const struct slot *slot, struct cursor notes);
