/* Where the C libraries of arm64 keep a thread's identity and its pthread_setspecific() values. */
#pragma once

#include "task_memory.h"

#define GLIBC_TID 0xd0 /* struct pthread.tid */
#define GLIBC_SPECIFIC_VALUES 0x110 /* struct pthread.specific_1stblock, an array */
#define MUSL_SPECIFIC_VALUES 0x70 /* struct pthread.tsd, a pointer to one */
#define MUSL_THREAD_SIZE 200 /* of struct pthread, which starts with its own address */

struct task_struct___libc {
	int *clear_child_tid;
} __attribute__((preserve_access_index));

/*
 * What pthread_self() returns in the sampled thread. It lies below the thread pointer, by a size
 * that changes with glibc's version, and the kernel learns of a new program's thread pointer only
 * at the next switch. But glibc tells the kernel at once where in it the thread's id is.
 */
static __always_inline __u64 python_pthread_self(void)
{
	const struct sample_scratch *scratch = this_scratch();
	if (!scratch)
		return 0;

	__u64 musl = scratch->thread_pointer - MUSL_THREAD_SIZE, first_word = 0;
	read_user(&first_word, sizeof(first_word), musl);
	if (first_word == musl)
		return musl;

	struct task_struct___libc *task = (void *)scratch->task;
	__u64 tid = (__u64)BPF_CORE_READ(task, clear_child_tid);
	return tid ? tid - GLIBC_TID : 0;
}
