/*
 * COUNT functions, huge_0 and on, 512 bytes apart and with hundreds of frame sizes. Each calls
 * its argument. `damaged` does the same, but its CFI has an opcode that nobody knows.
 */
	.macro function name, frame, opcode
	.balign 512
	.type \name, @function
\name:	.cfi_startproc
	.ifnb \opcode
	.cfi_escape \opcode
	.endif
#ifdef __x86_64__
	sub $\frame, %rsp
	.cfi_adjust_cfa_offset \frame
	call *%rdi
	add $\frame, %rsp
	.cfi_adjust_cfa_offset -\frame
#else
	sub sp, sp, \frame + 8
	.cfi_adjust_cfa_offset \frame + 8
	str x30, [sp]
	.cfi_rel_offset x30, 0
	blr x0
	ldr x30, [sp]
	.cfi_restore x30
	add sp, sp, \frame + 8
	.cfi_adjust_cfa_offset -\frame - 8
#endif
	ret
	.cfi_endproc
	.size \name, . - \name
	.endm

	.macro numbered number
	.set frame_size, 8 + 16 * (\number - \number / 251 * 251)
	function huge_\number, frame_size
	.endm

	.text
	.altmacro
	.set next, 0
	.rept COUNT
	numbered %next
	.set next, next + 1
	.endr

	.globl huge_0
#ifdef DAMAGED
	.globl damaged, after_damaged
	function damaged, 40, 0x3e
	function after_damaged, 56
#endif

	.section .note.GNU-stack, "", @progbits
