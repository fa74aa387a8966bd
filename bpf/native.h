/* Unwinds the user stack as far as the rule cache allows. */
#pragma once

#include "mappings.h"
#include "rule_cache.h"
#include "task_memory.h"
#include "unwinder.h"

struct rule_cache rule_cache = {};

/* No window starts here. */
#define NO_WINDOW 1

/* Reads the window around an address. Returns 0 if it cannot. */
__noinline int fill_window(struct unwind_memory *memory, __u64 address)
{
	if (!memory)
		return 0;
	__u64 which = address / STACK_WINDOW_SIZE % 2;
	__u64 start = address - address % STACK_WINDOW_SIZE;
	bool failed = read_user(memory->words[which], STACK_WINDOW_SIZE, start);
	memory->addresses[which] = failed ? NO_WINDOW : start;
	return !failed;
}

UNWIND_INLINE int unwind_read(struct unwind_memory *memory, __u64 address, __u64 *word)
{
	__u64 which = address / STACK_WINDOW_SIZE % 2;
	if (address % 8 || (memory->addresses[which] != address - address % STACK_WINDOW_SIZE &&
			    !fill_window(memory, address)))
		return 0;
	*word = memory->words[which][address % STACK_WINDOW_SIZE / 8];
	return 1;
}

/*
 * The rules of recent return addresses, each as a hash whose low bits are a place in `rules`.
 * Between ticks the processor's caches go cold, and this takes one load where a search takes five.
 */
#define RECENT_RETURNS (1 << 14)
static __u64 recent_returns[RECENT_RETURNS];

__noinline int find_rule(struct sample_scratch *scratch, __u64 file_id, __u64 offset)
{
	if (!scratch)
		return 0;
	if (scratch->state.interrupted)
		return rule_cache_find(&rule_cache, file_id, offset, &scratch->rule) != 0;

	__u64 generation = SHARED_READ(rule_cache.generation);
	arch_order_reads();
	__u64 hash = mix(file_id + (generation << 40), offset);
	__u64 *recent = &recent_returns[hash % RECENT_RETURNS];
	hash = (hash | 1ull << 63) & ~(__u64)(RULE_CACHE_RULES - 1);
	__u64 place = SHARED_READ(*recent) ^ hash;
	OPAQUE(place);
	if (place < RULE_CACHE_RULES) {
		scratch->rule = rule_cache.rules[place];
		arch_order_reads();
		return SHARED_READ(rule_cache.generation) == generation;
	}

	place = rule_cache_find(&rule_cache, file_id, offset, &scratch->rule);
	if (place)
		*recent = hash | (place - 1);
	return place != 0;
}

__noinline int follow_rule(struct sample_scratch *scratch)
{
	if (!scratch)
		return CUT_MEMORY;
	return unwind_step(&scratch->state, &scratch->rule, &scratch->memory);
}

static __always_inline enum stack_end add_frame(struct sample_scratch *scratch, __u64 depth)
{
	struct unwind_state *state = &scratch->state;
	__u64 address = unwind_address(state);
	/* Most frames are in the same file as the one before. */
	int place = depth ? scratch->frames[(depth - 1) % SAMPLE_MAX_FRAMES].mapping : -1;
	if (!depth ||
	    !mapping_holds(&scratch->mappings[place & (SAMPLE_MAX_MAPPINGS - 1)], address))
		place = known_mapping(scratch, address);
	if (place < 0)
		place = add_mapping(scratch, address);
	if (place < 0)
		return place == MAPPING_NO_ROOM ? CUT_MANY_MAPPINGS : CUT_NOT_CODE;

	OPAQUE(place);
	const struct sample_mapping *mapping =
		&scratch->mappings[place & (SAMPLE_MAX_MAPPINGS - 1)];
	bool found = true;
	if (mapping->file_id == FILE_ID_ANONYMOUS)
		scratch->rule.kind = UNWIND_NO_CFI;
	else
		found = find_rule(scratch, mapping->file_id,
				  address - mapping->start + mapping->file_offset);

	/* Only code without CFI needs its instructions looked at, and a miss may be such code. */
	if (state->interrupted && (!found || scratch->rule.kind == UNWIND_NO_CFI))
		read_user(&state->code, sizeof(state->code), state->pc);
	if (!found)
		return STACK_MISSED;

	scratch->frames[depth % SAMPLE_MAX_FRAMES] = (struct sample_frame){
		.address = unwind_frame_address(state, &scratch->rule),
		.stack_pointer = state->registers[ARCH_REGISTER_SP],
		.mapping = place,
	};
	scratch->sample.frame_count = depth + 1;
	return follow_rule(scratch);
}

__noinline int unwind_frame(struct sample_scratch *scratch, __u32 depth)
{
	if (!scratch)
		return 1;
	scratch->sample.end = add_frame(scratch, depth);
	return scratch->sample.end != STACK_GOES_ON;
}
DEFINE_LOOP(unwind_frame);

static __always_inline void unwind_native(struct sample_scratch *scratch)
{
	scratch->memory.addresses[0] = scratch->memory.addresses[1] = NO_WINDOW;

	unwind_frame_loop(scratch, SAMPLE_MAX_FRAMES);
	if (scratch->sample.end == STACK_GOES_ON)
		scratch->sample.end = CUT_TOO_DEEP;
}
