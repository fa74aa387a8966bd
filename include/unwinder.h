/*
 * One step of the native unwinder. BPF and the daemon compile this same source, and differ only in
 * where memory comes from: each defines `struct unwind_memory` and unwind_read().
 */
#pragma once

#include "unwind_rule.h"
#include "unwind_state.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

/* A guessed frame pointer further than this from the stack pointer is taken for something else. */
#define UNWIND_MAX_GUESSED_FRAME (16 << 20)

struct unwind_memory;

/* Returns 0 if the word cannot be read. */
UNWIND_INLINE int unwind_read(struct unwind_memory *memory, __u64 address, __u64 *word);

/* The address whose rule applies, and that names the frame. */
UNWIND_INLINE __u64 unwind_address(const struct unwind_state *state)
{
	/* A return address points past its call, perhaps into the next function. */
	return state->interrupted ? state->pc : state->pc - 1;
}

/* Nothing calls a signal trampoline: the kernel makes its first instruction a return address. */
UNWIND_INLINE __u64 unwind_frame_address(const struct unwind_state *state,
					 const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_SIGNAL && state->returned ? state->pc : unwind_address(state);
}

UNWIND_INLINE int unwind_register(const struct unwind_state *state, __u32 number, __u64 *value)
{
	*value = state->registers[number % ARCH_REGISTERS];
	return number < ARCH_REGISTERS && (state->known >> number & 1);
}

#define UNWIND_HAS_LINK_REGISTER (ARCH_REGISTER_LINK < ARCH_REGISTERS)

/* With pointer authentication, a saved return address carries a signature. */
UNWIND_INLINE __u64 unwind_strip(const struct unwind_state *state, __u64 word)
{
	return ARCH_SIGNS_RETURN_ADDRESSES ? word & ~state->signature_bits : word;
}

/* If not, the register holds an address that the stack pointer is at or above. */
UNWIND_INLINE int unwind_knows_sp(const struct unwind_state *state)
{
	return ARCH_FRAME_RECORD_IS_AT_CFA || state->known >> ARCH_REGISTER_SP & 1;
}

/* Makes the caller the current frame. `known` says which of `values` were recovered. */
UNWIND_INLINE void unwind_return(struct unwind_state *state, __u64 sp, const __u64 *values,
				 __u32 known)
{
	state->pc = unwind_strip(state, values[UNWIND_SLOT_RETURN]);
	state->registers[ARCH_REGISTER_SP] = sp;
	state->registers[ARCH_REGISTER_FP] = values[UNWIND_SLOT_FP];
	state->registers[ARCH_REGISTER_SPARE] = values[UNWIND_SLOT_SPARE];
	state->known = 1u << ARCH_REGISTER_SP | (known >> UNWIND_SLOT_FP & 1) << ARCH_REGISTER_FP |
		       (known >> UNWIND_SLOT_SPARE & 1) << ARCH_REGISTER_SPARE;
	state->interrupted = 0;
	state->returned = 1;
	state->code = 0;
}

/* For a step without CFI, which recovers only the pc and the frame pointer. */
UNWIND_INLINE enum stack_end unwind_return_by_record(struct unwind_state *state, __u64 record_end,
						     const __u64 *values)
{
	unwind_return(state, record_end, values, 1 << UNWIND_SLOT_FP);
	if (!ARCH_FRAME_RECORD_IS_AT_CFA)
		state->known &= ~(1u << ARCH_REGISTER_SP);
	return STACK_GOES_ON;
}

UNWIND_INLINE enum stack_end unwind_by_frame_pointer(struct unwind_state *state,
						     struct unwind_memory *memory, int guessed)
{
	__u64 sp = state->registers[ARCH_REGISTER_SP];
	__u64 values[UNWIND_SLOTS] = {};
	__u64 fp;
	if (!unwind_register(state, ARCH_REGISTER_FP, &fp))
		return CUT_REGISTER;

	state->guessed |= guessed;
	int distance = guessed ? arch_return_address_outside_frame(state->code) : -1;
	if (distance >= 0) {
		values[UNWIND_SLOT_FP] = fp;
		if (UNWIND_HAS_LINK_REGISTER) {
			unwind_register(state, ARCH_REGISTER_LINK, &values[UNWIND_SLOT_RETURN]);
			return unwind_return_by_record(state, sp, values);
		}
		if (!unwind_read(memory, sp + distance, &values[UNWIND_SLOT_RETURN]))
			return CUT_MEMORY;
		return unwind_return_by_record(state, sp + distance + 8, values);
	}

	if (!fp && !guessed)
		return STACK_WHOLE;
	if (fp % 8 || (guessed && fp - sp > UNWIND_MAX_GUESSED_FRAME))
		return CUT_NO_FRAME_POINTER;
	if (!unwind_read(memory, fp, &values[UNWIND_SLOT_FP]) ||
	    !unwind_read(memory, fp + 8, &values[UNWIND_SLOT_RETURN]))
		return CUT_MEMORY;
	return unwind_return_by_record(state, fp + 16, values);
}

UNWIND_INLINE enum stack_end unwind_through_signal(struct unwind_state *state,
						   struct unwind_memory *memory)
{
	__u64 sp = state->registers[ARCH_REGISTER_SP];
	__u64 mark;
	if (!unwind_knows_sp(state))
		return CUT_REGISTER;
	if (!unwind_read(memory, sp + ARCH_SIGNAL_MARK_OFFSET, &mark) || mark != ARCH_SIGNAL_MARK)
		return CUT_MEMORY;
	if (!unwind_read(memory, sp + ARCH_SIGNAL_PC_OFFSET, &state->pc))
		return CUT_MEMORY;
	for (__u32 number = 0; number < ARCH_REGISTERS; number++)
		if (!unwind_read(memory, sp + arch_signal_register_offset(number),
				 &state->registers[number]))
			return CUT_MEMORY;
	state->known = (1ull << ARCH_REGISTERS) - 1;
	state->interrupted = 1;
	state->code = 0;
	return STACK_GOES_ON;
}

/*
 * A goroutine's stack may move while C code runs, so Go saves the goroutine and how deep its stack
 * was, or no goroutine and the stack pointer. Its second word is where its stack ends.
 */
UNWIND_INLINE int unwind_goroutine_sp(struct unwind_memory *memory, __u64 saved, __u64 *sp)
{
	__u64 goroutine;
	__u64 end;

	if (!unwind_read(memory, saved, sp) ||
	    !unwind_read(memory, saved + ARCH_GO_DEPTH_TO_GOROUTINE, &goroutine))
		return 0;
	if (!goroutine)
		return 1;
	if (!unwind_read(memory, goroutine + 8, &end))
		return 0;
	*sp = end - *sp;
	return 1;
}

/*
 * After a step that lost the stack pointer. A function that saves the frame pointer next to its
 * return address points the frame pointer at that pair.
 */
UNWIND_INLINE enum stack_end unwind_cfa_from_record(const struct unwind_state *state,
						    const struct unwind_rule *rule, __u64 *cfa)
{
	__u64 fp;
	if (rule->kind != UNWIND_OFFSET || rule->places[UNWIND_SLOT_FP] != UNWIND_AT_CFA ||
	    rule->places[UNWIND_SLOT_RETURN] != UNWIND_AT_CFA ||
	    rule->offsets[UNWIND_SLOT_RETURN] != rule->offsets[UNWIND_SLOT_FP] + 8 ||
	    !unwind_register(state, ARCH_REGISTER_FP, &fp))
		return CUT_REGISTER;

	*cfa = fp - rule->offsets[UNWIND_SLOT_FP];
	__u64 above = *cfa - rule->cfa_offset - state->registers[ARCH_REGISTER_SP];
	return above > UNWIND_MAX_GUESSED_FRAME ? CUT_NO_FRAME_POINTER : STACK_GOES_ON;
}

UNWIND_INLINE enum stack_end unwind_find_cfa(const struct unwind_state *state,
					     const struct unwind_rule *rule,
					     struct unwind_memory *memory, __u64 *cfa)
{
	if (!unwind_knows_sp(state) && rule->cfa_register == ARCH_REGISTER_SP)
		return unwind_cfa_from_record(state, rule, cfa);
	if (!unwind_register(state, rule->cfa_register, cfa))
		return CUT_REGISTER;
	if (rule->kind == UNWIND_GOROUTINE &&
	    !unwind_goroutine_sp(memory, *cfa + rule->cfa_addend, cfa))
		return CUT_MEMORY;
	*cfa += rule->cfa_offset;

	if (rule->kind == UNWIND_PLT && (__s64)(state->pc & 15) >= rule->cfa_addend)
		*cfa += 8;
	if (rule->kind == UNWIND_DEREF) {
		__u64 index = 0;
		if (rule->cfa_index != UNWIND_NO_REGISTER &&
		    !unwind_register(state, rule->cfa_index, &index))
			return CUT_REGISTER;
		if (!unwind_read(memory, *cfa + 8 * index, cfa))
			return CUT_MEMORY;
		*cfa += rule->cfa_addend;
	}
	return STACK_GOES_ON;
}

/* The caller's value for a slot, whose own register is `number`. Returns 0 if it is lost. */
UNWIND_INLINE __u32 unwind_recover(const struct unwind_state *state, const struct unwind_rule *rule,
				   struct unwind_memory *memory, __u64 cfa, int slot, __u32 number,
				   __u64 *value)
{
	__u8 place = rule->places[slot];
	__u64 base = cfa;
	if (place == UNWIND_SAME || place == UNWIND_IN_REGISTER)
		return unwind_register(
			state, place == UNWIND_SAME ? number : (__u16)rule->offsets[slot], value);
	if (place == UNWIND_AT_FP ? !unwind_register(state, ARCH_REGISTER_FP, &base)
				  : place != UNWIND_AT_CFA)
		return 0;
	return unwind_read(memory, base + rule->offsets[slot], value);
}

/* The call that Go's runtime injected took the link register, which the caller may still need. */
UNWIND_INLINE enum stack_end unwind_restore_link(struct unwind_state *state,
						 struct unwind_memory *memory)
{
	const __u32 link = ARCH_REGISTER_LINK % ARCH_REGISTERS;
	if (!unwind_read(memory, state->registers[ARCH_REGISTER_SP], &state->registers[link]))
		return CUT_MEMORY;
	state->known |= 1u << link;
	state->registers[ARCH_REGISTER_SP] += ARCH_GO_INJECTED_BYTES;
	return STACK_GOES_ON;
}

UNWIND_INLINE enum stack_end unwind_by_cfi(struct unwind_state *state,
					   const struct unwind_rule *rule,
					   struct unwind_memory *memory)
{
	__u64 cfa;
	enum stack_end end = unwind_find_cfa(state, rule, memory, &cfa);
	if (end != STACK_GOES_ON)
		return end;

	__u64 values[UNWIND_SLOTS] = {};
	if (!unwind_recover(state, rule, memory, cfa, UNWIND_SLOT_RETURN, UNWIND_NO_REGISTER,
			    &values[UNWIND_SLOT_RETURN]))
		return rule->places[UNWIND_SLOT_RETURN] == UNWIND_AT_CFA ? CUT_MEMORY
									 : CUT_REGISTER;
	/* Coroutine libraries mark the bottom of a stack so, but a switch may be half done. */
	if (!values[UNWIND_SLOT_RETURN])
		return state->returned && !state->guessed ? STACK_WHOLE : CUT_NOT_CODE;
	if (values[UNWIND_SLOT_RETURN] == state->pc && cfa == state->registers[ARCH_REGISTER_SP])
		return CUT_UNSUPPORTED_CFI;

	__u32 fp = unwind_recover(state, rule, memory, cfa, UNWIND_SLOT_FP, ARCH_REGISTER_FP,
				  &values[UNWIND_SLOT_FP]);
	__u32 spare = unwind_recover(state, rule, memory, cfa, UNWIND_SLOT_SPARE,
				     ARCH_REGISTER_SPARE, &values[UNWIND_SLOT_SPARE]);
	unwind_return(state, cfa, values, fp << UNWIND_SLOT_FP | spare << UNWIND_SLOT_SPARE);
	state->interrupted = rule->kind == UNWIND_INJECTED;
	if (UNWIND_HAS_LINK_REGISTER && state->interrupted)
		return unwind_restore_link(state, memory);
	return STACK_GOES_ON;
}

/* Moves `state` to the caller, or says why there is none. */
UNWIND_INLINE enum stack_end unwind_step(struct unwind_state *state, const struct unwind_rule *rule,
					 struct unwind_memory *memory)
{
	switch (rule->kind) {
	case UNWIND_OFFSET:
	case UNWIND_DEREF:
	case UNWIND_PLT:
	case UNWIND_GOROUTINE:
	case UNWIND_INJECTED:
		return unwind_by_cfi(state, rule, memory);
	case UNWIND_NO_CFI:
	case UNWIND_FRAME_POINTER:
		return unwind_by_frame_pointer(state, memory, rule->kind == UNWIND_NO_CFI);
	case UNWIND_SIGNAL:
		return unwind_through_signal(state, memory);
	case UNWIND_ROOT:
		return STACK_WHOLE;
	case UNWIND_UNREADABLE:
		return CUT_FILE;
	default:
		return CUT_UNSUPPORTED_CFI;
	}
}
