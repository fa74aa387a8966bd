/*
 * The unwind rules that samples have needed so far, in memory that BPF and the daemon share. The
 * daemon alone writes (capture/rule_store.c); nobody locks.
 *
 * A slot leads from (file, block) to a run of rows in the pool, and a row to one of the distinct
 * rules. The pool is a ring whose positions count up for ever, so the oldest blocks are evicted by
 * being written over, and a reader knows from `written` whether that has happened.
 */
#pragma once

#include "sampler_shared.h"
#include "unwind_rule.h"

#define RULE_CACHE_WAYS 4
#define RULE_CACHE_SETS 2048
#define RULE_CACHE_ROWS (1u << 20)
#define RULE_CACHE_RULES (1u << 14)

struct rule_slot {
	__u64 key; /* 0 while empty or changing */
	__u64 run; /* first position << 16 | count */
};

struct rule_row {
	__u16 offset;
	__u16 rule;
};

struct rule_cache {
	struct rule_slot sets[RULE_CACHE_SETS][RULE_CACHE_WAYS];
	__u64 written; /* moves on before rows or rules are written over */
	__u64 lifetime; /* how far it may move before a row is gone: at most RULE_CACHE_ROWS */
	struct unwind_rule rules[RULE_CACHE_RULES];
	struct rule_row rows[RULE_CACHE_ROWS];
};

static inline __u64 rule_key(__u64 file_id, __u64 block)
{
	return ((file_id + (block << 32) + block) * 0x9e3779b97f4a7c15ull) | 1;
}

static inline __u32 rule_set(__u64 key)
{
	return (key >> 40) & (RULE_CACHE_SETS - 1);
}

/* 0 if the block has no slot. */
static inline __u64 rule_cache_run(const struct rule_cache *cache, __u64 key)
{
	const struct rule_slot *set = cache->sets[rule_set(key)];
	for (int way = 0; way < RULE_CACHE_WAYS; way++) {
		if (SHARED_READ(set[way].key) != key)
			continue;
		arch_order_reads();
		__u64 run = SHARED_READ(set[way].run);
		arch_order_reads();
		return SHARED_READ(set[way].key) == key ? run : 0;
	}
	return 0;
}

/* Copies the rule for an offset in a file. Returns 0 on a miss. */
static inline int rule_cache_find(const struct rule_cache *cache, __u64 file_id, __u64 offset,
				  struct unwind_rule *rule)
{
	__u64 run = rule_cache_run(cache, rule_key(file_id, offset >> UNWIND_BLOCK_BITS));
	if (!run)
		return 0;

	/* The last row at or before the offset. Without branches, which the verifier would pay for.
	 */
	__s64 wanted = offset & (UNWIND_BLOCK_SIZE - 1);
	__u64 at = run >> 16;
	__u64 count = run & 0xffff;
	for (int step = 0; step < UNWIND_BLOCK_BITS && count > 1; step++) {
		__u64 half = count / 2;
		__s64 beyond = wanted - cache->rows[(at + half) & (RULE_CACHE_ROWS - 1)].offset;
		__asm__("" : "+r"(beyond));
		at += half & ~(beyond >> 63);
		count -= half;
	}
	__u32 place = cache->rows[at & (RULE_CACHE_ROWS - 1)].rule & (RULE_CACHE_RULES - 1);
	*rule = cache->rules[place];

	arch_order_reads();
	return SHARED_READ(cache->written) - (run >> 16) <= cache->lifetime;
}
