/* A map from pairs of numbers to numbers, all zero until set. Zeroed, it is empty. */
#pragma once

#include "base/id_map.h"
#include "base/pool.h"

struct pair_map {
	struct pool keys;
	struct id_vector values;
};

static inline void pair_map_release(struct pair_map *map)
{
	pool_release(&map->keys);
	id_vector_release(&map->values);
}

/* The pointer is valid until the next call. */
static inline uint32_t *pair_map_slot(struct pair_map *map, uint64_t a, uint64_t b)
{
	const uint64_t key[] = { a, b };
	return id_map_slot(&map->values, pool_intern(&map->keys, key, sizeof(key)));
}
