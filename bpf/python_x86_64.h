/* Where the C libraries of x86-64 keep a thread's identity and its pthread_setspecific() values. */
#pragma once

#include "common.h"

#define GLIBC_SPECIFIC_VALUES 0x310 /* struct pthread.specific_1stblock, an array */
#define MUSL_SPECIFIC_VALUES 0x80 /* struct pthread.tsd, a pointer to one */

/* What pthread_self() returns in the sampled thread. */
static __always_inline __u64 python_pthread_self(void)
{
	const struct sample_scratch *scratch = this_scratch();
	return scratch ? scratch->thread_pointer : 0;
}
