/* A set of byte strings, numbered from 0 in the order they were added. Zeroed, it is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/hash.h"

#define POOL_ABSENT UINT32_MAX

struct span {
	const char *text;
	size_t length;
};

struct pool {
	struct buffer bytes;
	struct u64_vector ends;
	struct hash_table index;
	uint32_t padding; /* NULs stored after each entry: 1 makes them C strings */
};

/* A pool whose entries can be read with pool_text(). */
#define TEXT_POOL ((struct pool){ .padding = 1 })

void pool_release(struct pool *pool);

/* The entry's number, or POOL_ABSENT. */
uint32_t pool_find(const struct pool *pool, const void *bytes, size_t size);
/* Adds the entry if it is absent. `bytes` may point into the pool. */
uint32_t pool_intern(struct pool *pool, const void *bytes, size_t size);
/* The same for many at once, which is much faster once the pool outgrows the processor's cache. The
 * entries must lie outside the pool. */
void pool_intern_all(struct pool *pool, const struct span *entries, size_t count, uint32_t *ids);
size_t pool_memory(const struct pool *pool);

static inline size_t pool_count(const struct pool *pool)
{
	return pool->ends.count;
}

/* Valid until the pool next grows. Entries are packed, so they are as aligned as their sizes. */
static inline const void *pool_get(const struct pool *pool, uint32_t id, size_t *size)
{
	size_t start = id ? pool->ends.items[id - 1] : 0;
	*size = pool->ends.items[id] - start - pool->padding;
	return pool->bytes.items + start;
}

static inline const char *pool_text(const struct pool *pool, uint32_t id)
{
	size_t size;
	return pool_get(pool, id, &size);
}
