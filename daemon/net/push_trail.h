/*
 * Which slots a push has dealt with. A number alone does not say: a daemon whose clock is behind
 * its numbers, and whose newest files are lost, uses their numbers again. With its time, it does.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Slots whose numbers and times both lie within these. */
struct stretch {
	uint64_t first_slot, last_slot;
	int64_t start_ns, end_ns;
};

#define TRAIL_STRETCHES 32

/* In order of number. As a rule, each is one run of the daemon. Zeroed, it is empty. */
struct trail {
	struct stretch stretches[TRAIL_STRETCHES];
	unsigned count;
};

/* Forgets the numbers from the stretch's first on. When it is full, the oldest two become one. */
void trail_add(struct trail *trail, struct stretch stretch);
bool trail_has(const struct trail *trail, uint64_t slot, int64_t end_ns);
