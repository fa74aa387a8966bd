/* Copies entries from one segment's tables to another's, dropping detail on the way if asked to. */
#pragma once

#include "history/segment.h"

struct copier {
	struct tables *to;
	const struct tables *from;
	bool drop_identity;
	uint32_t rare_frame; /* in `to` */
	uint32_t *copies[TABLE_COUNT]; /* ids in `to` plus one, or 0 until copied */
};

struct copier copier_between(struct tables *to, const struct tables *from, bool drop_identity);
void copier_release(struct copier *copier);

/*
 * Before anything else is copied, copies the stacks that have weight: `weights` has one for each
 * series in `from`. A stack is cut at the first frame that fewer than `threshold` samples pass
 * through, unless `to` already has that frame there, and ends in MARKER_RARE.
 */
void copier_copy_stacks(struct copier *copier, const struct weight *weights, uint64_t threshold);

/* Only a hint: this series will soon be copied. */
static inline void copier_prefetch_series(const struct copier *copier, uint32_t id)
{
	const uint32_t *entry = tables_entry(copier->from, TABLE_SERIES, id);
	__builtin_prefetch(&copier->copies[TABLE_STACKS][entry[SERIES_STACK]]);
	__builtin_prefetch(&copier->copies[TABLE_LABELS][entry[SERIES_LABELS]]);
}

/* Private. */
#define COPY_IS_CUT (UINT32_C(1) << 31) /* it ends in MARKER_RARE, as do all that go on from it */
uint32_t copier_copy_new(struct copier *copier, enum table table, uint32_t id);

// NOLINTNEXTLINE(misc-no-recursion): no chain is longer than TABLE_MAX_CHAIN.
static inline uint32_t copier_copy(struct copier *copier, enum table table, uint32_t id)
{
	uint32_t *copy = &copier->copies[table][id];
	if (!*copy)
		*copy = copier_copy_new(copier, table, id) + 1;
	return (*copy & ~COPY_IS_CUT) - 1;
}
