/* Gives a thread that is in the middle of a uprobe the pc that it would have had without one.
 * Include it after the architecture's header. */
#pragma once

#include "task_memory.h"

/* The room for one instruction in the page where the kernel has the thread step over copies. */
#define STEP_SLOT_SIZE 16

static __always_inline void undo_probe(struct sample_scratch *scratch, struct task_struct *task)
{
	if (!bpf_core_field_exists(task->utask))
		return;
	const struct uprobe_task *step = task->utask;
	__u64 slot = step ? BPF_CORE_READ(step, xol_vaddr) : 0;
	if (!slot)
		scratch->state.pc -= arch_breakpoint_overshoot(scratch, task);
	else if (scratch->state.pc - slot < STEP_SLOT_SIZE)
		scratch->state.pc += BPF_CORE_READ(step, vaddr) - slot;
}
