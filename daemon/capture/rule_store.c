#include "capture/rule_store.h"

#include <string.h>

/* BPF must see it before anything that is written later, and after everything earlier. */
static void publish(__u64 *word, uint64_t value)
{
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void rule_store_init(struct rule_store *store, struct rule_cache *cache, uint64_t rows)
{
	*store = (struct rule_store){ .cache = cache };
	cache->lifetime = rows;
}

void rule_store_release(struct rule_store *store)
{
	hash_table_release(&store->rule_index);
}

/* Ages every block out at once, so that the rules can be numbered afresh. */
static void reset(struct rule_store *store)
{
	publish(&store->cache->written, store->cache->written + store->cache->lifetime + 1);
	hash_table_release(&store->rule_index);
	store->rule_count = 0;
	store->resets++;
}

/* The last place is kept for a rule that says "unsupported", in case one block fills the rest. */
#define NO_ROOM (RULE_CACHE_RULES - 1)

static uint16_t intern_rule(struct rule_store *store, const struct unwind_rule *rule)
{
	struct unwind_rule *rules = store->cache->rules;
	uint64_t hash = hash_bytes(rule, sizeof(*rule));
	hash_for_each_match (id, &store->rule_index, hash)
		if (memcmp(&rules[id], rule, sizeof(*rule)) == 0)
			return id;

	if (store->rule_count == NO_ROOM) {
		rules[NO_ROOM] = (struct unwind_rule){ .kind = UNWIND_UNSUPPORTED };
		return NO_ROOM;
	}
	rules[store->rule_count] = *rule;
	hash_insert(&store->rule_index, hash, store->rule_count);
	return store->rule_count++;
}

/* Returns false if some rule found no room. */
static bool append_rows(struct rule_store *store, const struct unwind_row *rows, size_t count)
{
	struct rule_cache *cache = store->cache;
	uint64_t first = cache->written;
	bool fitted = true;
	publish(&cache->written, first + count);
	for (size_t i = 0; i < count; i++) {
		uint16_t rule = intern_rule(store, &rows[i].rule);
		fitted = fitted && rule != NO_ROOM;
		cache->rows[(first + i) % RULE_CACHE_ROWS] =
			(struct rule_row){ rows[i].offset, rule };
	}
	return fitted;
}

/* The block's own slot, or else the one with the oldest block. Empty slots count as oldest. */
static struct rule_slot *slot_for(struct rule_cache *cache, uint64_t key)
{
	struct rule_slot *set = cache->sets[rule_set(key)];
	struct rule_slot *oldest = set;
	for (struct rule_slot *slot = set; slot < set + RULE_CACHE_WAYS; slot++) {
		if (slot->key == key)
			return slot;
		if (slot->run < oldest->run)
			oldest = slot;
	}
	return oldest;
}

void rule_store_add(struct rule_store *store, uint64_t file_id, uint64_t block,
		    const struct unwind_row *rows, size_t count)
{
	struct rule_cache *cache = store->cache;
	if (!append_rows(store, rows, count)) {
		reset(store);
		append_rows(store, rows, count);
	}

	uint64_t key = rule_key(file_id, block);
	struct rule_slot *slot = slot_for(cache, key);
	store->blocks_displaced += slot->key && slot->key != key;
	publish(&slot->key, 0);
	publish(&slot->run, (cache->written - count) << 16 | count);
	publish(&slot->key, key);
	store->blocks_loaded++;
	store->rows_loaded += count;
}

void rule_store_remove(struct rule_store *store, uint64_t file_id, uint64_t block)
{
	uint64_t key = rule_key(file_id, block);
	struct rule_slot *slot = slot_for(store->cache, key);
	if (slot->key == key) {
		publish(&slot->key, 0);
		publish(&slot->run, 0);
	}
}
