/*
 * How to step from a frame to its caller: CFI, reduced to a fixed size. The reader compiles rules;
 * the unwinder follows them, in BPF and in the daemon.
 */
#pragma once

#include <linux/types.h>

#include "arch.h"

/* Rules are compiled and cached for one aligned block of a file at a time. */
#define UNWIND_BLOCK_BITS 15
#define UNWIND_BLOCK_SIZE (1u << UNWIND_BLOCK_BITS)

enum unwind_kind {
	UNWIND_NO_CFI, /* nothing is known: try the frame pointer */
	UNWIND_FRAME_POINTER, /* the frame pointer is known to be valid, and may change stacks */
	UNWIND_ROOT, /* a thread's entry point: there is no caller */
	UNWIND_OFFSET, /* CFA = register + cfa_offset */
	UNWIND_DEREF, /* CFA = *(register + cfa_offset + 8 * index) + cfa_addend */
	UNWIND_PLT, /* CFA = register + cfa_offset, and 8 more if (pc & 15) >= cfa_addend */
	UNWIND_GOROUTINE, /* Go's call into C: two words at register + cfa_addend lead back */
	UNWIND_INJECTED, /* as UNWIND_OFFSET, but the caller was interrupted and made no call */
	UNWIND_SIGNAL, /* a signal trampoline: the stack holds the interrupted registers */
	UNWIND_UNSUPPORTED, /* CFI that is damaged or that a rule cannot express: stop */
	UNWIND_UNREADABLE, /* the file could not be read: stop */
};

/* Where the caller's value of a register is. */
enum unwind_place {
	UNWIND_SAME, /* still in the register */
	UNWIND_AT_CFA, /* in memory at CFA + offset */
	UNWIND_AT_FP, /* in memory at this frame's frame pointer + offset */
	UNWIND_IN_REGISTER, /* in the register whose DWARF number is offset */
	UNWIND_LOST,
};

/* The registers that are followed from frame to frame, besides the stack pointer. */
enum unwind_slot {
	UNWIND_SLOT_RETURN, /* the return address */
	UNWIND_SLOT_FP, /* ARCH_REGISTER_FP */
	UNWIND_SLOT_SPARE, /* ARCH_REGISTER_SPARE */
	UNWIND_SLOTS,
};

#define UNWIND_NO_REGISTER 0xff

/* Compared as bytes: members that a kind does not use are zero. */
struct unwind_rule {
	__s32 cfa_offset;
	arch_frame_offset cfa_addend;
	arch_frame_offset offsets[UNWIND_SLOTS];
	__u8 places[UNWIND_SLOTS]; /* enum unwind_place */
	__u8 kind; /* enum unwind_kind */
	__u8 cfa_register; /* a DWARF number below ARCH_REGISTERS */
	__u8 cfa_index; /* for UNWIND_DEREF: a DWARF number, or UNWIND_NO_REGISTER */
	__u16 padding;
};

/* A rule holds from its offset in the block up to the next row's. */
struct unwind_row {
	__u32 offset;
	struct unwind_rule rule;
};
