/* How the caps on what can grow follow the daemon's `max-memory`. */
#pragma once

#include <stdint.h>

#define DEFAULT_MAX_MEMORY (UINT64_C(512) << 20)
#define LEAST_MAX_MEMORY (UINT64_C(64) << 20)

/* A cap holds as it stands from the default upwards, and where `max_memory` is 0 for no budget. */
static inline uint64_t cap_within(uint64_t max_memory, uint64_t cap)
{
	return max_memory && max_memory < DEFAULT_MAX_MEMORY ? cap * max_memory / DEFAULT_MAX_MEMORY
							     : cap;
}

/* Between two savings. The rest is for the caches, and the copies that saving and exports make. */
static inline uint64_t new_stacks_within(uint64_t max_memory)
{
	return max_memory / 12;
}
