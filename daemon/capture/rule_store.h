/* The writing side of the rule cache, which include/rule_cache.h describes. */
#pragma once

#include "base/hash.h"
#include "rule_cache.h"

struct rule_store {
	struct rule_cache *cache;
	struct hash_table rule_index;
	uint32_t rule_count;
	uint64_t blocks_loaded, rows_loaded, blocks_displaced, resets;
};

/* `cache` is zeroed, and will hold the last `rows` rows: at most RULE_CACHE_ROWS. */
void rule_store_init(struct rule_store *store, struct rule_cache *cache, uint64_t rows);
void rule_store_release(struct rule_store *store);

/* `rows` is not empty, starts at offset 0, and rises within the block. */
void rule_store_add(struct rule_store *store, uint64_t file_id, uint64_t block,
		    const struct unwind_row *rows, size_t count);
void rule_store_remove(struct rule_store *store, uint64_t file_id, uint64_t block);
