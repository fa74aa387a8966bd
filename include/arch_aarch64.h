/* What the unwinder needs to know about arm64. Registers go by their DWARF numbers. */
#pragma once

#include <linux/types.h>

#define ARCH_REGISTERS 32
#define ARCH_REGISTER_FP 29
#define ARCH_REGISTER_SP 31
#define ARCH_REGISTER_SPARE 19
#define ARCH_REGISTER_LINK 30

/* Go keeps a frame pointer just below the stack pointer. */
#define ARCH_RED_ZONE 16
/* Kernels are built for 39 to 52 bits. */
#define ARCH_USER_END (1ull << 52)

/* Registers are saved at the far end of a frame, however large. */
typedef __s32 arch_frame_offset;
/* So a frame pointer leads to the caller's frame pointer and pc, but not to its stack pointer. */
#define ARCH_FRAME_RECORD_IS_AT_CFA 0
#define ARCH_SIGNS_RETURN_ADDRESSES 1

/* From where Go saves the depth of a goroutine's stack, for a call into C, to the goroutine. */
#define ARCH_GO_DEPTH_TO_GOROUTINE (-8)
/* For a call that it injects, Go's runtime saves the link register in this much stack. */
#define ARCH_GO_INJECTED_BYTES 16

/* Where a signal trampoline's stack holds the interrupted code's registers, from its sp. */
#define ARCH_SIGNAL_PC_OFFSET (312 + 8 * 32)
/*
 * Half-way through the return from a handler, the stack pointer is already the interrupted code's.
 * So the frame is checked for the head of its record of vector registers.
 */
#define ARCH_SIGNAL_MARK_OFFSET 592
#define ARCH_SIGNAL_MARK (528ull << 32 | 0x46508001)

static inline __u32 arch_signal_register_offset(__u32 number)
{
	/* After the siginfo, the head of the ucontext and the fault's address. */
	return 312 + 8 * number;
}

/*
 * In code without CFI, the frame pointer is still (or again) the caller's at a function's first and
 * last instructions. Given the next one to run, returns 0 there, where the return address is in the
 * link register, or -1 anywhere else.
 */
static inline int arch_return_address_outside_frame(__u32 code)
{
	int begins = code == 0xd503245f /* bti c */ ||
		     (code & 0xfe607fff) == 0xa8207bfd /* stp x29, x30, [sp, #-N]! */ ||
		     code == 0x910003fd /* mov x29, sp */;
	int signs_or_checks = (code & 0xffffff3f) == 0xd503233f; /* paciasp, autibsp and so on */
	int returns = code == 0xd65f03c0 || (code & 0xfffffbff) == 0xd65f0bff /* retaa, retab */;
	return begins || signs_or_checks || returns ? 0 : -1;
}

/* Keeps earlier reads before later ones. BPF has no fence, but an exchange is compiled to one. */
static inline void arch_order_reads(void)
{
#ifdef __bpf__
	__u64 word = 0;
	__sync_lock_test_and_set(&word, 0);
#else
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
	__asm__ volatile("" ::: "memory");
}
