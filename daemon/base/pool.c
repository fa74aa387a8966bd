#include "base/pool.h"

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

uint32_t pool_intern(struct pool *pool, const void *bytes, size_t size)
{
	uint64_t hash = hash_bytes(bytes, size);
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

size_t pool_memory(const struct pool *pool)
{
	return pool->bytes.count + pool->ends.count * sizeof(*pool->ends.items) +
	       ((size_t)pool->index.mask + 1) * sizeof(*pool->index.slots);
}
