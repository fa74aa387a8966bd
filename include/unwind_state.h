/* Where an unwind stands, and the ways in which it can end. */
#pragma once

#include <linux/types.h>

#include "arch.h"

/* Each reason for a cut, with the name of its counter. */
#define STACK_CUTS(X)                                                                              \
	X(CUT_TOO_DEEP, "too_deep")                                                                \
	X(CUT_NOT_CODE, "not_code") /* an address outside every executable mapping */              \
	X(CUT_MANY_MAPPINGS, "too_many_mappings")                                                  \
	X(CUT_MEMORY, "stack_unreadable") /* paged out, or beyond the copy */                      \
	X(CUT_NO_FRAME_POINTER, "no_cfi_or_frame_pointer")                                         \
	X(CUT_UNSUPPORTED_CFI, "unsupported_cfi")                                                  \
	X(CUT_REGISTER, "register_lost")                                                           \
	X(CUT_FILE, "file_unreadable")                                                             \
	X(CUT_32_BIT, "32_bit")                                                                    \
	X(CUT_OVERLOAD, "overload") /* no room to finish a miss */                                 \
	X(CUT_PYTHON, "python_frames")

enum stack_end {
	STACK_GOES_ON,
	STACK_MISSED, /* the next frame's rule is not in the cache */
	STACK_LEFT_OUT, /* to stay within the budget: the tick is only counted */
	STACK_WHOLE, /* or there is no user stack at all */
#define STACK_CUT_NAME(name, counter) name,
	STACK_CUTS(STACK_CUT_NAME) STACK_ENDS
};

struct unwind_state {
	__u64 pc;
	__u64 registers[ARCH_REGISTERS];
	__u64 signature_bits; /* those of a return address that are no part of the address */
	__u32 known; /* a bit for each register that holds this frame's value */
	__u32 interrupted; /* pc is the next instruction to run, not a return address */
	__u32 code; /* the bytes at pc if they were read, else 0 */
	__u16 returned; /* this is not the innermost frame */
	__u16 guessed; /* some step so far had no CFI to go by */
};
