/* Where arm64 keeps a signpost's arguments, and what identifies a call. */
#pragma once

#include "common.h"

typedef struct user_pt_regs probe_registers;

static __always_inline __u64 arch_signpost_name(const probe_registers *regs)
{
	return regs->regs[0];
}

static __always_inline __u64 arch_signpost_id(const probe_registers *regs)
{
	return regs->regs[1];
}

static __always_inline __u64 arch_signpost_message(const probe_registers *regs)
{
	return regs->regs[2];
}

/* These three are the same at a function's first instruction and at its returns. */
static __always_inline __u64 arch_call_stack(const probe_registers *regs)
{
	return regs->sp;
}

/* Its upper bits may still hold a signature. */
static __always_inline __u64 arch_call_return(const probe_registers *regs)
{
	__u64 address = regs->regs[30];
	/* Or the compiler loads this and the pc by one instruction, which the verifier refuses. */
	OPAQUE(address);
	return (__u32)address;
}

static __always_inline __u64 arch_goroutine(const probe_registers *regs)
{
	return regs->regs[28];
}

/* What the first two of those were, for a call that has just returned. */
static __always_inline __u64 arch_returned_stack(const probe_registers *regs)
{
	return regs->sp;
}

static __always_inline __u64 arch_returned_to(const probe_registers *regs)
{
	return (__u32)regs->pc;
}
