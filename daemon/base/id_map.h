/* An id_vector used as a map from small ids to numbers, all zero until set. */
#pragma once

#include "base/vector.h"

/* Grows the map as needed. The pointer is valid until it next grows. */
static inline uint32_t *id_map_slot(struct id_vector *map, uint32_t id)
{
	if (id >= map->count) {
		size_t added = (size_t)id + 1 - map->count;
		memset(vector_extend(map, added), 0, added * sizeof(*map->items));
	}
	return &map->items[id];
}
