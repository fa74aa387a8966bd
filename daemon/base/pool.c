#include "base/pool.h"

#define BATCH 32

void pool_release(struct pool *pool)
{
	buffer_release(&pool->bytes);
	u64_vector_release(&pool->ends);
	hash_table_release(&pool->index);
}

static uint32_t find(const struct pool *pool, uint64_t hash, const void *bytes, size_t size)
{
	hash_for_each_match (id, &pool->index, hash) {
		size_t stored_size;
		const void *stored = pool_get(pool, id, &stored_size);
		if (stored_size == size && (!size || memcmp(stored, bytes, size) == 0))
			return id;
	}
	return POOL_ABSENT;
}

uint32_t pool_find(const struct pool *pool, const void *bytes, size_t size)
{
	return find(pool, hash_bytes(bytes, size), bytes, size);
}

static uint32_t intern(struct pool *pool, uint64_t hash, const void *bytes, size_t size)
{
	uint32_t id = find(pool, hash, bytes, size);
	if (id != POOL_ABSENT)
		return id;

	size_t offset = (uintptr_t)bytes - (uintptr_t)pool->bytes.items;
	bool is_own = offset < pool->bytes.count;
	char *copy = vector_extend(&pool->bytes, size + pool->padding);
	if (size)
		memcpy(copy, is_own ? pool->bytes.items + offset : bytes, size);
	memset(copy + size, 0, pool->padding);

	id = pool->ends.count;
	vector_push(&pool->ends, pool->bytes.count);
	hash_insert(&pool->index, hash, id);
	return id;
}

uint32_t pool_intern(struct pool *pool, const void *bytes, size_t size)
{
	return intern(pool, hash_bytes(bytes, size), bytes, size);
}

/* A look-up is three loads that wait for each other. Those of different entries can overlap. */
static void prefetch(const struct pool *pool, const uint64_t *hashes, size_t count)
{
	uint32_t likely[BATCH];
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&pool->index.slots[hashes[i] & pool->index.mask]);
	for (size_t i = 0; i < count; i++) {
		uint32_t step = 0;
		likely[i] = 0;
		hash_next(&pool->index, hashes[i], &step, &likely[i]);
		__builtin_prefetch(&pool->ends.items[likely[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		size_t size;
		const char *bytes = pool_get(pool, likely[i], &size);
		__builtin_prefetch(bytes);
		__builtin_prefetch(bytes + size);
	}
}

void pool_intern_all(struct pool *pool, const struct span *entries, size_t count, uint32_t *ids)
{
	for (size_t done = 0; done < count; done += BATCH) {
		const struct span *batch = entries + done;
		size_t size = count - done < BATCH ? count - done : BATCH;
		uint64_t hashes[BATCH];
		for (size_t i = 0; i < size; i++)
			hashes[i] = hash_bytes(batch[i].text, batch[i].length);
		if (pool_count(pool))
			prefetch(pool, hashes, size);
		for (size_t i = 0; i < size; i++)
			ids[done + i] = intern(pool, hashes[i], batch[i].text, batch[i].length);
	}
}

size_t pool_memory(const struct pool *pool)
{
	return pool->bytes.count + pool->ends.count * sizeof(*pool->ends.items) +
	       ((size_t)pool->index.mask + 1) * sizeof(*pool->index.slots);
}
