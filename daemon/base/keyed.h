/* Objects found by a 64-bit key, which is their first member. Zeroed, the table is empty. */
#pragma once

#include "base/hash.h"
#include "base/vector.h"

struct keyed_table {
	VECTOR_FIELDS(void *);
	struct hash_table index;
};

/* NULL if there is none. */
void *keyed_find(const struct keyed_table *table, uint64_t key);
/* Adds a zeroed object of `size` bytes, under a key that is not in the table. */
void *keyed_add(struct keyed_table *table, uint64_t key, size_t size);
/* Frees the object at a place, and moves the last one there. */
void keyed_remove_at(struct keyed_table *table, size_t place);
/* Frees the objects too. */
void keyed_table_release(struct keyed_table *table);
