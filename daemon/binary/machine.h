/* What binary/ needs to know about the processor. Each arch_NAME.c implements it. */
#pragma once

#include <stdlib.h>

#include "base/cursor.h"
#include "unwind_rule.h"

struct machine_facts {
	uint16_t elf_number;
	uint32_t irelative_relocation;
	unsigned instruction_alignment;
	unsigned plt_context; /* see machine_read_plt() */
	bool cfi_may_be_coarse; /* see coarse_cfi.h */
	const char *vdso_clock_symbol; /* tells the vDSO from other files */
};

extern const struct machine_facts machine_facts;

/* Whether CFI that is marked as a signal frame describes the one that the kernel builds. */
bool machine_is_kernel_signal_frame(const struct unwind_rule *rule);

/* Puts right what well-known libraries say wrongly in their CFI. */
void machine_mend_rule(struct unwind_rule *rule);

/* Whether it is the processor's own CFI instruction, without operands or bearing on a rule. */
bool machine_ignores_cfi(uint8_t opcode);

/* Whether the bytes are only what assemblers and linkers put between functions. */
bool machine_is_padding(struct cursor code);

enum flow {
	FLOW_NEXT,
	FLOW_PADDING, /* also goes on to the next */
	FLOW_CALL,
	FLOW_BRANCH,
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_STOP, /* a trap, or no instruction at all */
};

enum operand {
	OPERAND_NONE,
	OPERAND_TARGET, /* where it jumps or calls to */
	OPERAND_SLOT, /* the address of a word that it jumps or calls through, or pushes */
	OPERAND_VALUE, /* a constant that it loads, which may be an address */
	OPERAND_PUSHED, /* a constant that it pushes */
};

struct instruction {
	uint64_t operand;
	int32_t amount;
	uint8_t operand_kind; /* enum operand */
	uint8_t flow; /* enum flow */
	uint8_t length;
	uint8_t effect, subject, overwrites; /* with `amount`, for machine_step alone */
};

/* Always steps over at least one byte. `after_end` tells that no instruction runs into this one. */
struct instruction machine_decode(struct cursor *code, uint64_t address, bool after_end);
/* Quick, and may be asked at any byte: whether a jump that can reach another function is there. */
bool machine_find_far_jump(struct cursor code, uint64_t address, uint64_t *target);
bool machine_is_sigreturn(const struct instruction *first, const struct instruction *second);
/* How far above the stack pointer it stores a word; negative if it does not. */
int32_t machine_stack_store(const struct instruction *instruction);
/* Whether it takes stack space, as the first of a function often does. */
bool machine_grows_stack(const struct instruction *instruction);

enum entry_sign { SIGN_NONE, SIGN_AFTER_TRAPS, SIGN_FRAME_POINTER };
#define ENTRY_SIGN_BYTES 8

/* Quick: why a function seems to start at `code`, of which that many bytes each way can be read. */
enum entry_sign machine_entry_sign(const uint8_t *code);

#define DEPTH_UNKNOWN INT32_MIN
#define DEPTH_LIMIT (1 << 30)

/* What is known about a frame before an instruction runs. Compared as bytes. */
struct frame_state {
	int32_t sp_depth, fp_depth; /* the CFA less that register, or DEPTH_UNKNOWN */
	int32_t offsets[UNWIND_SLOTS]; /* these two as in struct unwind_rule */
	uint8_t places[UNWIND_SLOTS];
	bool is_root;
	bool after_system_call;
	bool is_cloning;
	uint8_t padding[2];
};

static inline int32_t depth_plus(int32_t depth, int64_t change)
{
	int64_t sum = depth + change;
	return depth == DEPTH_UNKNOWN || llabs(sum) > DEPTH_LIMIT ? DEPTH_UNKNOWN : (int32_t)sum;
}

static inline void frame_place(struct frame_state *state, enum unwind_slot slot,
			       enum unwind_place where, int32_t offset)
{
	state->places[slot] = where;
	state->offsets[slot] = offset;
}

/* The rule that finds the CFA from the frame pointer, or else from the stack pointer. */
static inline struct unwind_rule frame_rule(const struct frame_state *state, bool use_fp)
{
	struct unwind_rule rule = {
		.kind = UNWIND_OFFSET,
		.cfa_register = use_fp ? ARCH_REGISTER_FP : ARCH_REGISTER_SP,
		.cfa_offset = use_fp ? state->fp_depth : state->sp_depth,
	};

	if (state->is_root || rule.cfa_offset == DEPTH_UNKNOWN)
		return (struct unwind_rule){ .kind = state->is_root ? UNWIND_ROOT : UNWIND_NO_CFI };
	for (enum unwind_slot slot = 0; slot < UNWIND_SLOTS; slot++) {
		rule.places[slot] = state->places[slot];
		rule.offsets[slot] = (arch_frame_offset)state->offsets[slot];
	}
	return rule;
}

/* At a function's first instruction, and again at its return. */
extern const struct frame_state machine_entry_state;

/* False if no function would run this instruction in that state. */
bool machine_step(struct frame_state *state, const struct instruction *instruction);
/* Whether the stack may be aligned as the ABI demands at a call. */
bool machine_may_call(const struct frame_state *state);
struct unwind_rule machine_rule(const struct frame_state *state);

/* For a Go function. `is_new` marks the instruction just after its prologue has taken the space. */
struct unwind_rule machine_go_rule(int32_t frame_size, bool is_new);

/* One entry of a procedure linkage table. */
struct plt_stub {
	uint64_t start;
	uint64_t slot; /* in the GOT; 0 if it only leads to the lazy resolver */
	uint64_t relocation; /* its index in .rela.plt, or UINT64_MAX */
	struct unwind_rule rule; /* at the address asked about */
	uint64_t rule_end; /* where that instruction ends */
};

#define PLT_ENTRY_SIZE 16

/*
 * `code` starts at `start`. It holds the PLT_ENTRY_SIZE aligned bytes that take in `address`, and
 * as much of `plt_context` on each side as the table has.
 */
bool machine_read_plt(struct cursor code, uint64_t start, uint64_t address, struct plt_stub *stub);
