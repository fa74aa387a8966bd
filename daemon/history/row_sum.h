/* Sums the rows of a query's slots, on another CPU while the query reads on. */
#pragma once

#include "base/errand.h"
#include "history/no_match.h"
#include "history/query.h"
#include "history/tally.h"

/* A smaller segment is not worth a thread. */
#define ROW_SUM_LEAST_ERRAND_BYTES (64 << 10)

DEFINE_VECTOR(slot_list, const struct slot *);

/* Set the first two members. It must not move, and is read only after row_sum_wait(). */
struct row_sum {
	const struct history_query *query; /* its activity, if it has one, gets the rows */
	struct tally tally;
	struct no_match no_match;

	/* Private. */
	struct errand errand;
	const struct segment *segment;
	struct slot_list slots;
};
void row_sum_release(struct row_sum *sum);

/* Waits for the segment before. This one must last until the next wait. Takes `slots` over. */
void row_sum_add(struct row_sum *sum, const struct segment *segment, struct slot_list *slots);
void row_sum_wait(struct row_sum *sum);

/* Whether the selection has found nothing, and `no_match` should say why. */
bool row_sum_may_be_mistyped(const struct row_sum *sum);
