/* What a process is known by. */
#pragma once

#include "common.h"

static __always_inline __u64 program_key(struct task_struct *task)
{
	/* execve sets the command line last. */
	bool half_born = task->mm && !task->mm->arg_end;
	__u64 key = mix(settings.seeds[0], (__u64)task->tgid << 1 | half_born);
	return mix(mix(key, task->group_leader->start_time), task->self_exec_id);
}

static __always_inline __u64 process_key(struct task_struct *task, const char *name)
{
	const __u64 *comm = (const __u64 *)name;
	__u64 key = mix(mix(program_key(task), comm[0]), comm[1]);
	key = mix(mix(key, (__u64)BPF_CORE_READ(task, cgroups)), task->cgroups->dfl_cgrp->kn->id);
	key = as_process_key(key);

	/* What little an exiting thread can tell must not stand for its whole process. */
	if (!task->mm && !(task->flags & PF_KTHREAD) &&
	    (shared.announced_processes[announced_slot(key)] & ~(__u64)PROCESS_REJECTED) != key)
		return as_process_key(mix(key, 1));
	return key;
}

static __always_inline void read_comm(char *comm, struct task_struct *task)
{
	/* The kernel pads it with zeros. */
	const __u64 *words = (const __u64 *)task->comm;
	((__u64 *)comm)[0] = words[0];
	((__u64 *)comm)[1] = words[1];
}
