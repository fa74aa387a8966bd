/* Where arm64 keeps a task's registers, and when they describe its user stack. */
#pragma once

#include "task_memory.h"

#define MODE_LEVEL 0xf
#define MODE_32_BIT 0x10
#define SYSCALL_INSTRUCTION 0xd4000001
#define SYSCALL_NONE (-1)
#define SYSCALL_CLONE 220
#define SYSCALL_EXECVE 221
#define SYSCALL_EXECVEAT 281
#define SYSCALL_CLONE3 435
#define REGISTER_SYSCALL_NUMBER 8
/* A pointer's signature lies between its address and bit 55, which tells user from kernel. */
#define SIGNATURE_END (1ull << 55)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs___aarch64 {
	int syscallno;
};

struct thread_struct___aarch64 {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___aarch64 {
	struct thread_struct___aarch64 thread;
};

struct mm_struct___aarch64 {
	unsigned long task_size;
};

#pragma clang attribute pop

static __always_inline bool arch_interrupted_user(struct bpf_perf_event_data *event)
{
	__u64 mode = event->regs.pstate;
	OPAQUE(mode);
	return !(mode & MODE_LEVEL);
}

/* Interrupt handlers and the softirqs that follow them run on a stack of their own. */
static __always_inline bool arch_interrupted_interrupt(struct bpf_perf_event_data *event,
						       struct task_struct *task)
{
	__u64 sp = event->regs.sp;
	return sp < (__u64)task->stack || sp > (__u64)bpf_task_pt_regs(task);
}

static __always_inline bool follows_system_call(__u64 pc)
{
	__u32 instruction = 0;
	read_user(&instruction, sizeof(instruction), pc - sizeof(instruction));
	return instruction == SYSCALL_INSTRUCTION;
}

/* Half-way through execve, the old program's registers meet the new program's memory. */
static __always_inline bool replaced_by_exec(const struct user_pt_regs *regs, int call,
					     struct task_struct *task)
{
	return (call == SYSCALL_EXECVE || call == SYSCALL_EXECVEAT) &&
	       (!task->mm->start_code || !follows_system_call(regs->pc));
}

/* Until it has compared and branched, a new thread has its parent's pc and link register. */
static __always_inline bool thread_unborn(const struct user_pt_regs *regs)
{
	__u64 call = regs->regs[REGISTER_SYSCALL_NUMBER];
	return !regs->regs[0] &&
	       (call == SYSCALL_CLONE3 || (call == SYSCALL_CLONE && regs->regs[1])) &&
	       (follows_system_call(regs->pc) || follows_system_call(regs->pc - sizeof(__u32)));
}

/* Fills in the state of the innermost user frame, unless the stack ends before it. */
static __always_inline enum stack_end arch_user_state(struct sample_scratch *scratch,
						      struct task_struct *task)
{
	struct user_pt_regs *regs = &scratch->user_registers;
	struct pt_regs___aarch64 *saved = (void *)bpf_task_pt_regs(task);
	if (bpf_probe_read_kernel(regs, sizeof(*regs), saved))
		return CUT_REGISTER;
	int call = BPF_CORE_READ(saved, syscallno);
	/* io_uring's workers have memory, but never run in it. */
	if (!regs->pc)
		return STACK_WHOLE;
	if (regs->pstate & MODE_32_BIT)
		return CUT_32_BIT;
	if (replaced_by_exec(regs, call, task) || thread_unborn(regs))
		return STACK_WHOLE;

	/* As clone set it, or as it was when the thread last left a CPU. */
	scratch->thread_pointer = ((struct task_struct___aarch64 *)task)->thread.uw.tp_value;
	struct unwind_state *state = &scratch->state;
	__builtin_memcpy(state->registers, regs, sizeof(state->registers));
	state->known = ~0u;
	state->pc = regs->pc;
	state->signature_bits = SIGNATURE_END - ((struct mm_struct___aarch64 *)task->mm)->task_size;
	/* A system call, like any call, may be the last instruction of its function. */
	state->interrupted = call == SYSCALL_NONE;
	state->code = state->returned = state->guessed = 0;
	return STACK_GOES_ON;
}

/* The pc stays at a breakpoint. */
static __always_inline __u64 arch_breakpoint_overshoot(struct sample_scratch *scratch,
						       struct task_struct *task)
{
	return 0;
}
