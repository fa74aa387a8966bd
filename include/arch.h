/* Picks the architecture's header, for BPF and for user space. */
#pragma once

#if defined(__x86_64__) || defined(BPF_ARCH_x86_64)
#include "arch_x86_64.h"
#elif defined(__aarch64__) || defined(BPF_ARCH_aarch64)
#include "arch_aarch64.h"
#else
#error "flamed supports x86-64 and arm64 only"
#endif
