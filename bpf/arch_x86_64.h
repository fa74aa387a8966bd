/* Where x86-64 keeps a task's registers, and when they describe its user stack. */
#pragma once

#include "task_memory.h"

#define USER_64_BIT_SEGMENT 0x33
#define SYSCALL_INSTRUCTION 0x050f
#define SYSCALL_CLONE 56
#define SYSCALL_EXECVE 59
#define SYSCALL_EXECVEAT 322
#define SYSCALL_CLONE3 435

static __always_inline bool arch_interrupted_user(struct bpf_perf_event_data *event)
{
	__u64 segment = event->regs.cs;
	OPAQUE(segment);
	return segment & 3;
}

/* Interrupt handlers and the softirqs that follow them run on a stack of their own. */
static __always_inline bool arch_interrupted_interrupt(struct bpf_perf_event_data *event,
						       struct task_struct *task)
{
	__u64 sp = event->regs.rsp;
	return sp < (__u64)task->stack || sp > (__u64)bpf_task_pt_regs(task);
}

/* Half-way through execve, the old program's registers meet the new program's memory. */
static __always_inline bool arch_replaced_by_exec(const struct pt_regs *regs,
						  struct task_struct *task)
{
	if (regs->orig_rax != SYSCALL_EXECVE && regs->orig_rax != SYSCALL_EXECVEAT)
		return false;
	__u16 instruction = 0;
	read_user(&instruction, sizeof(instruction), regs->rip - 2);
	return !task->mm->start_code || regs->rcx != regs->rip ||
	       instruction != SYSCALL_INSTRUCTION;
}

/* After the call, a few bytes tell parent from child. The call leaves rcx pointing there. */
#define CLONE_PARTING_SIZE 8
#define CALL_BY_NUMBER(number) (0x050f00000000b8ull | (number) << 8) /* mov $N,%eax; syscall */
/* musl loads the number early, but is known by: test %eax,%eax; jnz PARENT; xor %ebp,%ebp */
#define MUSL_PARTING 0xed310075c085ull
#define MUSL_PARTING_MASK 0xffff00ffffffull

/* Which call the thread has just left, if one that makes threads. The registers no longer tell. */
static __always_inline __u64 arch_clone_just_left(const struct pt_regs *regs)
{
	__u64 around[2];
	if (regs->rip - regs->rcx >= CLONE_PARTING_SIZE ||
	    read_user(around, sizeof(around), regs->rcx - sizeof(*around)))
		return 0;
	if (around[0] >> 8 == CALL_BY_NUMBER(SYSCALL_CLONE3))
		return SYSCALL_CLONE3;
	if (around[0] >> 8 == CALL_BY_NUMBER(SYSCALL_CLONE) ||
	    (regs->rsi == regs->rsp && (around[1] & MUSL_PARTING_MASK) == MUSL_PARTING))
		return SYSCALL_CLONE;
	return 0;
}

/* A new thread starts at its parent's pc, on a stack that is empty or holds another's leavings. */
static __always_inline bool arch_thread_unborn(const struct pt_regs *regs)
{
	if (regs->rax)
		return false;
	__u64 call = (__s64)regs->orig_rax < 0 ? arch_clone_just_left(regs) : regs->orig_rax;
	return call == SYSCALL_CLONE3 || (call == SYSCALL_CLONE && regs->rsi);
}

/* Fills in the state of the innermost user frame, unless the stack ends before it. */
static __always_inline enum stack_end arch_user_state(struct sample_scratch *scratch,
						      struct task_struct *task)
{
	struct pt_regs *regs = &scratch->user_registers;
	if (bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task)))
		return CUT_REGISTER;
	/* io_uring's workers have memory, but never run in it. */
	if (!regs->rip || arch_replaced_by_exec(regs, task) || arch_thread_unborn(regs))
		return STACK_WHOLE;
	if ((__u16)regs->cs != USER_64_BIT_SEGMENT)
		return CUT_32_BIT;

	scratch->thread_pointer = task->thread.fsbase;
	struct unwind_state *state = &scratch->state;
	__u64 *to = state->registers;
	to[0] = regs->rax, to[1] = regs->rdx, to[2] = regs->rcx, to[3] = regs->rbx;
	to[4] = regs->rsi, to[5] = regs->rdi, to[6] = regs->rbp, to[7] = regs->rsp;
	to[8] = regs->r8, to[9] = regs->r9, to[10] = regs->r10, to[11] = regs->r11;
	to[12] = regs->r12, to[13] = regs->r13, to[14] = regs->r14, to[15] = regs->r15;
	state->known = (1 << ARCH_REGISTERS) - 1;
	state->pc = regs->rip;
	/* A system call, like any call, may be the last instruction of its function. */
	state->interrupted = (__s64)regs->orig_rax < 0 || regs->rcx != regs->rip;
	state->code = state->returned = state->guessed = 0;
	return STACK_GOES_ON;
}

/* TIF_UPROBE: bit 8 where x86 has the generic flags, and before that bit 12. */
#define THREAD_AT_UPROBE (1 << 8 | 1 << 12)
#define BREAKPOINT_INSTRUCTION 0xcc

/* The kernel does a probed one-byte push itself, and then the pc is rightly just past it. */
static __always_inline bool arch_has_just_pushed(const struct pt_regs *regs)
{
	__u64 top = 0;
	read_user(&top, sizeof(top), regs->rsp);
	return top == regs->rbp || top == regs->rbx || top == regs->rax;
}

/*
 * Until the kernel has seen to a breakpoint, the pc is past it, with nothing run. The flag that
 * says so is cleared a moment before the pc is put back.
 */
static __always_inline __u64 arch_breakpoint_overshoot(struct sample_scratch *scratch,
						       struct task_struct *task)
{
	bool is_flagged = task->thread_info.flags & THREAD_AT_UPROBE;
	const struct pt_regs *regs = &scratch->user_registers;
	__u8 around[2] = {};
	if (!is_flagged && !(task->utask && scratch->sample.kernel_count))
		return 0;
	read_user(around, sizeof(around), regs->rip - 1);
	return around[0] == BREAKPOINT_INSTRUCTION &&
	       (is_flagged || (around[1] != BREAKPOINT_INSTRUCTION && !arch_has_just_pushed(regs)));
}
