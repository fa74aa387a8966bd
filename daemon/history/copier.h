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

uint32_t copier_copy(struct copier *copier, enum table table, uint32_t id);
