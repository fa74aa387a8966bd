#include "base/hash.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/alloc.h"

static uint64_t seeds[2] = { 0xa0761d6478bd642f, 0xe7037ed1a0b428db };

/* A fuzzer's runs must repeat. */
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
__attribute__((constructor)) static void seed(void)
{
	/* The kernel gives every process 16 random bytes. */
	memcpy(seeds, (const void *)getauxval(AT_RANDOM), sizeof(seeds));
}
#endif

static uint64_t fold(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_pair(uint64_t a, uint64_t b)
{
	return fold(fold(a ^ seeds[0], b ^ seeds[1]), 0x9e3779b97f4a7c15);
}

static uint64_t load(const char *bytes, size_t size)
{
	uint64_t word = 0;
	memcpy(&word, bytes, size);
	return word;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t state = seeds[1] + size;
	uint64_t words[2];

	for (; size >= sizeof(words); size -= sizeof(words), next += sizeof(words)) {
		memcpy(words, next, sizeof(words));
		state = fold(words[0] ^ seeds[0], words[1] ^ state);
	}
	/* The rest as two pieces that may overlap: a copy of varying size would stall the loads. */
	words[0] = words[1] = 0;
	if (size >= 8) {
		words[0] = load(next, 8);
		words[1] = load(next + size - 8, 8);
	} else if (size >= 4) {
		words[0] = load(next, 4) | load(next + size - 4, 4) << 32;
	} else if (size) {
		words[0] = load(next, 1) | load(next + size / 2, 1) << 8 |
			   load(next + size - 1, 1) << 16;
	}
	return hash_pair(words[0], words[1] ^ (state * 3));
}

static void place(struct hash_table *table, struct hash_slot slot)
{
	uint32_t at = slot.hash & table->mask;
	while (table->slots[at].id_plus_one)
		at = (at + 1) & table->mask;
	table->slots[at] = slot;
}

static void grow(struct hash_table *table)
{
	struct hash_table old = *table;
	table->mask = old.slots ? old.mask * 2 + 1 : 15;
	table->slots = xcalloc((size_t)table->mask + 1, sizeof(*table->slots));
	for (size_t i = 0; old.slots && i <= old.mask; i++)
		if (old.slots[i].id_plus_one)
			place(table, old.slots[i]);
	free(old.slots);
}

void hash_insert(struct hash_table *table, uint64_t hash, uint32_t id)
{
	if (!table->slots || table->count >= table->mask / 4 * 3)
		grow(table);
	place(table, (struct hash_slot){ (uint32_t)hash, id + 1 });
	table->count++;
}

void hash_remove(struct hash_table *table, uint64_t hash, uint32_t id)
{
	if (!table->slots)
		return;
	uint32_t hole = hash & table->mask;
	for (; table->slots[hole].id_plus_one != id + 1; hole = (hole + 1) & table->mask)
		if (!table->slots[hole].id_plus_one)
			return;

	/* Pull back each later slot whose search would now stop at the hole. */
	for (uint32_t at = (hole + 1) & table->mask; table->slots[at].id_plus_one;
	     at = (at + 1) & table->mask) {
		if (((at - table->slots[at].hash) & table->mask) >= ((at - hole) & table->mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole] = (struct hash_slot){};
	table->count--;
}

void hash_table_release(struct hash_table *table)
{
	free(table->slots);
	*table = (struct hash_table){};
}
