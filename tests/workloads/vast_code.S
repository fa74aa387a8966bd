/* Nine mebibytes of x86-64 functions with frame pointers and no CFI, as a browser has. */
	.text
	.balign 16, 0xcc
	.rept 9 * 1024
	push %rbp
	mov %rsp, %rbp
	pop %rbp
	ret
	.balign 1024, 0xcc
	.endr

	.section .note.GNU-stack, "", @progbits
