/* Unwinds the user stack as far as the rule cache allows. */
#pragma once

#include "mappings.h"
#include "recent_rules.h"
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

/* Sets `rule`. Returns 0 on a miss. */
__noinline int find_rule(struct sample_scratch *scratch, __u64 file_id, __u64 offset)
{
	return scratch && rule_cache_find(&rule_cache, file_id, offset, &scratch->rule);
}

__noinline int follow_rule(struct sample_scratch *scratch)
{
	if (!scratch)
		return CUT_MEMORY;
	return unwind_step(&scratch->state, &scratch->rule, &scratch->memory);
}

static __always_inline const struct sample_mapping *mapping_at_hand(struct sample_scratch *scratch)
{
	return &scratch->mappings[SHARED_READ(scratch->place) % SAMPLE_MAX_MAPPINGS];
}

static __always_inline void note_frame(struct sample_scratch *scratch, __u64 address)
{
	__u64 depth = SHARED_READ(scratch->sample.frame_count);
	scratch->frames[depth % SAMPLE_MAX_FRAMES] = (struct sample_frame){
		.address = address,
		.stack_pointer = scratch->state.registers[ARCH_REGISTER_SP],
		.mapping = scratch->place,
	};
	scratch->sample.frame_count = depth + 1;
}

/* Several, since a return is dear where the kernel guards against speculation. */
#define FRAMES_IN_A_RUN 16

/* Takes frames for as long as they stay in one mapping, and have recent rules with a CFA. */
__noinline int add_usual_frames(struct sample_scratch *scratch)
{
	struct recent_process *process = scratch ? recent_process(scratch->program_key) : NULL;
	if (!process)
		return STACK_GOES_ON;
	const struct sample_mapping *mapping = mapping_at_hand(scratch);
	enum stack_end end = STACK_GOES_ON;

#pragma clang loop unroll(disable)
	for (int i = 0; i < FRAMES_IN_A_RUN && end == STACK_GOES_ON; i++) {
		__u64 address = unwind_address(&scratch->state);
		__u64 key = recent_rule_key(mapping, address);
		__u64 depth = SHARED_READ(scratch->sample.frame_count);
		union packed_rule packed;
		if (depth == SAMPLE_MAX_FRAMES || !mapping_holds(mapping, address) ||
		    !recall_rule(key, &packed))
			break;
		OPAQUE(depth);
		if (depth < RECENT_FRAMES)
			process->rule_places[depth] = key % RECENT_RULES;
		if (!packed.cfa)
			break;
		note_frame(scratch, address);
		struct unwind_rule rule = unpack_rule(packed);
		end = unwind_by_cfi(&scratch->state, &rule, &scratch->memory);
	}
	return end;
}

static __always_inline enum stack_end add_any_frame(struct sample_scratch *scratch)
{
	struct unwind_state *state = &scratch->state;
	const struct sample_mapping *mapping = mapping_at_hand(scratch);
	__u64 address = unwind_address(state);
	__u64 key = recent_rule_key(mapping, address);
	union packed_rule packed;
	bool found = true;
	if (mapping->file_id == FILE_ID_ANONYMOUS) {
		scratch->rule.kind = UNWIND_NO_CFI;
	} else if (!state->interrupted && recall_rule(key, &packed) && !packed.cfa) {
		scratch->rule.kind = packed.offsets[0];
	} else {
		found = find_rule(scratch, mapping->file_id,
				  address - mapping->start + mapping->file_offset);
		if (found && !state->interrupted)
			remember_rule(scratch, key);
	}

	/* Only code without CFI needs its instructions looked at, and a miss may be such code. */
	if (state->interrupted && (!found || scratch->rule.kind == UNWIND_NO_CFI))
		read_user(&state->code, sizeof(state->code), state->pc);
	if (!found)
		return STACK_MISSED;
	note_frame(scratch, unwind_frame_address(state, &scratch->rule));
	return follow_rule(scratch);
}

/* Sets `place`, unless the stack ends here. */
static __always_inline enum stack_end find_mapping(struct sample_scratch *scratch)
{
	__u64 address = unwind_address(&scratch->state);
	if (scratch->sample.frame_count && mapping_holds(mapping_at_hand(scratch), address))
		return STACK_GOES_ON;
	int place = known_mapping(scratch, address);
	if (place < 0)
		place = recall_mapping(scratch, address);
	if (place < 0) {
		place = add_mapping(scratch, address);
		if (place < 0)
			return place == MAPPING_NO_ROOM ? CUT_MANY_MAPPINGS : CUT_NOT_CODE;
		remember_mapping(scratch, place);
	}
	scratch->place = place;
	return STACK_GOES_ON;
}

/* Takes at least one frame, unless the stack ends. */
__noinline int unwind_frames(struct sample_scratch *scratch, __u32 index)
{
	UNUSED(index);
	if (!scratch || scratch->sample.frame_count == SAMPLE_MAX_FRAMES)
		return 1;
	__u16 depth = scratch->sample.frame_count;
	enum stack_end end = find_mapping(scratch);
	if (end == STACK_GOES_ON && !scratch->state.interrupted &&
	    mapping_at_hand(scratch)->file_id != FILE_ID_ANONYMOUS)
		end = add_usual_frames(scratch);
	if (end == STACK_GOES_ON && scratch->sample.frame_count == depth)
		end = add_any_frame(scratch);
	scratch->sample.end = end;
	return end != STACK_GOES_ON;
}
DEFINE_LOOP(unwind_frames);

static __always_inline void unwind_native(struct sample_scratch *scratch)
{
	const struct recent_process *process = recent_process(scratch->program_key);
	if (process)
		touch_likely_rules(process);
	scratch->memory.addresses[0] = scratch->memory.addresses[1] = NO_WINDOW;

	unwind_frames_loop(scratch, SAMPLE_MAX_FRAMES);
	if (scratch->sample.end == STACK_GOES_ON)
		scratch->sample.end = CUT_TOO_DEEP;
}
