/* What the unwinder needs to know about x86-64. Registers go by their DWARF numbers. */
#pragma once

#include <linux/types.h>

#define ARCH_REGISTERS 16
#define ARCH_REGISTER_FP 6 /* rbp */
#define ARCH_REGISTER_SP 7 /* rsp */
#define ARCH_REGISTER_SPARE 3 /* rbx, where ld.so's lazy resolver keeps its CFA */
#define ARCH_REGISTER_LINK ARCH_REGISTERS /* none: a call pushes its return address */

/* Bytes below the stack pointer that still belong to the function. */
#define ARCH_RED_ZONE 128
#define ARCH_USER_END (1ull << 47)

/* Registers are saved at the near end of a frame, the return address and rbp first. */
typedef __s16 arch_frame_offset;
#define ARCH_FRAME_RECORD_IS_AT_CFA 1
#define ARCH_SIGNS_RETURN_ADDRESSES 0

/* From where Go saves the depth of a goroutine's stack, for a call into C, to the goroutine. */
#define ARCH_GO_DEPTH_TO_GOROUTINE 8
/* A call that Go's runtime injects takes no more stack than any other. */
#define ARCH_GO_INJECTED_BYTES 0

/* Where a signal trampoline's stack holds the interrupted code's registers, from its sp. */
#define ARCH_SIGNAL_PC_OFFSET (40 + 8 * 16)
/*
 * Half-way through the return from a handler, the stack pointer is already the interrupted code's.
 * So the frame is checked for the segments of 64-bit user code: cs, gs, fs and ss.
 */
#define ARCH_SIGNAL_MARK_OFFSET (40 + 8 * 18)
#define ARCH_SIGNAL_MARK (0x2bull << 48 | 0x33)

static inline __u32 arch_signal_register_offset(__u32 number)
{
	/* After 40 bytes: r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp. A digit for each. */
	return 40 + 8 * ((0x76543210fa89becdull >> (4 * number)) & 15);
}

/*
 * In code without CFI, the frame pointer is still (or again) the caller's at a function's first and
 * last instructions. Given the next four bytes to run, returns the distance from the stack pointer
 * to the return address there, or -1 anywhere else.
 */
static inline int arch_return_address_outside_frame(__u32 code)
{
	if (code == 0xfa1e0ff3 /* endbr64 */ || (code & 0xff) == 0xc3 /* ret */)
		return 0;
	if (code == 0xe5894855 || code == 0xec8b4855) /* push %rbp, then mov %rsp,%rbp */
		return 0;
	if ((code & 0xffffff) == 0xe58948 || (code & 0xffffff) == 0xec8b48) /* that mov */
		return 8;
	return -1;
}

/* Keeps earlier reads before later ones, as the processor does by itself. */
static inline void arch_order_reads(void)
{
	__asm__ volatile("" ::: "memory");
}
