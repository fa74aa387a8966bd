/* The ticks of one window that were counted for a thread, but given no stack. */
#pragma once

#include "profile/profile.h"

/* Zeroed, it is empty. */
struct stackless {
	struct id_vector counts; /* for each label set */
};
void stackless_release(struct stackless *stackless);

void stackless_add(struct stackless *stackless, uint32_t labels, uint32_t samples);

/*
 * Shares each label set's ticks out among its stacks, in proportion, so that totals are exact and
 * the shape is that of a lower rate. Gives how many that was. What stays in `counts` had no stack.
 */
uint64_t stackless_share_out(struct stackless *stackless, struct profile *profile);
