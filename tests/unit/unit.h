/* Shared by the unit tests. Each test_NAME.c defines add_tests(); main() is in unit.c. */
#pragma once

#include <check.h>
#include <stdint.h>

void add_tests(TCase *tests);

/* SplitMix64, so that property tests repeat exactly. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t z = (*state += 0x9e3779b97f4a7c15);
	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	return random_next(state) % limit;
}
