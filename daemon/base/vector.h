/* The one growable array. A zeroed vector is empty; growing it moves its items. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define VECTOR_FIELDS(type)                                                                        \
	type *items;                                                                               \
	size_t count, capacity

/* For a member of a struct that frees `items` itself. */
#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		VECTOR_FIELDS(type);                                                               \
	}

/* Defines `struct name`, which can be passed around and held by AUTO(name). */
#define DEFINE_VECTOR(name, type)                                                                  \
	struct name {                                                                              \
		VECTOR_FIELDS(type);                                                               \
	};                                                                                         \
	static inline __attribute__((unused)) void name##_release(struct name *vector)             \
	{                                                                                          \
		free(vector->items);                                                               \
		*vector = (struct name){};                                                         \
	}                                                                                          \
	struct name

static inline void *vector_grown(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	size_t grown = *capacity + *capacity / 2 + 8;
	*capacity = needed > grown ? needed : grown;
	return xrealloc(items, *capacity, item_size);
}

/* Makes room for `total` items. */
#define vector_reserve(v, total)                                                                   \
	((void)((v)->items = vector_grown((v)->items, &(v)->capacity, total,                       \
					  sizeof(typeof(*(v)->items)))))

/* Adds `n` uninitialised items and gives the first. */
#define vector_extend(v, n)                                                                        \
	({                                                                                         \
		size_t added_ = (n);                                                               \
		vector_reserve(v, (v)->count + added_);                                            \
		(v)->count += added_;                                                              \
		(v)->items + (v)->count - added_;                                                  \
	})

#define vector_push(v, ...)                                                                        \
	do {                                                                                       \
		typeof(*(v)->items) pushed_ = __VA_ARGS__;                                         \
		*vector_extend(v, 1) = pushed_;                                                    \
	} while (0)

#define vector_for_each(item, v)                                                                   \
	for (typeof(*(v)->items) *item = (v)->items; (item) && (item) < (v)->items + (v)->count;   \
	     (item)++)

#define vector_sort(v, compare)                                                                    \
	((v)->count ? qsort((v)->items, (v)->count, sizeof(*(v)->items), compare) : (void)0)

/* For a function that compares: below zero if `a` is less, above if it is greater. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

DEFINE_VECTOR(id_vector, uint32_t);
DEFINE_VECTOR(u64_vector, uint64_t);
