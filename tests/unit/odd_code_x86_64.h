/* Hand-written code for test_binary_rules.c, and the rules that it should get. */
#pragma once

#define LOADER "ld-linux-x86-64.so.2"
/* From the CFA, at bare_case. */
#define SAVED_FP (-16)
#define SAVED_SPARE (-24)
/* At bare_in_vfork. */
#define RETURN_REGISTER 1

__asm__(".text\n"
	"with_unknown_opcode: .cfi_startproc\n"
	"	push %rbx; .cfi_adjust_cfa_offset 8\n"
	"before_unknown_opcode: nop; .cfi_adjust_cfa_offset 0\n"
	"	.cfi_escape 0x2d\n"
	"after_unknown_opcode: pop %rbx; ret; .cfi_endproc\n"
	"after_damaged_function: .cfi_startproc; ret; .cfi_endproc\n"
	/* Stack switchers borrow the mark of a signal frame. */
	"marked_as_signal: .cfi_startproc; .cfi_signal_frame; ret; .cfi_endproc\n"

	"bare_switch: push %rbp; push %rbx; sub $24, %rsp; jmp *%rax\n"
	"bare_case: call bare_leaf; add $24, %rsp; pop %rbx; pop %rbp; ret\n"
	"bare_leaf: ret\n"
	"bare_alloca: push %rbp; mov %rsp, %rbp; sub %rdi, %rsp\n"
	"bare_after_alloca: call bare_leaf; leave; ret\n"
	"bare_fatal: push %rax\n"
	"bare_last_call: call bare_endless\n"
	"bare_after_fatal: mov %edi, %eax; ret\n"
	"bare_endless: call bare_after_fatal; call bare_fatal; call bare_vfork\n"
	"	call bare_switch; jmp bare_endless\n"
	"bare_vfork: pop %rdx; mov $58, %eax\n"
	"bare_in_vfork: syscall; push %rdx; ret\n"
	"bare_clone: mov $56, %eax; syscall; test %eax, %eax; jnz bare_parent\n"
	"	xor %ebp, %ebp; pop %rdi\n"
	"bare_child: call *%r9; hlt\n"
	"bare_parent: ret\n"
	"bare_before_sigreturn: nop; mov $15, %rax; syscall\n"
	"	.cfi_startproc; ret; .cfi_endproc\n"
	"bare_unbalanced: push %rbx; test %edi, %edi; jz 1f; push %rbp; 1: pop %rbx; ret\n"
	"	.cfi_startproc; ret; .cfi_endproc\n");

#define PLACES(X)                                                                                  \
	X(before_unknown_opcode, UNWIND_OFFSET, ARCH_REGISTER_SP, 16)                              \
	X(after_unknown_opcode, UNWIND_UNSUPPORTED, 0, 0)                                          \
	X(after_damaged_function, UNWIND_OFFSET, ARCH_REGISTER_SP, 8)                              \
	X(marked_as_signal, UNWIND_OFFSET, ARCH_REGISTER_SP, 8)                                    \
	X(bare_case, UNWIND_OFFSET, ARCH_REGISTER_SP, 48)                                          \
	X(bare_after_alloca, UNWIND_OFFSET, ARCH_REGISTER_FP, 16)                                  \
	X(bare_last_call, UNWIND_OFFSET, ARCH_REGISTER_SP, 16)                                     \
	X(bare_after_fatal, UNWIND_OFFSET, ARCH_REGISTER_SP, 8)                                    \
	X(bare_in_vfork, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                                       \
	X(bare_child, UNWIND_ROOT, 0, 0)                                                           \
	X(bare_parent, UNWIND_OFFSET, ARCH_REGISTER_SP, 8)                                         \
	X(bare_before_sigreturn, UNWIND_SIGNAL, 0, 0)                                              \
	X(bare_unbalanced, UNWIND_NO_CFI, 0, 0)
