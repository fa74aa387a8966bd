/* Hash functions, and the one hash table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Seeded afresh in each process, so that no input can be made to collide: never store a hash. */
uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t hash_pair(uint64_t a, uint64_t b);

/*
 * A table from a hash to a 32-bit id, which is usually a place in the caller's vector. The caller
 * keeps the keys, and tells apart the candidates that share a hash:
 *
 *	hash_for_each_match (id, &table, hash)
 *		if (equal(&items[id], key))
 *			return id;
 *	hash_insert(&table, hash, new_id);
 *
 * A zeroed table is empty.
 */
struct hash_table {
	struct hash_slot {
		uint32_t hash;
		uint32_t id_plus_one;
	} * slots;
	uint32_t mask, count;
};

void hash_insert(struct hash_table *table, uint64_t hash, uint32_t id);
void hash_remove(struct hash_table *table, uint64_t hash, uint32_t id);
void hash_table_release(struct hash_table *table);

static inline bool hash_next(const struct hash_table *table, uint32_t hash, uint32_t *step,
			     uint32_t *id)
{
	while (table->slots) {
		const struct hash_slot *slot = &table->slots[(hash + (*step)++) & table->mask];
		if (!slot->id_plus_one)
			break;
		if (slot->hash == hash) {
			*id = slot->id_plus_one - 1;
			return true;
		}
	}
	return false;
}

#define hash_for_each_match(id, table, hash)                                                       \
	for (uint32_t id##_step = 0, id; hash_next(table, (uint32_t)(hash), &id##_step, &(id));)
