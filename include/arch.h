/* Picks the architecture's header, for BPF and for user space. */
#pragma once

#if defined(__x86_64__) || defined(BPF_ARCH_x86_64)
#include "arch_x86_64.h"
#else
#error "flamed supports x86-64 only"
#endif
