/* Where the C libraries of x86-64 keep a thread's identity and its pthread_setspecific() values. */
#pragma once

#include "common.h"

#define GLIBC_SPECIFIC_VALUES 0x310 /* struct pthread.specific_1stblock, an array */
#define MUSL_SPECIFIC_VALUES 0x80 /* struct pthread.tsd, a pointer to one */

struct thread_struct___python {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

struct task_struct___python {
	struct thread_struct___python thread;
} __attribute__((preserve_access_index));

/* What pthread_self() returns in the sampled thread. */
static __always_inline __u64 python_pthread_self(void)
{
	struct task_struct___python *task = (void *)bpf_get_current_task_btf();
	return task->thread.fsbase;
}
