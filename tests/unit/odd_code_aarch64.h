/* Hand-written code for test_binary_rules.c, and the rules that it should get. */
#pragma once

#define LOADER "ld-linux-aarch64.so.1"
/* From the CFA, at bare_case. */
#define SAVED_FP (-48)
#define SAVED_SPARE (-32)
/* At bare_in_vfork. */
#define RETURN_REGISTER 30

__asm__(".text; .balign 4\n"
	"with_unknown_opcode: .cfi_startproc\n"
	"	sub sp, sp, #16; .cfi_adjust_cfa_offset 16\n"
	"before_unknown_opcode: nop; .cfi_adjust_cfa_offset 0\n"
	"	.cfi_escape 0x1d, 0, 0, 0, 0, 0, 0, 0, 0\n"
	"after_unknown_opcode: add sp, sp, #16; ret; .cfi_endproc\n"
	"after_damaged_function: .cfi_startproc; ret; .cfi_endproc\n"
	"marked_as_signal: .cfi_startproc; .cfi_signal_frame; ret; .cfi_endproc\n"
	".cfi_startproc; .cfi_b_key_frame; pacibsp; .cfi_negate_ra_state\n"
	"after_signing: autibsp; ret; .cfi_endproc\n"
	".cfi_startproc; stp x29, x30, [sp, #-16]!\n"
	"coarse_prologue: mov x29, sp; .cfi_def_cfa x29, 16; .cfi_offset x30, -8\n"
	"	.cfi_offset x29, -16; ldp x29, x30, [sp], #16\n"
	"coarse_epilogue: ret; .cfi_endproc\n"

	"bare_switch: stp x29, x30, [sp, #-48]!; str x19, [sp, #16]; br x0\n"
	"bare_case: bl bare_leaf; ldr x19, [sp, #16]; ldp x29, x30, [sp], #48\n"
	"bare_after_epilogue: ret\n"
	"bare_leaf: stp d8, d9, [sp, #-32]!\n"
	"bare_after_vectors: ldp d8, d9, [sp], #32; ret\n"
	"bare_alloca: paciasp; stp x29, x30, [sp, #-16]!; mov x29, sp; sub sp, sp, x0\n"
	"bare_after_alloca: bl bare_leaf; mov sp, x29; ldp x29, x30, [sp], #16; autiasp; ret\n"
	"bare_large: sub sp, sp, #16, lsl 12; str x30, [sp]\n"
	"bare_in_large: bl bare_leaf; ldr x30, [sp]; add sp, sp, #16, lsl 12; ret\n"
	"bare_fatal: str x30, [sp, #-16]!\n"
	"bare_last_call: bl bare_endless\n"
	"bare_after_fatal: mov w1, w0; ret\n"
	"bare_endless: str x30, [sp, #-16]!; 1: bl bare_after_fatal; bl bare_fatal\n"
	"	bl bare_vfork; bl bare_switch; b 1b\n"
	"bare_vfork: mov x8, #220; mov x1, #0\n"
	"bare_in_vfork: svc #0; ret\n"
	"bare_clone: mov x8, #220; svc #0; cbnz x0, bare_parent\n"
	"	ldp x1, x0, [sp], #16\n"
	"bare_child: blr x1; brk #0\n"
	"bare_parent: ret\n"
	"bare_before_sigreturn: nop; mov x8, #139\n"
	"bare_in_sigreturn: svc #0\n"
	"	.cfi_startproc; ret; .cfi_endproc\n"
	"bare_unbalanced: cbz x0, 1f; sub sp, sp, #16; 1: ret\n"
	"	.cfi_startproc; ret; .cfi_endproc\n"
	"bare_link_lost: mov x30, x0; ret\n"
	"	.cfi_startproc; ret; .cfi_endproc\n");

#define PLACES(X)                                                                                  \
	X(before_unknown_opcode, UNWIND_OFFSET, ARCH_REGISTER_SP, 16)                              \
	X(after_unknown_opcode, UNWIND_UNSUPPORTED, 0, 0)                                          \
	X(after_damaged_function, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                              \
	X(marked_as_signal, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                                    \
	X(after_signing, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                                       \
	X(coarse_prologue, UNWIND_OFFSET, ARCH_REGISTER_SP, 16)                                    \
	X(coarse_epilogue, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                                     \
	X(bare_case, UNWIND_OFFSET, ARCH_REGISTER_SP, 48)                                          \
	X(bare_after_epilogue, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                                 \
	X(bare_after_vectors, UNWIND_OFFSET, ARCH_REGISTER_SP, 32)                                 \
	X(bare_after_alloca, UNWIND_OFFSET, ARCH_REGISTER_FP, 16)                                  \
	X(bare_in_large, UNWIND_OFFSET, ARCH_REGISTER_SP, 65536)                                   \
	X(bare_last_call, UNWIND_OFFSET, ARCH_REGISTER_SP, 16)                                     \
	X(bare_after_fatal, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                                    \
	X(bare_in_vfork, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                                       \
	X(bare_child, UNWIND_ROOT, 0, 0)                                                           \
	X(bare_parent, UNWIND_OFFSET, ARCH_REGISTER_SP, 0)                                         \
	X(bare_in_sigreturn, UNWIND_SIGNAL, 0, 0)                                                  \
	X(bare_unbalanced, UNWIND_NO_CFI, 0, 0)                                                    \
	X(bare_link_lost, UNWIND_NO_CFI, 0, 0)
