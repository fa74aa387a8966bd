/* What binary/ needs to know about the processor. Each arch_NAME.c implements it. */
#pragma once

#include "base/cursor.h"
#include "unwind_rule.h"

extern const uint16_t machine_elf_number;
extern const uint32_t machine_irelative_relocation;

/* Whether CFI that is marked as a signal frame describes the one that the kernel builds. */
bool machine_is_kernel_signal_frame(const struct unwind_rule *rule);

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
bool machine_is_sigreturn(const struct instruction *first, const struct instruction *second);
/* How far above the stack pointer it stores a word; negative if it does not. */
int32_t machine_stack_store(const struct instruction *instruction);
/* Whether it takes stack space, as the first of a function often does. */
bool machine_grows_stack(const struct instruction *instruction);

#define DEPTH_UNKNOWN INT32_MIN

/* What is known about a frame before an instruction runs. Compared as bytes. */
struct frame_state {
	int32_t sp_depth, fp_depth; /* the CFA less that register, or DEPTH_UNKNOWN */
	int16_t offsets[UNWIND_SLOTS]; /* these two as in struct unwind_rule */
	uint8_t places[UNWIND_SLOTS];
	bool is_root;
	bool after_system_call;
	uint8_t padding;
};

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

/* `entry` holds the PLT_ENTRY_SIZE bytes at `start`, which take in `address`. */
bool machine_read_plt(struct cursor entry, uint64_t start, uint64_t address, struct plt_stub *stub);
