/* What the unwinder needs to know about x86-64. Registers go by their DWARF numbers. */
#pragma once

#include <linux/types.h>

#define ARCH_REGISTERS 16
#define ARCH_REGISTER_FP 6 /* rbp */
#define ARCH_REGISTER_SP 7 /* rsp */
#define ARCH_REGISTER_SPARE 3 /* rbx, where ld.so's lazy resolver keeps its CFA */

/* Bytes below the stack pointer that still belong to the function. */
#define ARCH_RED_ZONE 128
#define ARCH_USER_END (1ull << 47)
/* Kernel code from here up may be a module's or a BPF program's, which come and go. */
#define ARCH_KERNEL_MODULES 0xffffffffa0000000ull

/* Where a signal trampoline's stack holds the interrupted code's registers, from its sp. */
#define ARCH_SIGNAL_PC_OFFSET (40 + 8 * 16)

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
